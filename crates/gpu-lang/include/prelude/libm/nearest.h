// Operations that round to nearest even under fast math, and where a device's own `fma` rounds twice.
template <class T> inline T __gpu_fma(T a, T b, T c) { return __ir_fma(a, b, c); }
template <class T> inline T __gpu_nearest_div(T a, T b) { return a / b; }
template <class T> inline T __gpu_nearest_sqrt(T x) { return __ir_sqrt(x); }

#if __GPU_ON_GPU__ && !__GPU_FUSES__ && __GPU_HAS_DOUBLE__ && !__GPU_SOFT_DOUBLE__
template <> inline double __gpu_fma<double>(double a, double b, double c) {
    return __gpu_directed_fma(__gpu_rn, a, b, c);
}
#endif

#if __GPU_ON_GPU__ && __GPU_FAST_MATH__
// Whether it is positive and far enough from both ends of the range that a residual is exact.
inline bool __gpu_is_moderate(float x) { return __gpu_word(x) - 0x20000000 < 0x3f000000; }
// Whether the small errors of `low` cannot change how the sum rounds.
inline bool __gpu_rounds_surely(float high, float low) {
    return __ir_rounded(high + low * 1.00001f) == __ir_rounded(high + low * 0.99999f);
}

template <> inline float __gpu_nearest_div<float>(float a, float b) {
    const float quotient = __ir_rounded(a / b), low = __gpu_residual(a, quotient, b) / b;
    if (__gpu_is_moderate(__ir_abs(a)) && __gpu_is_moderate(__ir_abs(b)) && __gpu_is_moderate(__ir_abs(quotient)) &&
        __gpu_rounds_surely(quotient, low))
        return quotient + low;
    return __gpu_directed_div(__gpu_rn, a, b);
}
template <> inline float __gpu_nearest_sqrt<float>(float x) {
    const float root = __ir_rounded(__ir_sqrt(x)), low = __gpu_residual(x, root, root) * (0.5f * __ir_rsqrt(x));
    if (__gpu_is_moderate(x) && __gpu_rounds_surely(root, low)) return root + low;
    return __gpu_directed_sqrt(__gpu_rn, x);
}
#endif

#if __GPU_ON_GPU__
// Steps from the device's answer until the root lies between the midpoints on either side.
inline float __gpu_nearest_rsqrt(float x) {
    if (__gpu_signbit(x) || !__gpu_has_digits(x)) return __ir_rsqrt(__gpu_unit(x));
    const __gpu_unpacked<float> parts = __gpu_unpack(x);
    const int power = parts.exponent + 23;
    const unsigned digits = parts.digits << (power & 1);
    unsigned long long midpoint = 2 * unsigned(__ir_rsqrt(float(digits) * 0x1p-23f) * 0x1p24f) + 1;
    // The product is near 2^73, which wraps to zero.
    while ((long long)(midpoint * midpoint * digits) > 0) midpoint -= 2;
    while ((long long)(midpoint * midpoint * digits) < 0) midpoint += 2;
    return float(unsigned(midpoint) / 2) * __gpu_float(unsigned(127 - 24 - (power >> 1)) << 23);
}
#else
inline float __gpu_nearest_rsqrt(float x) { return float(1 / __ir_sqrt(double(x))); }
#endif
