// Exponentials and the hyperbolic functions. Each takes out a power of two and fits what is left.

// Unlike a minimum or a maximum, these keep a NaN. A shader compiler would make the selections into those.
template <class T> inline T __gpu_keeping_nan(T x, T result) {
#if __GPU_ON_GPU__
    return __gpu_isnan(x) ? x : result;
#else
    return result;
#endif
}
template <class T> inline T __gpu_at_most(T x, T most) { return __gpu_keeping_nan(x, most < x ? most : x); }
template <class T> inline T __gpu_clamped(T x, T least, T most) {
    const T raised = x < least ? least : x;
    return __gpu_keeping_nan(x, most < raised ? most : raised);
}

// A small whole number. The low bits of `word` hold it too, plus the offset that it was made with.
template <class T> struct __gpu_whole {
    T value;
    typename __gpu_format<T>::Word word;
};
template <int Offset, class T> inline __gpu_whole<T> __gpu_nearest_whole(T x) {
    const T shift = __GPU_BY_TYPE(0x1.8p23f, 0x1.8p52) + Offset;
#if __GPU_ON_GPU__
    const T value = __ir_rint(x);
    return {value, __gpu_word(value + shift)};
#else
    const T shifted = x + shift;
    return {shifted - shift, __gpu_word(shifted)};
#endif
}
template <class T> inline __gpu_whole<T> __gpu_octaves(T x) {
    return __gpu_nearest_whole<2 * __gpu_format<T>::bias>(x);
}
// Multiplies by the power of two in a word from `__gpu_octaves`. Two steps reach both ends of the
// range, and the least power gives zero without a slow subnormal on the way.
template <class T, class Word> inline T __gpu_scaled(T x, Word octaves) {
    const int fraction = __gpu_format<T>::fraction;
    return __GPU_PINNED(__GPU_PINNED(x) * __gpu_float(octaves >> 1 << fraction)) *
           __gpu_float((octaves - (octaves >> 1)) << fraction);
}

#define __GPU_LOG2_E T(1.4426950408889634)
#define __GPU_LN_2 T(0.6931471805599453)
// The high parts are short enough that their products with an exponent are exact.
#define __GPU_LN_2_HIGH __GPU_BY_TYPE(0.693145752f, 0.6931471805592082)
#define __GPU_LN_2_LOW __GPU_BY_TYPE(1.42860677e-6f, 7.371002565167799e-13)
#define __GPU_LOG10_2_HIGH __GPU_BY_TYPE(0.301025391f, 0.301029995663157)
#define __GPU_LOG10_2_LOW __GPU_BY_TYPE(4.60503907e-6f, 8.241712586023572e-13)

template <class T> inline T __gpu_exp_domain(T x) {
    return __gpu_clamped(x, __GPU_BY_TYPE(-176, -1418), __GPU_BY_TYPE(90, 711));
}
template <class T> inline T __gpu_small_exp(T x) { return 1 + x * (1 + x * __gpu_exp_polynomial(x)); }

template <class T> inline T __gpu_exp(T x) {
    x = __gpu_exp_domain(x);
    const __gpu_whole<T> n = __gpu_octaves(x * __GPU_LOG2_E);
    return __gpu_scaled(
        __gpu_small_exp(__GPU_PINNED(x - n.value * __GPU_LN_2_HIGH) - n.value * __GPU_LN_2_LOW), n.word);
}
template <class T> inline T __gpu_exp2(T x) {
    x = __gpu_clamped(x, __GPU_BY_TYPE(-254, -2046), __GPU_BY_TYPE(129, 1025));
    const __gpu_whole<T> n = __gpu_octaves(__ir_rounded(x));
    return __gpu_scaled(__gpu_small_exp(__GPU_PINNED(x - n.value) * __GPU_LN_2), n.word);
}
// A software adapter's exp2 is less exact than a GPU's, and no faster than the above.
#if __GPU_ON_GPU__ && __GPU_FUSES__
// The device's exp2 is at its best near zero, and takes over whatever a normal power cannot hold.
template <> inline float __gpu_exp<float>(float x) {
    const __gpu_whole<float> n = __gpu_nearest_whole<127>(__ir_min(__ir_max(x * 1.44269504f, -126.0f), 127.0f));
    return __ir_native_exp2(__ir_fma(x, 1.92596303e-8f, __ir_fma(x, 1.44269502f, -n.value))) *
           __gpu_float(n.word << 23);
}
template <> inline float __gpu_exp2<float>(float x) { return __ir_native_exp2(x); }
#endif

// Its error before the last rounding is under half an ULP, so a result that T can hold is exact.
template <class T> inline T __gpu_exp_of_wide(__gpu_wide<T> power) {
    const T x = __gpu_exp_domain(power.high), low = __ir_abs(power.high) < 2000 ? power.low : T(0);
    const __gpu_whole<T> n = __gpu_octaves(x * __GPU_LOG2_E);
    const T head = __GPU_PINNED(x - n.value * __GPU_LN_2_HIGH), rest = __GPU_PINNED(low - n.value * __GPU_LN_2_LOW),
            r = head + rest;
    return __gpu_scaled(1 + __GPU_PINNED(head + __GPU_PINNED(rest + r * r * __gpu_exp_polynomial(r))), n.word);
}
template <class T> inline T __gpu_exp10(T x) {
    const __gpu_wide<T> ln_10 = {T(2.302585092994046), __GPU_BY_TYPE(-3.19754356e-8f, -2.1707562233822494e-16)};
    const __gpu_wide<T> power = __gpu_product(x, ln_10.high);
    return __gpu_exp_of_wide(__gpu_wide<T>{power.high, power.low + x * ln_10.low});
}

// (e^x + addend) / 2^n, for the n nearest x / log 2.
template <class T> inline __gpu_wide<T> __gpu_exp_plus(T x, __gpu_whole<T> n, T addend) {
    const __gpu_wide<T> r =
        __gpu_ordered_sum(__GPU_PINNED(x - n.value * __GPU_LN_2_HIGH), __ir_rounded(n.value * -__GPU_LN_2_LOW));
    const T tail = __GPU_PINNED(r.high * (r.high * __gpu_exp_polynomial(r.high) + r.low) + r.low);
    return __gpu_sum(
        __gpu_sum(T(1), __gpu_scaled(addend, 4 * __gpu_format<T>::bias - n.word)), __gpu_ordered_sum(r.high, tail));
}
// Whether x^2 is lost beside 1. A subnormal or a zero then passes through an odd function untouched.
template <class T> inline bool __gpu_is_slight(T x) {
    return __gpu_magnitude(x) < __gpu_word(__GPU_BY_TYPE(0x1p-13f, 0x1p-28));
}

template <class T> inline T __gpu_expm1(T x) {
    const T power = __gpu_clamped(x, T(-40), __GPU_BY_TYPE(90, 711));
    const __gpu_whole<T> n = __gpu_octaves(power * __GPU_LOG2_E);
    const T result = __gpu_scaled(__gpu_exp_plus(power, n, T(-1)).high, n.word);
    return __gpu_magnitude(x) < __gpu_word(T(0x1p-60f)) ? x : result;
}
// (e^|x| + sign * e^-|x|) / 2
template <class T> inline T __gpu_hyperbolic(T x, T sign) {
    x = __gpu_at_most(__ir_abs(x), __GPU_BY_TYPE(90, 711));
    const __gpu_whole<T> n = __gpu_octaves(x * __GPU_LOG2_E);
    const __gpu_wide<T> rising = __gpu_exp_plus(x, n, T(0));
    const T factor = n.value < 32 ? __gpu_scaled(sign, 6 * __gpu_format<T>::bias - 2 * n.word) : T(0);
    return __gpu_scaled(__gpu_sum(rising, __gpu_quotient(__gpu_widened(factor), rising)).high, n.word - 1);
}
template <class T> inline T __gpu_cosh(T x) { return __gpu_hyperbolic(x, T(1)); }
template <class T> inline T __gpu_sinh(T x) {
    const T result = __gpu_copysign(__gpu_hyperbolic(x, T(-1)), x);
    return __gpu_is_slight(x) ? x : result;
}

inline double __gpu_tanh(double x) {
    const double power = 2 * __gpu_at_most(__ir_abs(x), 20.0);
    const __gpu_whole<double> n = __gpu_octaves(power * 1.4426950408889634);
    const double size = __gpu_collapse(__gpu_quotient(__gpu_exp_plus(power, n, -1.0), __gpu_exp_plus(power, n, 1.0)));
    return __gpu_is_slight(x) ? x : __gpu_copysign(size, x);
}
inline float __gpu_tanh(float x) {
    const float size = __gpu_at_most(__ir_abs(x), 10.0f);
#if __GPU_ON_GPU__
    const float square = x * x, near = size + size * square * __gpu_broad_tanh_polynomial(square);
    const float far = 1 - 2 / (__ir_native_exp2(size * 2.88539008f) + 1);
    return __gpu_copysign(size < 0.8f ? near : far, x);
#else
    // The sum formula, for an angle whose tanh is (2^n - 1) / (2^n + 1) and a small one.
    const __gpu_whole<float> n = __gpu_nearest_whole<127>(size * 2.88539008f);
    const float r = size - n.value * 0.346573591f, square = r * r,
                small = r + r * square * __gpu_tanh_polynomial(square);
    const float power = __gpu_float(n.word << 23), below = power - 1, above = power + 1;
    return __gpu_copysign((below + above * small) / (above + below * small), x);
#endif
}
