#pragma once
struct Pair {
    int first, second;
    __device__ int sum() const { return first + second; }
};
constexpr int base = 100;
extern __device__ int shared_total;
static __device__ int calls;
static __device__ int count_call() { return ++calls; }
__device__ Pair measure(int x);
