// Sums an array with warp shuffles, shared memory and one atomic for each block.
// A warp has 32 lanes here too, whatever the GPU's own width is.

template <class T> __device__ T warp_sum(T value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

template <class T> __global__ void reduce(const T* values, T* total, int n) {
    __shared__ T of_warp[32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

    T sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += values[i];
    sum = warp_sum(sum);
    if (lane == 0) of_warp[warp] = sum;
    __syncthreads();

    if (warp == 0) {
        sum = warp_sum(lane < blockDim.x / 32 ? of_warp[lane] : T(0));
        if (lane == 0) atomicAdd(total, sum);
    }
}
