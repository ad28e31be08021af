#include <assert.h>

__global__ void null_store(int* out) { out[threadIdx.x] = 1; }
__global__ void failed_assert(int* out) { assert(blockIdx.x != 5 || threadIdx.x != 3); }
__global__ void trapped(int* out) { __trap(); }

__global__ void split_warp(int* out) {
    if (threadIdx.x < 16) *out = __shfl_sync(0xffffffff, *out, 20);
    __syncthreads();
}

// Needs every block to be resident at once.
__global__ void grid_barrier(int* out) {
    if (threadIdx.x == 0) {
        atomicAdd(out, 1);
        while (atomicAdd(out, 0) < gridDim.x) {}
    }
    __syncthreads();
}

__device__ __noinline__ int descend(const int* above, int depth) {
    int frame[2000];
    for (int& slot : frame) slot = depth + above[depth % 2];
    return depth < 0 ? 0 : descend(frame, depth + 1) + frame[depth % 2000];
}
__global__ void deep_recursion(int* out) { *out = descend(out, 0); }
__global__ void deep_in_fiber(int* out) {
    __syncthreads();
    *out = descend(out, 0);
}
