// Recursion keeps this module off the vector route.
__device__ int calls = 100;
__device__ int descend(int depth) { return depth == 0 ? atomicAdd(&calls, 1) : descend(depth - 1) + descend(depth - 1); }
__global__ void count_down(int* depth) { *depth = descend(*depth); }
