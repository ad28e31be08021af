// The gamma function, through its logarithm held wide.

// log |gamma(x)| for x > -0.5 and not zero, where x log x does not overflow.
template <class T> inline __gpu_wide<T> __gpu_log_gamma_of_positive(T x) {
    const bool is_far = x >= 8;
    const T whole = __ir_rint(x), t = __GPU_PINNED(x - whole);
    // Near zero, gamma(x) is gamma(2 + t) times or over this product.
    __gpu_wide<T> product = whole == 0 ? __gpu_product(__gpu_widened(__ir_abs(x)), __gpu_ordered_sum(T(1), x))
                                       : __gpu_widened(is_far || whole == 1 ? x : T(1));
    for (T factor = is_far ? T(0) : x - 1; factor > t + T(1.5f); factor -= 1)
        product = __gpu_product(product, __gpu_widened(factor));
    __gpu_wide<T> log = __gpu_wide_log(product.high);
    log.low += product.high > T(0x1p-60f) ? product.low / product.high : T(0);
    if (is_far) {
        const T inverse = 1 / x;
        const __gpu_wide<T> main = __gpu_product(__gpu_ordered_sum(x, T(-0.5f)), __gpu_sum(log, __gpu_widened(T(-1))));
        const T tail = __GPU_BY_TYPE(-1.41681449e-8f, 1.6728209650585413e-17) +
                       inverse * __gpu_stirling_polynomial(inverse * inverse);
        return __gpu_sum(main, __gpu_ordered_sum(T(0.4189385332046727), __GPU_PINNED(tail)));
    }
    __gpu_wide<T> slope = __gpu_ordered_sum(T(0.42278433509846713), __ir_rounded(t * __gpu_lgamma_polynomial(t)));
    slope.low += __GPU_BY_TYPE(6.63777389e-9f, 4.942915152430645e-18);
    return __gpu_sum(__gpu_product(slope, __gpu_widened(t)), whole < 2 ? __gpu_negated(log) : log);
}
// Further left, gamma(x) gamma(-x) is -pi / (x sin(pi x)).
template <class T> inline __gpu_wide<T> __gpu_log_gamma(T x) {
    const bool is_reflected = x <= T(-0.5f);
    const __gpu_wide<T> direct = __gpu_log_gamma_of_positive(is_reflected ? -x : x);
    if (!is_reflected) return direct;
    const __gpu_wide<T> log_pi = {T(1.1447298858494002), __GPU_BY_TYPE(3.31730092e-8f, 1.0265951162707826e-17)};
    const __gpu_angle<T> angle = __gpu_reduce_half_turns(-x);
    const __gpu_wide<T> sine = angle.quadrant & 1 ? __gpu_wide_cosine(angle.rest) : __gpu_wide_sine(angle.rest);
    const __gpu_wide<T> product = __gpu_product(sine, __gpu_widened(x));
    __gpu_wide<T> log = __gpu_wide_log(__ir_abs(product.high));
    log.low += product.low / product.high;
    return __gpu_sum(log_pi, __gpu_negated(__gpu_sum(log, direct)));
}
template <class T> inline bool __gpu_is_pole(T x) { return __gpu_iszero(x) || (x < 0 && __ir_floor(x) == x); }

template <class T> inline T __gpu_lgamma(T x) {
    if (!__gpu_isfinite(x) || __gpu_is_pole(x)) return __gpu_isnan(x) ? x : __gpu_infinity<T>();
    return x > T(0x1p60f)              ? x * (__gpu_log(x) - 1)
           : __ir_abs(x) < T(0x1p-60f) ? -__gpu_log(__ir_abs(x))
                                       : __gpu_log_gamma(x).high;
}
template <class T> inline T __gpu_tgamma(T x) {
    if (__gpu_isnan(x) || __ir_abs(x) < T(0x1p-60f)) return 1 / x;
    if (__gpu_is_pole(x)) return __gpu_nan<T>();
    const T size = __gpu_exp_of_wide(__gpu_log_gamma(__gpu_at_most(x, T(200)))), half = T(0.5f) * __ir_floor(x);
    return x < 0 && __ir_floor(half) != half ? -size : size;
}
