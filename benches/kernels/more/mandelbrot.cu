// launch: {"grid": [64, 64], "block": [16, 16], "args": {"out": "zeros:f32:1048576", "w": 1024, "limit": 256}, "check": "out"}
// Blocks differ widely in cost. Points near the edge of the set are chaotic, so few are told apart.
extern "C" __global__ void mandelbrot(float* out, int w, int limit) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    const float cx = col * 3.0f / w - 2.0f, cy = row * 3.0f / w - 1.5f;
    float x = 0.0f, y = 0.0f;
    int steps = 0;
    while (steps < limit && x * x + y * y < 4.0f) {
        const float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        steps++;
    }
    out[row * w + col] = 1.0f + steps * 1e-7f;
}
