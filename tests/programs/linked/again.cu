// This file has no variables, so `gpu cc` tries to seal its kernel, which needs another file.
__device__ int scaled(int x);

__global__ void again(int* x) { x[threadIdx.x] = scaled(x[threadIdx.x]); }
void scale_again(int* x) { again<<<1, 2>>>(x); }
