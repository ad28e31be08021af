// launch: {"grid": [2048], "block": [256], "args": {"p": "f32:2097152", "v": "f32:1572864", "out": "zeros:f32:2097152", "dt": 0.01}, "check": "out"}
// Records of four and of three floats.
extern "C" __global__ void particles(const float* p, const float* v, float* out, float dt) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float x = p[4 * i] + dt * v[3 * i], y = p[4 * i + 1] + dt * v[3 * i + 1], z = p[4 * i + 2] + dt * v[3 * i + 2];
    const float scale = p[4 * i + 3] * rsqrtf(x * x + y * y + z * z + 1.0f);
    out[4 * i] = x * scale;
    out[4 * i + 1] = y * scale;
    out[4 * i + 2] = z * scale;
    out[4 * i + 3] = scale;
}
