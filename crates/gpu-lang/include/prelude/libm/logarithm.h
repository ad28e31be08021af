// Logarithms, powers and the inverse hyperbolic functions.

// The number 2^exponent * (1 + excess), where 1 + excess is within a factor of sqrt(2) of 1. If the
// logarithm is infinite or NaN, then the exponent is that.
template <class T> struct __gpu_near_one {
    T exponent, excess;
};
template <class T> inline __gpu_near_one<T> __gpu_bring_near_one(T x) {
    using F = __gpu_format<T>;
    typename F::Word word = __gpu_word(x);
    T offset = 0;
    if (word - F::least >= F::infinity - F::least) {
        offset = __gpu_iszero(x)      ? -__gpu_infinity<T>()
                 : word > F::infinity ? __gpu_nan<T>()
                 : word < F::least    ? T(1 - F::bias)
                                      : x;
        word = __gpu_word(__gpu_lift_subnormal(x));
    }
    const typename F::Signed exponent = typename F::Signed(word - __gpu_word(T(0.7071067811865476))) >> F::fraction;
    return {
        T(int(exponent)) + offset, __GPU_PINNED(__gpu_float(word - (typename F::Word(exponent) << F::fraction)) - 1)};
}

// log(1 + f) - f
inline float __gpu_log_tail(float f) { return f * f * __gpu_log_polynomial(f); }
inline double __gpu_log_tail(double f) {
    const double s = f / (2 + f), z = s * s, half_square = 0.5 * f * f;
    return __GPU_PINNED(s * (half_square + 2 * z * (1.0 / 3 + z * __gpu_atanh_polynomial(z)))) - half_square;
}
template <class T> inline T __gpu_log_from(T exponent, T excess, T tail) {
    return exponent * __GPU_LN_2_HIGH + __GPU_PINNED(excess + __GPU_PINNED(exponent * __GPU_LN_2_LOW + tail));
}
template <class T> inline T __gpu_log(T x) {
    const __gpu_near_one<T> parts = __gpu_bring_near_one(x);
    return __gpu_log_from(parts.exponent, parts.excess, __gpu_log_tail(parts.excess));
}
template <class T> inline T __gpu_log1p(T x) {
    const __gpu_wide<T> sum = __gpu_sum(T(1), x);
    const __gpu_near_one<T> parts = __gpu_bring_near_one(sum.high);
    const bool is_near = parts.exponent == 0;
    const T excess = is_near ? x : parts.excess, lost = is_near ? T(0) : sum.low / sum.high;
    const T result = __gpu_log_from(parts.exponent, excess, __gpu_log_tail(excess) + lost);
    return !__gpu_isfinite(parts.exponent) ? parts.exponent : __gpu_magnitude(x) < __gpu_word(T(0x1p-60f)) ? x : result;
}
// scale * log(1 + f), where `scale.high` has half the digits. The high part is an exact product.
template <class T> inline __gpu_wide<T> __gpu_scaled_log(T f, __gpu_wide<T> scale) {
    const T head = __gpu_first_half(f), rest = __GPU_PINNED(f - head) + __gpu_log_tail(f);
    return {head * scale.high, __GPU_PINNED(rest * (scale.high + scale.low) + head * scale.low)};
}
template <class T> inline T __gpu_log2(T x) {
    const __gpu_near_one<T> parts = __gpu_bring_near_one(x);
    const __gpu_wide<T> log2_e = {
        __GPU_BY_TYPE(1.44287109f, 1.4426950514316559), __GPU_BY_TYPE(-1.76052854e-4f, -1.0542692476429138e-8)};
    const __gpu_wide<T> rest = __gpu_scaled_log(parts.excess, log2_e);
    return __GPU_PINNED(parts.exponent + rest.high) + rest.low;
}
template <class T> inline T __gpu_log10(T x) {
    const __gpu_near_one<T> parts = __gpu_bring_near_one(x);
    const __gpu_wide<T> log10_e = {
        __GPU_BY_TYPE(0.434326172f, 0.4342944845557213), __GPU_BY_TYPE(-3.16899714e-5f, -2.6524694553078553e-9)};
    const __gpu_wide<T> rest = __gpu_scaled_log(parts.excess, log10_e),
                        sum = __gpu_ordered_sum(parts.exponent * __GPU_LOG10_2_HIGH, rest.high);
    const T result = sum.high + __GPU_PINNED(sum.low + rest.low + parts.exponent * __GPU_LOG10_2_LOW);
    return __gpu_isfinite(parts.exponent) ? result : parts.exponent;
}

// The logarithm to as many more digits as an exponent has. log(1 + f) is 2 atanh(f / (2 + f)), and
// that is split into the atanh of a short s, whose powers are exact, and a small step from there.
template <class T> inline __gpu_wide<T> __gpu_wide_log(T x) {
    const __gpu_near_one<T> parts = __gpu_bring_near_one(x);
    const T f = parts.excess, head = __gpu_first_half(f), s = __gpu_first_digits<sizeof(T) == 4 ? 12 : 17>(f / (2 + f)),
            z = s * s;
    const T step = (__GPU_PINNED(__GPU_PINNED(f - 2 * s) - s * head) - s * __GPU_PINNED(f - head)) / (2 + (f - s * f));
    __gpu_wide<T> sum = __gpu_ordered_sum(parts.exponent * __GPU_LN_2_HIGH, 2 * s);
    T rest = sum.low + (2 * step + parts.exponent * __GPU_LN_2_LOW);
    if constexpr (sizeof(T) == 4) {
        rest += 2 * s * z * __gpu_atanh_polynomial(z);
    } else {
        const T cube = 2 * s * z, third = __gpu_first_half(cube * (1.0 / 3));
        sum = __gpu_ordered_sum(sum.high, third);
        rest += sum.low + (__GPU_PINNED(cube - 3 * third) + 2 * step * step * step) * (1.0 / 3) +
                cube * z * __gpu_atanh_polynomial(z);
    }
    sum = __gpu_ordered_sum(sum.high, __GPU_PINNED(rest));
    return {__gpu_isfinite(parts.exponent) ? sum.high : parts.exponent, sum.low};
}
template <class T> inline T __gpu_pow(T x, T y) {
    // These powers are usually constants, and then nothing else is left.
    if (y == 2) return x * x;
    if (y == 3) return x * x * x;
    const __gpu_wide<T> log = __gpu_wide_log(__ir_abs(x)), power = __gpu_product(y, log.high);
    T result = __gpu_exp_of_wide(__gpu_wide<T>{power.high, power.low + y * log.low});
    if (__gpu_signbit(x) || !__gpu_isfinite(power.high) || __gpu_iszero(log.high)) {
        const bool is_whole = __ir_trunc(y) == y && (y != 0 || __gpu_iszero(y)),
                   is_odd = is_whole && __ir_trunc(T(0.5f) * y) != T(0.5f) * y;
        if (__gpu_iszero(log.high)) result = 1;
        else if (!__gpu_isfinite(power.high))
            result = __gpu_signbit(y) == __gpu_signbit(log.high) ? __gpu_infinity<T>() : T(0);
        if (is_odd) result = __gpu_copysign(result, x);
        if (__gpu_isnan(x) || __gpu_isnan(y) || (__gpu_signbit(x) && __gpu_has_digits(x) && !is_whole))
            result = __gpu_nan<T>();
        if (__gpu_iszero(y) || __gpu_word(x) == __gpu_format<T>::one) result = 1;
    }
    return result;
}

// log(1 + near), or log(2x) for an x so large that 1 is lost beside its square.
template <class T> inline T __gpu_log_of_doubled(T x, T near) {
    const bool is_far = x > T(0x1p60f);
    return __gpu_log1p(is_far ? x : near) + (is_far ? __GPU_LN_2 : T(0));
}
template <class T> inline T __gpu_asinh(T x) {
    const T size = __ir_abs(x), result = __gpu_log_of_doubled(size, size + x * x / (1 + __ir_sqrt(1 + x * x)));
    return __gpu_is_slight(x) ? x : __gpu_copysign(result, x);
}
template <class T> inline T __gpu_acosh(T x) {
    const T excess = __GPU_PINNED(x - 1), result = __gpu_log_of_doubled(x, excess + __ir_sqrt(excess * (x + 1)));
    return x < 1 ? __gpu_nan<T>() : result;
}
template <class T> inline T __gpu_atanh(T x) {
    const T size = __ir_abs(x),
            ratio = __gpu_collapse(__gpu_quotient(__gpu_widened(2 * size), __gpu_ordered_sum(T(1), -size)));
    const T result = size > 1 ? __gpu_nan<T>() : size == 1 ? __gpu_infinity<T>() : T(0.5f) * __gpu_log1p(ratio);
    return __gpu_is_slight(x) ? x : __gpu_copysign(result, x);
}
