// The mean of a few uniform numbers is nearly normal.
// Each block counts in shared memory first.

constexpr int BINS = 96;

__global__ void histogram(const float* samples, unsigned* counts, int n, int group) {
    __shared__ unsigned ours[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) ours[bin] = 0;
    __syncthreads();

    const int first = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = first; i < n / group; i += gridDim.x * blockDim.x) {
        float sum = 0;
        for (int k = 0; k < group; ++k) sum += samples[i * group + k];
        atomicAdd(&ours[min(int(sum / group * BINS), BINS - 1)], 1);
    }
    __syncthreads();

    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x)
        atomicAdd(&counts[bin], ours[bin]);
}
