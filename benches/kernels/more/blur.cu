// launch: {"grid": [128, 128], "block": [16, 16], "args": {"x": "f32:4194304", "out": "zeros:f32:4194304", "w": 2048, "h": 2048}, "check": "out"}
// Three by three, with coordinates clamped to the image.
extern "C" __global__ void blur(const float* x, float* out, int w, int h) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= w || row >= h) return;
    float sum = 0.0f;
    for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++) sum += x[min(max(row + i, 0), h - 1) * w + min(max(col + j, 0), w - 1)];
    out[row * w + col] = sum / 9.0f;
}
