__global__ void block_sum(const int* values, int* total) {
    __shared__ int of_warps[2];
    int sum = values[blockIdx.x * 64 + threadIdx.x];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, of_warps[0] + of_warps[1]);
}
