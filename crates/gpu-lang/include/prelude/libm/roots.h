// Roots and lengths.
inline float __gpu_rsqrt(float x) { return __ir_rsqrt(x); }
inline double __gpu_rsqrt(double x) { return 1 / __GPU_PINNED(__ir_sqrt(x)); }

template <class T> inline T __gpu_cube_root(T x, bool is_inverse) {
    const __gpu_near_one<T> parts = __gpu_bring_near_one(__ir_abs(x));
    const __gpu_whole<T> third = __gpu_octaves((parts.exponent - 1) * T(1.0f / 3));
    const T left = parts.exponent - 3 * third.value, cube = (1 + parts.excess) * (left == 0 ? T(1) : 2 * left);
    // A guess and a step of Halley's method give a short root, and a series makes up what its exact cube misses.
    const T guess = (1 + parts.excess * T(0.333f)) * (1 + left * (T(0.226f) + left * T(0.034f))),
            guess_cubed = guess * guess * guess;
    const T head = __gpu_first_digits<(__gpu_format<T>::fraction + 1) / 3>(
        guess * (guess_cubed + 2 * cube) / (2 * guess_cubed + cube));
    const T head_cubed = __GPU_PINNED(head * head * head), miss = __GPU_PINNED(cube - head_cubed) / head_cubed;
    const T series = T(1.0 / 3) + miss * (T(-1.0 / 9) + miss * (T(5.0 / 81) + miss * T(-10.0 / 243)));
    const __gpu_wide<T> root = __gpu_ordered_sum(head, __ir_rounded(head * miss * series));
    const T size = is_inverse ? __gpu_scaled(
                                    __gpu_collapse(__gpu_quotient(__gpu_widened(T(1)), root)),
                                    4 * __gpu_format<T>::bias - third.word)
                              : __gpu_scaled(root.high, third.word);
    return __gpu_has_digits(x) ? __gpu_copysign(size, x) : is_inverse ? 1 / x : x;
}
template <class T> inline T __gpu_cbrt(T x) { return __gpu_cube_root(x, false); }
template <class T> inline T __gpu_rcbrt(T x) { return __gpu_cube_root(x, true); }

// The power of two that keeps the square of the greatest part, whose magnitude is `word`, well in range.
template <class T, class Word> inline T __gpu_length_scale(Word word, bool is_undone) {
    const T up = __GPU_BY_TYPE(0x1p100f, 0x1p640), down = __GPU_BY_TYPE(0x1p-80f, 0x1p-640);
    return word > __gpu_word(__GPU_BY_TYPE(0x1p50f, 0x1p400))     ? (is_undone ? 1 / down : down)
           : word < __gpu_word(__GPU_BY_TYPE(0x1p-40f, 0x1p-400)) ? (is_undone ? 1 / up : up)
                                                                  : T(1);
}
template <class T> inline T __gpu_hypot(T a, T b) {
    const auto greatest = __ir_max(__gpu_magnitude(a), __gpu_magnitude(b));
    const T scale = __gpu_length_scale<T>(greatest, false), x = __GPU_PINNED(a * scale), y = __GPU_PINNED(b * scale);
    const T length = __ir_sqrt(x * x + y * y) * __gpu_length_scale<T>(greatest, true);
    return __gpu_isinf(a) || __gpu_isinf(b) ? __gpu_infinity<T>() : length;
}
template <class T> inline __gpu_wide<T> __gpu_scaled_square(T x, T scale) {
    x = __GPU_PINNED(x * scale);
    return __gpu_product(x, x);
}
// The length of the first `count` parts, or its inverse.
template <class T> inline T __gpu_length(bool is_inverse, int count, T a, T b, T c, T d) {
    const auto greatest =
        __ir_max(__ir_max(__gpu_magnitude(a), __gpu_magnitude(b)), __ir_max(__gpu_magnitude(c), __gpu_magnitude(d)));
    const T scale = __gpu_length_scale<T>(greatest, false);
    __gpu_wide<T> sum = __gpu_sum(__gpu_scaled_square(a, scale), __gpu_scaled_square(b, scale));
    if (count > 2) sum = __gpu_sum(sum, __gpu_scaled_square(c, scale));
    if (count > 3) sum = __gpu_sum(sum, __gpu_scaled_square(d, scale));
    const __gpu_wide<T> root = __gpu_root(sum);
    const bool is_infinite = __gpu_isinf(a) || __gpu_isinf(b) || __gpu_isinf(c) || __gpu_isinf(d);
    if (!is_inverse)
        return is_infinite ? __gpu_infinity<T>()
                           : __GPU_PINNED(__gpu_collapse(root)) * __gpu_length_scale<T>(greatest, true);
    const T inverse = __GPU_PINNED(__gpu_collapse(__gpu_quotient(__gpu_widened(T(1)), root))) * scale;
    return is_infinite ? T(0) : root.high == 0 ? __gpu_infinity<T>() : inverse;
}
