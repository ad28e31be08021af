// launch: {"grid": [16, 16, 32], "block": [8, 8, 4], "args": {"u": "f32:2097152", "next": "zeros:f32:2097152", "n": 128}, "check": "next"}
// A seven-point stencil in blocks whose rows are narrower than a register.
extern "C" __global__ void heat3d(const float* u, float* next, int n) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1) {
        const int i = (z * n + y) * n + x;
        next[i] = 0.4f * u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n]);
    }
}
