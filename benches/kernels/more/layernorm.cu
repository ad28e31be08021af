// launch: {"grid": [4096], "block": [256], "args": {"x": "f32:3145728", "w": "f32:768", "b": "f32:768", "out": "zeros:f32:3145728", "c": 768}, "check": "out"}
// One block for each row, with two tree reductions.
extern "C" __global__ void layernorm(const float* x, const float* w, const float* b, float* out, int c) {
    __shared__ float s[256];
    const int t = threadIdx.x;
    const size_t row = (size_t)blockIdx.x * c;
    float sum = 0.0f;
    for (int i = t; i < c; i += blockDim.x) sum += x[row + i];
    s[t] = sum;
    __syncthreads();
    for (int k = blockDim.x / 2; k > 0; k >>= 1) {
        if (t < k) s[t] += s[t + k];
        __syncthreads();
    }
    const float mean = s[0] / c;
    __syncthreads();
    sum = 0.0f;
    for (int i = t; i < c; i += blockDim.x) sum += (x[row + i] - mean) * (x[row + i] - mean);
    s[t] = sum;
    __syncthreads();
    for (int k = blockDim.x / 2; k > 0; k >>= 1) {
        if (t < k) s[t] += s[t + k];
        __syncthreads();
    }
    const float scale = rsqrtf(s[0] / c + 1e-5f);
    for (int i = t; i < c; i += blockDim.x) out[row + i] = (x[row + i] - mean) * scale * w[i] + b[i];
}
