// launch: {"grid": [64, 64], "block": [16, 16], "args": {"x": "f32:1048576", "taps": "f32:49", "out": "zeros:f32:1048576", "w": 1024, "h": 1024, "r": 3}, "check": "out"}
// A filter whose radius is an argument, with zeros beyond the edges.
extern "C" __global__ void conv2d(const float* x, const float* taps, float* out, int w, int h, int r) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= w || row >= h) return;
    float sum = 0.0f;
    for (int i = -r; i <= r; i++)
        for (int j = -r; j <= r; j++)
            if (row + i >= 0 && row + i < h && col + j >= 0 && col + j < w)
                sum += x[(row + i) * w + col + j] * taps[(i + r) * (2 * r + 1) + j + r];
    out[row * w + col] = sum;
}
