// The error function, its complement, their inverses and the normal distribution.

// e^(x^2) erfc(x), for x >= 0.
template <class T> inline T __gpu_scaled_erfc(T x) {
    const T centre = __GPU_BY_TYPE(2, 4), far = T(0x1p30f), near = __gpu_at_most(x, far);
    const T position = __gpu_collapse(__gpu_quotient(__gpu_sum(near, -centre), __gpu_sum(near, centre)));
    const __gpu_wide<T> fitted = __gpu_ordered_sum(T(1), __GPU_PINNED(__gpu_erfcx_polynomial(position)));
    const T result = __gpu_collapse(__gpu_quotient(fitted, __gpu_sum(T(1), 2 * near)));
    return x > far ? T(0.5641895835477563) / x : result;
}
// e^(factor * x^2), where the factor is a power of two.
template <class T> inline T __gpu_exp_of_square(T x, T factor) {
    const __gpu_wide<T> square = __gpu_product(x, x);
    return __gpu_exp_of_wide(__gpu_wide<T>{factor * square.high, factor * square.low});
}
template <class T> inline T __gpu_erfcx(T x) {
    const T mirrored = __gpu_scaled_erfc(__ir_abs(x));
    return x < 0 ? 2 * __gpu_exp_of_square(x, T(1)) - mirrored : mirrored;
}
template <class T> inline T __gpu_erfc(T x) {
    const T tail = __gpu_scaled_erfc(__ir_abs(x)) * __gpu_exp_of_square(x, T(-1));
    return x < 0 ? 2 - tail : tail;
}
template <class T> inline T __gpu_normcdf(T x) {
    const T tail = T(0.5f) * __gpu_scaled_erfc(__ir_abs(x) * T(0.7071067811865476)) * __gpu_exp_of_square(x, T(-0.5f));
    return x > 0 ? 1 - tail : tail;
}
template <class T> inline T __gpu_small_erf(T x) {
    const T excess = __gpu_erf_polynomial(x * x);
    // An unfused product would be flushed for the least normal numbers.
    return !__GPU_FUSES__ && x < T(0x1p-60f) ? x * T(1.1283791670955126) : x + x * excess;
}
inline float __gpu_erf(float x) {
    const float size = __gpu_at_most(__ir_abs(x), 4.0f), near = __gpu_small_erf(size);
    const float root = __gpu_erfc_root_polynomial(size - 1), square = root * root, far = 1 - square * square;
    return __gpu_copysign(size < 1 ? near : far, x);
}
inline double __gpu_erf(double x) {
    const double size = __ir_abs(x);
    return __gpu_copysign(size < 1 ? __gpu_small_erf(size) : 1 - __gpu_erfc(size), x);
}

// The x >= 0 whose erf is `y` and whose erfc is `complement`; only the lesser of the two need be exact.
// A rough fit is refined by Halley's method, on erf near zero and on log erfc in the tail.
template <class T> inline T __gpu_inverse_erf(T y, T complement) {
    const T half_root_pi = T(0.886226925452758);
    T x;
    if (y < T(0.8f)) {
        x = y * __gpu_erfinv_polynomial(float(y * y));
        for (int round = 0; round < int(sizeof(T)) / 4; round++) {
            const T step = (__GPU_PINNED(y - x) - x * __gpu_erf_polynomial(x * x)) * half_root_pi * __gpu_exp(x * x);
            x += step / (1 - x * step);
        }
    } else {
        const __gpu_wide<T> log = __gpu_wide_log(complement);
        const float size = __ir_sqrt(float(-log.high));
        x = size * __gpu_erfcinv_polynomial(1 / size);
        for (int round = 0; round < int(sizeof(T)) / 4; round++) {
            const T scaled = __gpu_scaled_erfc(x), miss = __gpu_log(scaled) - __gpu_sum(__gpu_product(x, x), log).high;
            const T step = miss * scaled * half_root_pi;
            x += step / (1 + T(0.5f) * miss - x * step);
        }
        if (!__gpu_isfinite(log.high)) x = -log.high;
    }
    return x;
}
template <class T> inline T __gpu_erfinv(T y) {
    const T size = __ir_abs(y), result = __gpu_copysign(__gpu_inverse_erf(size, 1 - size), y);
    return size < T(0x1p-60f) ? y * T(0.886226925452758) : result;
}
template <class T> inline T __gpu_erfcinv(T c) {
    const __gpu_wide<T> y = __gpu_ordered_sum(T(1), -__GPU_PINNED(c));
    const T x = __gpu_inverse_erf(__ir_abs(y.high), c > 1 ? 2 - c : c);
    // Where 1 - c was rounded and used, what it lost is made up along the slope.
    return __gpu_copysign(y.high > T(0.5f) && y.high < T(0.8f) ? x + y.low * (T(0.83f) + T(1.4f) * x * x) : x, y.high);
}
template <class T> inline T __gpu_normcdfinv(T p) {
    const T x = __gpu_erfcinv(
        __gpu_magnitude(p) < __gpu_format<T>::least ? __gpu_copysign(__gpu_float(2 * __gpu_magnitude(p)), p) : 2 * p);
    return x == 0 ? T(0) : x * T(-1.4142135623730951);
}
