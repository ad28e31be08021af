// launch: {"grid": [2048], "block": [256], "args": {"keys": "i32:524288:1000000", "out": "zeros:i32:524288"}, "check": "out"}
// Sorts each block's keys in shared memory.
extern "C" __global__ void bitonic(const int* keys, int* out) {
    __shared__ int s[256];
    const int t = threadIdx.x;
    s[t] = keys[blockIdx.x * 256 + t];
    __syncthreads();
    for (int size = 2; size <= 256; size *= 2)
        for (int step = size / 2; step > 0; step /= 2) {
            const int other = t ^ step;
            if (other > t) {
                const int a = s[t], b = s[other];
                if ((a > b) == ((t & size) == 0)) s[t] = b, s[other] = a;
            }
            __syncthreads();
        }
    out[blockIdx.x * 256 + t] = s[t];
}
