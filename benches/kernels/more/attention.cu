// launch: {"grid": [16, 4], "block": [32], "args": {"q": "f32:131072", "k": "f32:131072", "v": "f32:131072", "out": "zeros:f32:131072", "n": 512}, "check": "out"}
// Flash attention: one query for each thread, and keys and values in shared tiles.
extern "C" __global__ void attention(const float* q, const float* k, const float* v, float* out, int n) {
    __shared__ float keys[32][64];
    __shared__ float values[32][64];
    const int t = threadIdx.x, head = blockIdx.y * n * 64, row = blockIdx.x * 32 + t;
    float query[64], acc[64], top = -1e30f, total = 0.0f;
    for (int d = 0; d < 64; d++) query[d] = q[head + row * 64 + d] * 0.125f, acc[d] = 0.0f;
    for (int start = 0; start < n; start += 32) {
        for (int e = t; e < 32 * 64; e += 32) {
            keys[e / 64][e % 64] = k[head + start * 64 + e];
            values[e / 64][e % 64] = v[head + start * 64 + e];
        }
        __syncthreads();
        for (int j = 0; j < 32; j++) {
            float score = 0.0f;
            for (int d = 0; d < 64; d++) score += query[d] * keys[j][d];
            const float next = fmaxf(top, score), keep = expf(top - next), p = expf(score - next);
            for (int d = 0; d < 64; d++) acc[d] = acc[d] * keep + p * values[j][d];
            total = total * keep + p;
            top = next;
        }
        __syncthreads();
    }
    for (int d = 0; d < 64; d++) out[head + row * 64 + d] = acc[d] / total;
}
