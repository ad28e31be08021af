// launch: {"grid": [64], "block": [128], "args": {"x": "f32:2097152", "out": "zeros:f32:2097152", "rows": 8192, "c": 256}, "check": "out"}
// One thread for each row, so that neighbouring threads are a row apart in memory.
extern "C" __global__ void row_softmax(const float* x, float* out, int rows, int c) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float top = -3.0e38f, sum = 0.0f;
    for (int j = 0; j < c; j++) top = fmaxf(top, x[row * c + j]);
    for (int j = 0; j < c; j++) {
        const float e = expf(x[row * c + j] - top);
        out[row * c + j] = e;
        sum += e;
    }
    for (int j = 0; j < c; j++) out[row * c + j] /= sum;
}
