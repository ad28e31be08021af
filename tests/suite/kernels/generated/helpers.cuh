// What generated kernels call, so that each of their operations has one right result on every route.
#pragma once
#include <cuda_fp16.h>
#include <cuda_fp8.h>

// g++ 12 misparses some nests of casts that spell this type out.
typedef signed char i8;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned long long u64;
typedef long long i64;

struct Record {
    unsigned low : 5, middle : 11;
    int high : 9;
    short half;
    unsigned words[2];
};

__device__ inline unsigned rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
__device__ inline unsigned threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline unsigned lane() { return rank() % 32; }

template <class T> __device__ T quotient(T a, T b) { return b == 0 || b == T(-1) ? a : a / b; }
template <class T> __device__ T rest(T a, T b) { return b == 0 || b == T(-1) ? a : a % b; }

// A sixteenth from -64 to 64. A product of two, and its sum with a third, are exact whether or not they are fused.
__device__ inline float tame(float x) { return fminf(fmaxf(floorf(x * 16), -1024), 1024) / 16; }
__device__ inline double tame(double x) { return fmin(fmax(floor(x * 16), -1024.0), 1024.0) / 16; }

// A lane that has returned, or is outside the mask, has no value to give.
template <class T> __device__ T from_lane(unsigned mask, T value, unsigned source) {
    const unsigned present = __ballot_sync(mask, 1);
    return __shfl_sync(mask, value, present >> source % 32 & 1 ? source % 32 : lane());
}

template <class T> __device__ void set(T& to, T value) { to = value; }

// Inline PTX, for the generator to put under any control flow.
__device__ inline unsigned majority(unsigned a, unsigned b, unsigned c) {
    asm("lop3.b32 %0, %0, %1, %2, 0xe8;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}
__device__ inline int field(int word, unsigned start, unsigned length) {
    asm("bfe.s32 %0, %0, %1, %2;" : "+r"(word) : "r"(start % 32), "r"(length % 32));
    return word;
}
__device__ inline unsigned raised_if_less(unsigned a, unsigned b) {
    asm("{ .reg .pred is_less; setp.lt.u32 is_less, %0, %1; @is_less add.u32 %0, %0, %1; }" : "+r"(a) : "r"(b));
    return a;
}
__device__ inline u64 product_plus(unsigned a, unsigned b, u64 c) {
    u64 sum;
    asm("{ .reg .u32 low, high; mov.b64 {low, high}, %3; mad.lo.cc.u32 low, %1, %2, low; madc.hi.u32 high, %1, %2, high;"
        "mov.b64 %0, {low, high}; }"
        : "=l"(sum)
        : "r"(a), "r"(b), "l"(c));
    return sum;
}

// A read through one of a thread's own pointers, which WebGPU has to keep as numbers.
__device__ inline unsigned through_table(const unsigned* input, unsigned choice) {
    const unsigned* table[3] = {input + 7, input, input + 100};
    return table[choice % 3][choice % 128];
}
