// launch: {"grid": [8192], "block": [256], "args": {"s": "f32:2097152", "k": "f32:2097152", "t": "f32:2097152", "call": "zeros:f32:2097152", "n": 2097152}, "check": "call"}
// Prices options, with a logarithm, a root and three exponentials for each.
extern "C" __global__ void black_scholes(const float* s, const float* k, const float* t, float* call, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float spot = 30.0f + 20.0f * s[i], strike = 30.0f + 20.0f * k[i], years = 2.0f + t[i], spread = 0.3f * sqrtf(years);
    float d = (logf(spot / strike) + 0.065f * years) / spread, normal[2];
    for (int j = 0; j < 2; j++, d -= spread) {
        const float a = 1.0f / (1.0f + 0.2316419f * fmaxf(d, -d));
        const float tail = 0.39894228f * expf(-0.5f * d * d) * a * (0.31938153f + a * (-0.35656378f + a * (1.7814779f + a * (-1.821256f + a * 1.3302744f))));
        normal[j] = d > 0.0f ? 1.0f - tail : tail;
    }
    call[i] = spot * normal[0] - strike * expf(-0.02f * years) * normal[1];
}
