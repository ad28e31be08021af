// The floating-point formats that are shorter than a float. Their bits are held in an unsigned.
#pragma once

// What a format makes of its largest exponent.
enum __gpu_top {
    // Infinities and NaNs, as in IEEE 754.
    __gpu_top_is_special,
    // Numbers, but for the last, which is NaN.
    __gpu_top_has_nan,
    __gpu_top_is_finite,
};

template <int Exponent, int Fraction, __gpu_top Top = __gpu_top_is_special> struct __gpu_minifloat {
    static constexpr int bias = (1 << (Exponent - 1)) - 1;
    static constexpr unsigned sign = 1u << (Exponent + Fraction), least = 1u << Fraction, nan = sign - 1;
    static constexpr unsigned largest = Top == __gpu_top_is_special ? nan - least : nan - (Top == __gpu_top_has_nan);

    static float widen(unsigned bits) {
        if constexpr (Exponent == 5) {
            return __gpu_half_to_float(bits << (10 - Fraction));
        } else if constexpr (Exponent == 8) {
            return __gpu_float(bits << (23 - Fraction));
        } else {
            const unsigned size = bits & nan;
            const float normal = __gpu_float((size << (23 - Fraction)) + ((127u - bias) << 23));
            const float subnormal = float(size) * __gpu_float((128u - bias - Fraction) << 23);
            const unsigned word = size > largest ? 0x7fffffff : __gpu_word(size < least ? subnormal : normal);
            return __gpu_float(word | (bits & sign ? 0x80000000 : 0));
        }
    }

    // With `saturates`, what is too large becomes the largest number. With `ties_away`, so do ties of `__gpu_rn`.
    static unsigned narrow(float x, __gpu_rounding mode = __gpu_rn, bool saturates = false, bool ties_away = false) {
        // Devices have an instruction for the commonest case.
        if (Exponent == 5 && Fraction == 10 && mode == __gpu_rn && !saturates && !ties_away)
            return __gpu_magnitude(x) > 0x7f800000 ? nan : __gpu_float_to_half(x);
        const unsigned size = __gpu_magnitude(x), field = size >> 23;
        const unsigned digits = field ? (size & 0x7fffff) | 0x800000 : size;
        const int exponent = int(field ? field : 1) - 127 + bias;
        const int dropped = min(23 - Fraction + max(1 - exponent, 0), 31);
        const unsigned kept = digits >> dropped, rest = digits - (kept << dropped), tie = 1u << (dropped - 1);
        const bool is_away = mode == (__gpu_signbit(x) ? __gpu_rd : __gpu_ru);
        const bool goes_up = mode == __gpu_rn ? rest > tie - (ties_away | (kept & 1)) : rest != 0 && is_away;
        const unsigned rounded = (unsigned(max(exponent, 1) - 1) << Fraction) + kept + goes_up;
        const bool stays_finite = saturates || (mode != __gpu_rn && !is_away && field != 0xff);
        const unsigned most = largest + !(stays_finite || Top == __gpu_top_is_finite);
        return size > 0x7f800000 ? nan : min(rounded, most) | (__gpu_signbit(x) ? sign : 0);
    }
};

using __gpu_e5m10 = __gpu_minifloat<5, 10>;
using __gpu_e8m7 = __gpu_minifloat<8, 7>;
using __gpu_e8m10 = __gpu_minifloat<8, 10>;
using __gpu_e5m2 = __gpu_minifloat<5, 2>;
using __gpu_e4m3 = __gpu_minifloat<4, 3, __gpu_top_has_nan>;
using __gpu_e3m2 = __gpu_minifloat<3, 2, __gpu_top_is_finite>;
using __gpu_e2m3 = __gpu_minifloat<2, 3, __gpu_top_is_finite>;
using __gpu_e2m1 = __gpu_minifloat<2, 1, __gpu_top_is_finite>;

// a * b + c rounded to odd, for operands so short that their product is exact.
inline float __gpu_odd_fma(float a, float b, float c) {
    const float product = a * b, sum = __gpu_rounded(__gpu_fma(a, b, c)), c_part = __gpu_rounded(sum - product);
    const float lost = __gpu_rounded(product - __gpu_rounded(sum - c_part)) + __gpu_rounded(c - c_part);
    const unsigned word = __gpu_word(sum), odd = (word - ((word ^ __gpu_word(lost)) >> 31)) | 1;
    return __gpu_float(__gpu_has_digits(lost) ? odd : word);
}
