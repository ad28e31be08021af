#define EACH_MODE(F) F(rn) F(rz) F(rd) F(ru)

__global__ void convert(const float* x, const double* y, const long long* k, long long* whole, double* real) {
    const int t = threadIdx.x;
    const float a = x[t];
    const double p = y[t];
    const long long n = k[t];
    whole += 38 * t, real += 24 * t;
#define BOTH(m)                                                                                                   \
    *whole++ = __float2int_##m(a), *whole++ = __float2uint_##m(a), *whole++ = __float2ll_##m(a);                   \
    *whole++ = __float2ull_##m(a), *whole++ = __double2int_##m(p), *whole++ = __double2uint_##m(p);                \
    *whole++ = __double2ll_##m(p), *whole++ = __double2ull_##m(p);                                                 \
    *real++ = __int2float_##m(n), *real++ = __uint2float_##m(n), *real++ = __ll2float_##m(n);                      \
    *real++ = __ull2float_##m(n), *real++ = __ll2double_##m(n), *real++ = __ull2double_##m(n);
    EACH_MODE(BOTH)
    *whole++ = llrintf(a), *whole++ = llround(p), *whole++ = ilogbf(a), *whole++ = __double2hiint(p) ^ __double2loint(p);
    *whole++ = __float_as_int(fminf(a == a ? a : 1, -0.0f)), *whole++ = __float_as_int(fmaxf(-0.0f, a));
}
