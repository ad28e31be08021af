// Numbers held as a sum of two floats, for the steps that need more digits than one has.

template <class T> struct __gpu_wide {
    T high, low;
};

template <int Digits, class T> inline T __gpu_first_digits(T x) {
    return __gpu_float(__gpu_word(x) & (0 - (__gpu_format<T>::least >> (Digits - 1))));
}
// Two of these multiply exactly.
template <class T> inline T __gpu_first_half(T x) { return __gpu_first_digits<(__gpu_format<T>::fraction + 1) / 2>(x); }

// Exact if `larger` is zero or no smaller in magnitude.
template <class T> inline __gpu_wide<T> __gpu_ordered_sum(T larger, T smaller) {
    const T sum = __GPU_PINNED(larger + smaller);
    return {sum, __GPU_PINNED(smaller - __GPU_PINNED(sum - larger))};
}
template <class T> inline __gpu_wide<T> __gpu_sum(T a, T b) {
    const T sum = __GPU_PINNED(a + b), b_part = __GPU_PINNED(sum - a);
    return {sum, __GPU_PINNED(a - __GPU_PINNED(sum - b_part)) + __GPU_PINNED(b - b_part)};
}
// c - a * b, where the two nearly cancel. Where fma rounds twice, the factors are split instead.
template <class T> inline T __gpu_residual(T c, T a, T b) {
#if __GPU_FUSES__
    return __ir_fma(-a, b, c);
#else
    const T a_high = __gpu_first_half(a), a_low = __ir_rounded(a - a_high), b_high = __gpu_first_half(b),
            b_low = __ir_rounded(b - b_high);
    return __ir_rounded(__ir_rounded(__ir_rounded(c - a_high * b_high) - a_high * b_low) - a_low * b_high) -
           a_low * b_low;
#endif
}
template <class T> inline __gpu_wide<T> __gpu_product(T a, T b) {
    const T product = __ir_rounded(a * b);
    return {product, -__gpu_residual(product, a, b)};
}

template <class T> inline T __gpu_collapse(__gpu_wide<T> x) { return x.high + __GPU_PINNED(x.low); }
template <class T> inline __gpu_wide<T> __gpu_negated(__gpu_wide<T> x) { return {-x.high, -x.low}; }
template <class T> inline __gpu_wide<T> __gpu_sum(__gpu_wide<T> a, __gpu_wide<T> b) {
    const __gpu_wide<T> sum = __gpu_sum(a.high, b.high);
    return __gpu_ordered_sum(sum.high, __GPU_PINNED(sum.low + (a.low + b.low)));
}
template <class T> inline __gpu_wide<T> __gpu_product(__gpu_wide<T> a, __gpu_wide<T> b) {
    const __gpu_wide<T> product = __gpu_product(a.high, b.high);
    return {product.high, product.low + (a.high * b.low + a.low * b.high)};
}
template <class T> inline __gpu_wide<T> __gpu_quotient(__gpu_wide<T> a, __gpu_wide<T> b) {
    const T quotient = __ir_rounded(a.high / b.high);
    return {quotient, (__gpu_residual(a.high, quotient, b.high) + (a.low - quotient * b.low)) / b.high};
}
template <class T> inline __gpu_wide<T> __gpu_root(__gpu_wide<T> x) {
    const T root = __GPU_PINNED(__ir_sqrt(x.high)), low = (__gpu_residual(x.high, root, root) + x.low) / (2 * root);
    return {root, root > 0 ? low : T(0)};
}
template <class T> inline __gpu_wide<T> __gpu_widened(T x) { return {x, T(-0.0f)}; }
