__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    __shared__ unsigned s[N];
    const unsigned t = rank(), g = (blockIdx.x * N + t) * OUTPUTS;
    unsigned a = in[(t + 5 * blockIdx.x) % 256], common = blockIdx.x;
    unsigned long long w = t;
    bool odd = a & 1;
    s[t] = a * 7;
