// The circular functions and their inverses.
#define __GPU_HALF_PI \
    __gpu_wide<T> { T(1.5707963267948966), __GPU_BY_TYPE(-4.37113883e-8f, 6.123233995736766e-17) }

// Some quarter turns, counted by the low bits of `quadrant`, and at most an eighth of a turn more or less.
template <class T> struct __gpu_angle {
    __gpu_wide<T> rest;
    typename __gpu_format<T>::Word quadrant;
};

// Four words, from `index` on, of a word of zeros and then the binary digits of 2 / pi. Selections keep
// a float's sine free of memory.
template <class Word> struct __gpu_four_words {
    Word a, b, c, d;
};
inline __gpu_four_words<unsigned> __gpu_two_over_pi(float, int index) {
    const bool by_four = index & 4, by_two = index & 2, by_one = index & 1;
    const unsigned a = by_four  ? 0xf534ddc0
                       : by_two ? 0x4e441529
                                : 0,
                   b = by_four  ? 0xdb629599
                       : by_two ? 0xfc2757d1
                                : 0xa2f9836e;
    const unsigned c = by_four  ? 0x3c439041
                       : by_two ? 0xf534ddc0
                                : 0x4e441529,
                   d = by_four  ? 0xfe5163ab
                       : by_two ? 0xdb629599
                                : 0xfc2757d1;
    return {by_one ? b : a, by_one ? c : b, by_one ? d : c, by_one ? (by_two ? 0x3c439041 : 0xf534ddc0) : d};
}
inline __gpu_four_words<unsigned long long> __gpu_two_over_pi(double, int index) {
    const unsigned long long digits[] = {
        0,
        0xa2f9836e4e441529,
        0xfc2757d1f534ddc0,
        0xdb6295993c439041,
        0xfe5163abdebbc561,
        0xb7246e3a424dd2e0,
        0x06492eea09d1921c,
        0xfe1deb1cb129a73e,
        0xe88235f52ebb4484,
        0xe99c7026b45f7e41,
        0x3991d639835339f4,
        0x9c845f8bbdf9283b,
        0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f,
        0x6d367ecf27cb09b7,
        0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea,
        0x6bfb5fb11f8d5d08,
        0x56033046fc7b6bab};
    return {digits[index], digits[index + 1], digits[index + 2], digits[index + 3]};
}
// Multiplies by only those three words of 2 / pi that give neither whole turns nor too little to see.
template <class T> inline __gpu_angle<T> __gpu_reduce_far_angle(T size) {
    using F = __gpu_format<T>;
    using Word = typename F::Word;
    using Signed = typename F::Signed;
    const Word digits = (__gpu_word(size) & (F::least - 1)) | F::least;
    const unsigned skipped = unsigned(__gpu_word(size) >> F::fraction) - F::bias - F::fraction - 2 + F::width;
    const int index = skipped / F::width, shift = skipped % F::width, back = F::width - 1 - shift,
              quarter = F::width / 4;
    const __gpu_four_words<Word> words = __gpu_two_over_pi(size, index);
    const Word first = words.a << shift | words.b >> 1 >> back, second = words.b << shift | words.c >> 1 >> back;
    const Word third = words.c << shift | words.d >> 1 >> back;
    const Word low = digits * second + __gpu_mul_high(digits, third);
    const Word high = digits * first + __gpu_mul_high(digits, second) + (low < digits * second);
    // The rest is cut into three pieces that T holds exactly.
    const T unit = __GPU_BY_TYPE(0x1p-22f, 0x1p-46);
    const T top = T(Signed(high << 2) >> (quarter + 2)) * unit;
    const T middle =
        T(Signed(high << 3 * quarter >> quarter | low >> 2 * quarter)) * (unit * __GPU_BY_TYPE(0x1p-24f, 0x1p-48));
    const T bottom = T(Signed(low << 2 * quarter >> 2 * quarter)) * __GPU_BY_TYPE(0x1p-62f, 0x1p-126);
    const __gpu_wide<T> sum = __gpu_ordered_sum(top, middle);
    const __gpu_wide<T> rest = __gpu_product(__gpu_wide<T>{sum.high, sum.low + bottom}, __GPU_HALF_PI);
    return {{__gpu_isfinite(size) ? rest.high : __gpu_nan<T>(), rest.low}, (high + (F::sign >> 2)) >> (F::width - 2)};
}
// Takes off pi / 2 in pieces short enough that each product is exact. `rest.low` may be more than an ULP.
template <class T> inline __gpu_angle<T> __gpu_reduce_angle(T size) {
    const __gpu_whole<T> turns = __gpu_nearest_whole<0>(size * T(0.6366197723675814));
    const T n = turns.value, first = __GPU_PINNED(size - n * __GPU_BY_TYPE(1.5703125f, 1.5707963267341256));
    __gpu_angle<T> angle;
    if constexpr (sizeof(T) == 4) {
        const T second = __GPU_PINNED(first - n * 4.83751297e-4f);
        angle = {__gpu_ordered_sum(second, n * -7.54953362e-8f), turns.word};
        angle.rest.low = __GPU_PINNED(angle.rest.low - n * 2.56328292e-12f) - n * 6.12323426e-17f;
    } else {
        angle = {__gpu_ordered_sum(first, n * -6.077100506303966e-11), turns.word};
        angle.rest.low = __GPU_PINNED(angle.rest.low - n * 2.0222662487111665e-21) - n * 8.4784276603689e-32;
    }
    if (size > __GPU_BY_TYPE(12800, 1600000)) angle = __gpu_reduce_far_angle(size);
    return angle;
}
template <class T> inline __gpu_angle<T> __gpu_reduce_half_turns(T size) {
    const T within_turn = __GPU_PINNED(size - 2 * __ir_floor(T(0.5f) * size));
    const __gpu_whole<T> turns = __gpu_nearest_whole<0>(2 * within_turn);
    const T quarters = __GPU_PINNED(2 * within_turn - turns.value);
    return {__gpu_product(__gpu_widened(__gpu_isfinite(size) ? quarters : __gpu_nan<T>()), __GPU_HALF_PI), turns.word};
}

// The sine of an angle, from the sine and cosine of its rest. The next quadrant gives the cosine.
template <class T, class Word> inline T __gpu_in_quadrant(Word quadrant, T sine, T cosine) {
    return __gpu_float(
        __gpu_word(quadrant & 1 ? cosine : sine) ^ (quadrant << (__gpu_format<T>::width - 2) & __gpu_format<T>::sign));
}
template <class T> inline void __gpu_sincos(T x, T* sine, T* cosine) {
    const T size = __ir_abs(x);
#if __GPU_FUSES__
    // Fused steps need no short pieces, and reach further.
    const __gpu_whole<T> turns = __gpu_nearest_whole<0>(size * T(0.6366197723675814));
    const __gpu_wide<T> quarter = __GPU_HALF_PI;
    const T nearly = __ir_fma(turns.value, -quarter.low, __ir_fma(turns.value, -quarter.high, size));
    T r = __ir_fma(turns.value, __GPU_BY_TYPE(1.71512451e-15f, 1.4973849048591698e-33), nearly);
    auto quadrant = turns.word;
    if (size > __GPU_BY_TYPE(1e5f, 1e9)) {
        const __gpu_angle<T> angle = __gpu_reduce_far_angle(size);
        r = __gpu_collapse(angle.rest), quadrant = angle.quadrant;
    }
#else
    const __gpu_angle<T> angle = __gpu_reduce_angle(size);
    const T r = __GPU_PINNED(__gpu_collapse(angle.rest));
    const auto quadrant = angle.quadrant;
#endif
    const T z = r * r, small_sine = r + r * z * __gpu_sin_polynomial(z), small_cosine = 1 + z * __gpu_cos_polynomial(z);
    *sine = __gpu_times_sign(__gpu_in_quadrant(quadrant, small_sine, small_cosine), x);
    *cosine = __gpu_in_quadrant(quadrant + 1, small_sine, small_cosine);
}
template <class T> inline T __gpu_sin(T x) {
    T sine, cosine;
    __gpu_sincos(x, &sine, &cosine);
    return sine;
}
template <class T> inline T __gpu_cos(T x) {
    T sine, cosine;
    __gpu_sincos(x, &sine, &cosine);
    return cosine;
}

template <class T> inline __gpu_wide<T> __gpu_wide_sine(__gpu_wide<T> r) {
    const T z = r.high * r.high;
    return __gpu_ordered_sum(r.high, __GPU_PINNED(z * (r.high * __gpu_sin_polynomial(z) - T(0.5f) * r.low) + r.low));
}
template <class T> inline __gpu_wide<T> __gpu_wide_cosine(__gpu_wide<T> r) {
    const __gpu_wide<T> z = __gpu_product(r, r);
    return __gpu_ordered_sum(T(1), __GPU_PINNED(z.high * __gpu_cos_polynomial(z.high) - T(0.5f) * z.low));
}
template <class T> inline T __gpu_tan(T x) {
    const __gpu_angle<T> angle = __gpu_reduce_angle(__ir_abs(x));
    const __gpu_wide<T> rest = __gpu_ordered_sum(angle.rest.high, angle.rest.low), sine = __gpu_wide_sine(rest),
                        cosine = __gpu_wide_cosine(rest);
    const bool is_odd = angle.quadrant & 1;
    const T result = __gpu_times_sign(
        __gpu_collapse(__gpu_quotient(is_odd ? __gpu_negated(cosine) : sine, is_odd ? sine : cosine)), x);
    return __gpu_is_slight(x) ? x : result;
}
// A zero that falls on a whole number of quarter turns is positive.
template <class T> inline T __gpu_sine_of_half_turns(T size, int more_quadrants) {
    const __gpu_angle<T> angle = __gpu_reduce_half_turns(size);
    const T result = __gpu_in_quadrant(
        angle.quadrant + more_quadrants, __gpu_wide_sine(angle.rest).high, __gpu_wide_cosine(angle.rest).high);
    return __gpu_iszero(result) ? __ir_abs(result) : result;
}
template <class T> inline T __gpu_sinpi(T x) {
    const T result = __gpu_times_sign(__gpu_sine_of_half_turns(__ir_abs(x), 0), x);
    return __ir_abs(x) < T(0x1p-60f) ? x * T(3.141592653589793) : result;
}
template <class T> inline T __gpu_cospi(T x) { return __gpu_sine_of_half_turns(__ir_abs(x), 1); }

// `quarters` quarter turns and an angle.
template <class T> inline T __gpu_turned(T quarters, T high, T low) {
    const __gpu_wide<T> quarter = __GPU_HALF_PI, sum = __gpu_ordered_sum(quarters * quarter.high, high);
    return sum.high + __GPU_PINNED(sum.low + (quarters * quarter.low + low));
}
// asin(size) up to one half, and past that half of acos(size).
template <class T> inline __gpu_wide<T> __gpu_small_arcsine(T size) {
    const bool is_far = size > T(0.5f);
    const T z = is_far ? T(0.5f) - T(0.5f) * size : size * size;
    const __gpu_wide<T> root = __gpu_root(__gpu_widened(z));
    const T sine = size > 1 ? __gpu_nan<T>() : is_far ? root.high : size;
    return {sine, sine * z * __gpu_asin_polynomial(z) + (is_far ? root.low : T(0))};
}
template <class T> inline T __gpu_asin(T x) {
    const __gpu_wide<T> small = __gpu_small_arcsine(__ir_abs(x));
    return __gpu_copysign(
        __ir_abs(x) > T(0.5f) ? __gpu_turned(T(1), -2 * small.high, -2 * small.low) : __gpu_collapse(small), x);
}
template <class T> inline T __gpu_acos(T x) {
    const __gpu_wide<T> small = __gpu_small_arcsine(__ir_abs(x));
    const bool is_far = __ir_abs(x) > T(0.5f);
    const T factor = __gpu_times_sign(is_far ? T(2) : T(-1), x);
    return __gpu_turned(!is_far ? T(1) : x < 0 ? T(2) : T(0), factor * small.high, factor * small.low);
}
// The angle of a point in the upper half plane, given the lesser of its coordinates over the greater.
template <class T> inline T __gpu_arctangent(T ratio, bool is_steep, bool is_left) {
    const T z = ratio * ratio, signed_ratio = is_steep != is_left ? -ratio : ratio;
    return __gpu_turned(
        is_steep  ? T(1)
        : is_left ? T(2)
                  : T(0),
        signed_ratio, signed_ratio * z * __gpu_atan_polynomial(z));
}
template <class T> inline T __gpu_atan(T x) {
    const T size = __ir_abs(x), inverse = 1 / __gpu_at_most(size, T(0x1p60f));
    return __gpu_copysign(__gpu_arctangent(size > 1 ? inverse : size, size > 1, false), x);
}
template <class T> inline T __gpu_atan2(T y, T x) {
    const bool is_steep = __gpu_magnitude(y) > __gpu_magnitude(x);
    const T lesser = __ir_abs(is_steep ? x : y), greater = __ir_abs(is_steep ? y : x);
    // WGSL's division is good only for a divisor whose inverse is normal.
    const T scale = greater > T(0x1p100f) ? T(0.25f) : T(1),
            ratio = __GPU_PINNED(lesser * scale) / __GPU_PINNED(greater * scale);
    const T angle = __gpu_arctangent(
        greater == 0          ? T(0)
        : __gpu_isinf(lesser) ? T(1)
                              : ratio,
        is_steep, __gpu_signbit(x));
    return __gpu_isnan(greater) ? greater : __gpu_copysign(angle, y);
}
