__device__ float twice(float x) { return 2 * y; }

__global__ void kernel(float* out) {
    float scale = missing;
    out[0] = scale;
    out[1] = twice(1, 2);
    out[2] = twice(out[2]);
    for (int i = 0; i < 4; ++i) out[i].x = 1;
}
