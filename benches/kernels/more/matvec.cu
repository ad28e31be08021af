// launch: {"grid": [16], "block": [128], "args": {"a": "f32:4194304", "x": "f32:2048", "y": "zeros:f32:2048", "n": 2048}, "check": "y"}
// One thread for each row of a matrix that is stored by rows.
extern "C" __global__ void matvec(const float* a, const float* x, float* y, int n) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int j = 0; j < n; j++) sum += a[row * n + j] * x[j];
    y[row] = sum;
}
