// What the kernels that are made of instructions.txt start with.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;

// Each thread has this many words of memory of its own, in a buffer and in shared memory.
constexpr int own_words = 4;

template <class T> __device__ T from_word(u64 word) {
    T value;
    memcpy(&value, &word, sizeof value);
    return value;
}

template <class T> __device__ u64 to_word(T value) {
    u64 word = 0;
    memcpy(&word, &value, sizeof value);
    return word;
}

template <class T> __device__ T with_bits(u32 bits) {
    T value;
    value.__x = bits;
    return value;
}

// Gives a thread's memory the same bytes before each instruction.
__device__ u64* refilled(u64* own, u32 thread) {
    __syncthreads();
    for (int i = 0; i < own_words; i++) own[i] = (thread * own_words + i + 1) * 0x9e3779b97f4a7c15ull >> thread % 3 * 14;
    __syncthreads();
    return own;
}
