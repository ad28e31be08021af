// The module that driver.cu loads from a file.
__device__ int calls;

extern "C" __global__ void scale(char step, double factor, int* items) {
    items[threadIdx.x] *= factor;
    if (threadIdx.x == 0) calls += step;
}

extern "C" __global__ void sample(cudaTextureObject_t bytes, float* out) { *out = tex2D<float>(bytes, 1, 1); }
