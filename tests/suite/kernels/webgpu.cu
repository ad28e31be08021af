#include <assert.h>
#include <stdio.h>

__global__ void increment(int* values, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] += 1;
}

// Sees its own store through `from` only if both are the same memory.
__global__ void chain(const int* from, int* to) {
    to[0] = from[-1] + 100;
    to[1] = from[0];
}

__global__ void copy_bytes(const char* from, char* to) { to[threadIdx.x] = from[threadIdx.x]; }

struct Many { int* at[70]; };
__global__ void rotate(Many many) {
    int carried = many.at[69][threadIdx.x];
#pragma unroll
    for (int i = 0; i < 70; ++i) {
        const int old = many.at[i][threadIdx.x];
        many.at[i][threadIdx.x] = carried;
        carried = old;
    }
}

__global__ void number_blocks(unsigned* out) {
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    atomicAdd(out + block, block + 1);
}

__global__ void say(int n) { printf("%d %s %.1f\n", n, "and", n / 2.0f); }
__global__ void shout(int n) { printf("%d!\n", n); }

__global__ void insist(int* out, int n) {
    assert(n < 300);
    *out = n;
}

__global__ void third(double* x) { *x /= 3; }
