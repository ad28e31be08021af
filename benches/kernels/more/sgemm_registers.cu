// launch: {"grid": [12, 12], "block": [256], "args": {"a": "f32:589824", "b": "f32:589824", "c": "zeros:f32:589824", "n": 768}, "check": "c"}
// Tiles of 64 by 64, of which each thread holds 4 by 4.
extern "C" __global__ void sgemm_registers(const float* a, const float* b, float* c, int n) {
    __shared__ float as[64 * 16];
    __shared__ float bs[16 * 64];
    const int t = threadIdx.x, row = t / 16 * 4, col = t % 16 * 4, top = blockIdx.y * 64, left = blockIdx.x * 64;
    float acc[4][4] = {{0.0f}}, x[4], y[4];
    for (int start = 0; start < n; start += 16) {
        for (int e = t; e < 64 * 16; e += 256) {
            as[e] = a[(top + e / 16) * n + start + e % 16];
            bs[e] = b[(start + e / 64) * n + left + e % 64];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++) {
            for (int i = 0; i < 4; i++) x[i] = as[(row + i) * 16 + k], y[i] = bs[k * 64 + col + i];
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) acc[i][j] += x[i] * y[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(top + row + i) * n + left + col + j] = acc[i][j];
}
