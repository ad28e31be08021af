// `u` is in (0, 1) and `x` in (-6, 6).
#define ALL(out, s, u, x)                                                                                         \
    *out++ = erfinv##s(2 * u - 1), *out++ = erfcinv##s(u * u * u * u), *out++ = erfcinv##s(1 + u), *out++ = erfcx##s(x); \
    *out++ = erfcx##s(1 / (u * u)), *out++ = normcdf##s(2 * x), *out++ = normcdfinv##s(u), *out++ = sinpi##s(x);  \
    *out++ = cospi##s(x), *out++ = exp10##s(x), *out++ = rcbrt##s(x), *out++ = rhypot##s(x, u);                   \
    *out++ = norm3d##s(x, u, 2), *out++ = rnorm4d##s(x, u, 2, 3), *out++ = tgamma##s(7 * u), *out++ = lgamma##s(3 + u); \
    *out++ = expm1##s(x), *out++ = log1p##s(u), *out++ = remainder##s(x, u), *out++ = ldexp##s(x, 5);             \
    *out++ = asinh##s(x), *out++ = erfc##s(x), *out++ = nextafter##s(x, u), *out++ = fdim##s(x, u);

__global__ void special(const float* unit, const float* wide, float* f, double* d) {
    const float u = unit[threadIdx.x], x = wide[threadIdx.x];
    const double v = u, y = x;
    f += 24 * threadIdx.x, d += 24 * threadIdx.x;
    ALL(f, f, u, x)
    ALL(d, , v, y)
}
