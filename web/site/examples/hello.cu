// printf, assert and 64-bit integers all work, though WGSL has none of them.

#include <assert.h>
#include <stdio.h>

__global__ void hello(int first) {
    const int n = first + blockIdx.x * blockDim.x + threadIdx.x;
    assert(n <= 20);
    unsigned long long factorial = 1;
    for (int k = 2; k <= n; ++k) factorial *= k;
    printf("block %d, thread %d: %d! = %llu\n", blockIdx.x, threadIdx.x, n, factorial);
}
