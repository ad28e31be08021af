// Kernels that a wrong launch takes outside their memory.

__global__ void put(int* target, int index) { target[index] = 7; }

__global__ void fill(int* target, int count) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) target[i] = 7;
}

__global__ void reverse(int* out, int uses_shared) {
    extern __shared__ int tile[];
    int value = threadIdx.x;
    if (uses_shared) {
        tile[threadIdx.x] = value;
        __syncthreads();
        value = tile[blockDim.x - 1 - threadIdx.x];
    }
    out[threadIdx.x] = value;
}

template <int Warps> __global__ void __launch_bounds__(32 * Warps) bounded(int* out) { *out = blockDim.x; }

__global__ void free_twice(int* out) {
    int* volatile block = (int*)malloc(40);
    block[9] = 5;
    *out = block[9];
    free(block);
    free(block);
}
