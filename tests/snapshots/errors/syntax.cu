__device__ int first(int* v) { return v[0] }

__global__ void kernel(int* out) {
    out[0] = first(out) + undeclared;
}
