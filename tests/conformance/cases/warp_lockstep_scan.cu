// Upward strides: every lane has to read before any lane writes.
__device__ int scan(volatile int* s, int lane) {
    if (lane >= 1) s[lane] += s[lane - 1];
    if (lane >= 2) s[lane] = s[lane] + s[lane - 2];
    for (int d = 4; d < 32; d *= 2)
        if (lane >= d) s[lane] += s[lane - d];
    return s[lane];
}

typedef volatile int shared_int;

__global__ void lockstep(const int* v, int* out) {
    __shared__ int sums[96];
    __shared__ shared_int ring[96];
    const int t = threadIdx.x, lane = t % 32, base = t - lane;
    int mine = 0;
    for (int i = 0; i <= lane % 3; i++) mine += v[(t + i) % 96];
    sums[t] = ring[t] = mine;
    __syncwarp();
    out[2 * t] = scan(sums + base, lane);
    auto neighbours = ring + base;
    neighbours[lane] = neighbours[(lane + 31) % 32];
    out[2 * t + 1] = neighbours[(lane + 5) % 32];
}
