// Each row of `x`, `y` and the outputs belongs to one function. FUNCTIONS lists their names in that order.
enum class Function { FUNCTIONS };

// The name, the call, and the same in long double.
#define C1(F, name) F(name, name(x), __builtin_##name##l(x))
#define C2(F, name) F(name, name(x, y), __builtin_##name##l(x, y))
#define BY_TYPE(single, twice, ...) (sizeof(T) == 4 ? T(single(__VA_ARGS__)) : T(twice(__VA_ARGS__)))
#define EACH_FUNCTION(F)                                                                                            \
    C1(F, exp) C1(F, exp2) C1(F, expm1) C1(F, log) C1(F, log2) C1(F, log10) C1(F, log1p) C2(F, pow)                 \
    C1(F, sin) C1(F, cos) C1(F, tan) C1(F, asin) C1(F, acos) C1(F, atan) C2(F, atan2)                               \
    C1(F, sinh) C1(F, cosh) C1(F, tanh) C1(F, asinh) C1(F, acosh) C1(F, atanh) C1(F, cbrt) C2(F, hypot)             \
    C1(F, erf) C1(F, erfc) C1(F, lgamma) C1(F, tgamma) C2(F, fmod) C2(F, remainder) C1(F, round) C1(F, logb)        \
    F(exp10, exp10(x), __builtin_powl(10, x))                                                                       \
    F(rsqrt, rsqrt(x), 1 / __builtin_sqrtl(x))                                                                      \
    F(rcbrt, rcbrt(x), 1 / __builtin_cbrtl(x))                                                                      \
    F(rhypot, BY_TYPE(rhypotf, rhypot, x, y), 1 / __builtin_hypotl(x, y))                                           \
    F(norm3d, BY_TYPE(norm3df, norm3d, x, y, x), __builtin_hypotl(__builtin_hypotl(x, y), x))                       \
    F(sinpi, sinpi(x), exact::sinpi(x))                                                                             \
    F(cospi, cospi(x), exact::cospi(x))                                                                             \
    F(erfcx, erfcx(x), exact::erfcx(x))                                                                             \
    F(erfinv, erfinv(x), exact::erfinv(x))                                                                          \
    F(erfcinv, erfcinv(x), exact::erfcinv(x))                                                                       \
    F(normcdf, normcdf(x), exact::normcdf(x))                                                                       \
    F(normcdfinv, normcdfinv(x), 0 - __builtin_sqrtl(2) * exact::erfcinv(2.0L * x))                                 \
    F(ldexp, ldexp(x, int(fmin(fmax(y, T(-3000)), T(3000)))), __builtin_ldexpl(x, int(fmin(fmax(y, T(-3000)), T(3000))))) \
    F(div_rn, BY_TYPE(__fdiv_rn, __ddiv_rn, x, y), x / y)                                                           \
    F(sqrt_rn, BY_TYPE(__fsqrt_rn, __dsqrt_rn, x), sqrt(x))                                                         \
    F(fma_rz, BY_TYPE(__fmaf_rz, __fma_rz, x, y, addend(x, y)), exact::fma_towards_zero(x, y, addend(x, y)))

// Near enough to the product that the reference can subtract the result from it exactly.
template <class T> __device__ T addend(T x, T y) {
    const T part = BY_TYPE(__fmul_rn, __dmul_rn, BY_TYPE(__fmul_rn, __dmul_rn, x, y), T(-0.25f));
    return fabs(part) > T(1e-30f) && isfinite(part) ? part : T(0);
}

template <class T> __device__ T call(Function function, T x, T y) {
#define CALL(name, ours, reference) case Function::name: return ours;
    switch (function) { EACH_FUNCTION(CALL) }
    return 0;
}

template <class T> __global__ void evaluate(const T* x, const T* y, T* out) {
    const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    out[i] = call(Function(blockIdx.y), x[i], y[i]);
}
