// What generated kernels call, so that each of their operations has one right result on every route.
#pragma once
#include <cuda_fp16.h>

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
