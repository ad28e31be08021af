#define EACH_MODE(F) F(rn) F(rz) F(rd) F(ru)

// Every pair of the inputs, which include zeros, subnormals, huge values, infinities and NaN.
__global__ void rounded(const float* x, const double* y, float* f, double* d) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    const float a = x[blockIdx.x], b = x[threadIdx.x], c = x[(t * 7) % blockDim.x];
    const double p = y[blockIdx.x], q = y[threadIdx.x];
    f += 32 * t, d += 24 * t;
#define BOTH(m)                                                                                        \
    *f++ = __fadd_##m(a, b), *f++ = __fsub_##m(a, b), *f++ = __fmul_##m(a, b), *f++ = __fdiv_##m(a, b); \
    *f++ = __frcp_##m(b), *f++ = __fsqrt_##m(b), *f++ = __fmaf_##m(a, b, c), *f++ = __double2float_##m(q); \
    *d++ = __dadd_##m(p, q), *d++ = __dsub_##m(p, q), *d++ = __dmul_##m(p, q), *d++ = __ddiv_##m(p, q); \
    *d++ = __drcp_##m(q), *d++ = __dsqrt_##m(q);
    EACH_MODE(BOTH)
}
