// Any other order of these gives other numbers.
__global__ void mix(unsigned* out, const unsigned* a, const unsigned* b, unsigned salt, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = a[i] * 3 + b[i] * 5 + salt;
}

// Counts the blocks that ran, sums their indices, and notes the grid that they saw.
__global__ void census(unsigned* out) {
    if (threadIdx.x != 0) return;
    atomicAdd(&out[0], 1u);
    atomicAdd(&out[1], blockIdx.x + blockIdx.y + blockIdx.z);
    atomicMax(&out[2], gridDim.x);
    atomicMax(&out[3], gridDim.y);
    atomicMax(&out[4], gridDim.z);
}
