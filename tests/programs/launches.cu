// The ways in which a program names a kernel and gives it arguments.
#include <cuda_fp16.h>

#include "expect.h"

template <class T, int N> __global__ void add(T* __restrict__ x, T y) {
    __shared__ T term;
    if (threadIdx.x == 0) term = y * N;
    __syncthreads();
    x[threadIdx.x] += term;
}
template <> __global__ void add<int, 0>(int* x, int) { x[threadIdx.x] = -1; }
template <int N> void add_each(int* x) {
    add<int, N><<<1, 2>>>(x, 1);
    if constexpr (N > 1) add_each<N - 1>(x);
}

namespace {
__global__ void twice(int* x) { x[threadIdx.x] *= 2; }
__global__ void twice(float* x) { x[threadIdx.x] *= 2; }
}  // namespace
#define LAUNCH(kernel, ...) kernel<<<1, dim3(2, 1)>>>(__VA_ARGS__)

struct Mixed {
    char first;
    float4 aligned;
    __half narrow;
    int* out;
    __device__ void operator()(int i) const { out[i] = first + int(aligned.w) + int(narrow); }
};
template <class Function> __global__ void for_each(Function function) { function(threadIdx.x); }

__constant__ int table[2] = {10, 20};
__device__ int total;
__managed__ int shared_with_host = 5;
__global__ void look_up() {
    atomicAdd(&total, table[threadIdx.x] * shared_with_host);
    __syncthreads();
    if (threadIdx.x == 0) shared_with_host++;
}

int main() {
    OnDevice<int> x({1, 2});
    add_each<2>(x.items);
    EXPECT(x.is({4, 5}));
    LAUNCH(twice, x.items);
    EXPECT(x.is({8, 10}));
    void (*by_pointer[])(int*, int) = {add<int, 0>};
    by_pointer[0]<<<1, 1>>>(x.items, 0);
    EXPECT(x.is({-1, 10}));
    void* arguments[] = {&x.items};
    OK(cudaLaunchKernel((void (*)(int*))twice, 1, 2, arguments));
    EXPECT(x.is({-2, 20}));
    OnDevice<float> y({1.5f, 2.5f});
    twice<<<1, 2>>>(y.items);
    EXPECT(y.is({3, 5}));

    for_each<<<1, 2>>>(Mixed{1, {0, 0, 0, 20}, __float2half(300), x.items});
    EXPECT(x.is({321, 321}));
    int* out = x.items;
    const int offset = rand() % 1 + 7;
    for_each<<<1, 2>>>([=] __device__(int i) { out[i] = offset + i; });
    EXPECT(x.is({7, 8}));

    const int entry = 30;
    int sum;
    OK(cudaMemcpyToSymbol(table, &entry, sizeof entry, sizeof entry));
    shared_with_host = 2;
    look_up<<<1, 2>>>();
    OK(cudaMemcpyFromSymbol(&sum, total, sizeof sum));
    EXPECT(sum == 80 && shared_with_host == 3);
    return passed();
}
