namespace filter {
__constant__ float taps[4] = {1, 1, 1, 1};
}
__device__ int total = 100;
__device__ const int limits[2] = {5, 9};
__device__ double unused;

__global__ void accumulate() { atomicAdd(&total, int(filter::taps[threadIdx.x]) * limits[threadIdx.x % 2]); }
__global__ void report_total(int* out) { *out = total; }
