// Correctly rounded arithmetic in any mode, done in integers.

// What stands in for an operand when another is zero, infinite or NaN.
template <class T> inline T __gpu_unit(T x) { return __gpu_has_digits(x) ? __gpu_copysign(T(1), x) : x; }

template <class Word> struct __gpu_two_words {
    Word high, low;
    __gpu_two_words negated_if(bool is_negated) const {
        return {is_negated ? ~high + (low == 0) : high, is_negated ? 0 - low : low};
    }
    // The last bit is set if any bit that falls off was.
    __gpu_two_words shifted_right(int count) const {
        const int width = 8 * sizeof(Word), by = count < 2 * width ? count & (width - 1) : width - 1;
        const Word upper = count < width ? high : 0, lower = count < width ? low : high | (low != 0);
        return {upper >> by, upper << 1 << (width - 1 - by) | lower >> by | (lower << 1 << (width - 1 - by) != 0)};
    }
};

template <class T> inline T __gpu_directed_fma(__gpu_rounding mode, T a, T b, T c) {
    using F = __gpu_format<T>;
    using Word = typename F::Word;
    const bool is_negative = __gpu_signbit(a) != __gpu_signbit(b), subtracts = is_negative != __gpu_signbit(c);
    // An exact zero from unlike signs is negative only when rounding down. A driver folds a choice between 0 and -0.
    const Word product_sign = __gpu_word(__GPU_PINNED(a)) ^ __gpu_word(__GPU_PINNED(b)),
               addend_sign = __gpu_word(__GPU_PINNED(c));
    const T zero = __gpu_float((mode == __gpu_rd ? product_sign | addend_sign : product_sign & addend_sign) & F::sign);
    if (!__gpu_isfinite(a) || !__gpu_isfinite(b)) {
        const bool is_nan = __gpu_isnan(a) || __gpu_isnan(b) || __gpu_isnan(c) || __gpu_iszero(a) || __gpu_iszero(b);
        return is_nan || (__gpu_isinf(c) && subtracts) ? __gpu_nan<T>()
                                                       : __gpu_float(F::infinity | (is_negative ? F::sign : 0));
    }
    if (!__gpu_isfinite(c) || __gpu_iszero(a) || __gpu_iszero(b)) return __gpu_iszero(c) ? zero : c;

    // Both terms are put two bits below the top of two words, which leaves room for a carry and a sign.
    const int room = F::width - F::fraction - 2;
    const __gpu_unpacked<T> x = __gpu_unpack(a), y = __gpu_unpack(b), z = __gpu_unpack(c);
    const int product_exponent = x.exponent + y.exponent - 2 * room;
    const int addend_exponent = __gpu_iszero(c) ? product_exponent : z.exponent - F::width - room + 1;
    const int exponent = product_exponent > addend_exponent ? product_exponent : addend_exponent;
    const __gpu_two_words<Word> product = {
        __gpu_mul_high(x.digits << room, y.digits << room), x.digits * y.digits << 2 * room};
    const __gpu_two_words<Word> addend = {__gpu_iszero(c) ? 0 : z.digits << (room - 1), 0};
    const __gpu_two_words<Word> left = product.shifted_right(exponent - product_exponent);
    const __gpu_two_words<Word> right = addend.shifted_right(exponent - addend_exponent).negated_if(subtracts);
    const __gpu_two_words<Word> sum = {
        left.high + right.high + (left.low + right.low < left.low), left.low + right.low};
    const bool is_flipped = sum.high >= F::sign;
    const __gpu_two_words<Word> size = sum.negated_if(is_flipped);
    const int excess = F::width - __gpu_leading_zeros(size.high);
    const Word digits = size.shifted_right(excess).low;
    return digits == 0 ? zero : __gpu_pack<T>(mode, is_negative != is_flipped, digits, exponent + excess);
}
template <class T> inline T __gpu_directed_add(__gpu_rounding mode, T a, T b) {
    return __gpu_directed_fma(mode, a, T(1), b);
}
// A zero of the product's sign changes nothing in any mode.
template <class T> inline T __gpu_directed_mul(__gpu_rounding mode, T a, T b) {
    return __gpu_directed_fma(mode, a, b, __gpu_float((__gpu_word(a) ^ __gpu_word(b)) & __gpu_format<T>::sign));
}

template <class T> struct __gpu_division {
    typename __gpu_format<T>::Word quotient, remainder;
};
// Divides `digits * 2^shift`, keeping the quotient's low bits. A rough float division guesses many
// bits at a time, and the remainder is small enough to be exact in wrapping arithmetic.
template <class T>
inline __gpu_division<T> __gpu_long_divide(
    typename __gpu_format<T>::Word digits, int shift, typename __gpu_format<T>::Word divisor) {
    using F = __gpu_format<T>;
    using Signed = typename F::Signed;
    typename F::Word quotient = 0;
    do {
        const int step = shift < F::fraction - 4 ? shift : F::fraction - 4;
        const T scale = __gpu_float(typename F::Word(F::bias + step) << F::fraction);
        const Signed guess = Signed(T(Signed(digits)) * scale / T(Signed(divisor)) + T(0.5f));
        const Signed left = (digits << step) - guess * divisor;
        digits = left + (left < 0 ? divisor : 0);
        quotient = (quotient << step) + guess - (left < 0);
        shift -= step;
    } while (shift > 0);
    return {quotient, digits};
}
template <class T> inline T __gpu_directed_div(__gpu_rounding mode, T a, T b) {
    if (!__gpu_has_digits(a) || !__gpu_has_digits(b)) return __gpu_unit(a) / __gpu_unit(b);
    const int shift = __gpu_format<T>::fraction + 4;
    const __gpu_unpacked<T> x = __gpu_unpack(a), y = __gpu_unpack(b);
    const __gpu_division<T> result = __gpu_long_divide<T>(x.digits, shift, y.digits);
    return __gpu_pack<T>(
        mode, __gpu_signbit(a) != __gpu_signbit(b), result.quotient | (result.remainder != 0),
        x.exponent - y.exponent - shift);
}

template <class T> inline T __gpu_directed_sqrt(__gpu_rounding mode, T x) {
    using F = __gpu_format<T>;
    if (__gpu_signbit(x) || !__gpu_has_digits(x)) return __gpu_signbit(x) && !__gpu_iszero(x) ? __gpu_nan<T>() : x;
    const __gpu_unpacked<T> parts = __gpu_unpack(x);
    const int steps = F::fraction + 4, power = parts.exponent + F::fraction;
    typename F::Word pending = parts.digits << (F::width - F::fraction - 2 + (power & 1)), left = 0, root = 0;
    for (int step = 0; step < steps; step++) {
        left = left << 2 | pending >> (F::width - 2);
        pending <<= 2;
        const bool fits = left > 4 * root;
        left -= fits ? 4 * root + 1 : 0;
        root = 2 * root + fits;
    }
    return __gpu_pack<T>(mode, false, root | (left != 0), (power >> 1) - steps + 1);
}
