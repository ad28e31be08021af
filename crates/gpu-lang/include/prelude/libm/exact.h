// The functions whose results are exact.
template <class T> inline T __gpu_fabs(T x) { return __ir_abs(x); }
template <class T> inline T __gpu_sqrt(T x) { return __ir_sqrt(x); }
template <class T> inline T __gpu_floor(T x) { return __ir_floor(x); }
template <class T> inline T __gpu_ceil(T x) { return __ir_ceil(x); }
template <class T> inline T __gpu_trunc(T x) { return __ir_trunc(x); }
template <class T> inline T __gpu_rint(T x) { return __ir_rint(x); }
template <class T> inline T __gpu_nearbyint(T x) { return __ir_rint(x); }
template <class T> inline T __gpu_fmin(T a, T b) { return __ir_min(a, b); }
template <class T> inline T __gpu_fmax(T a, T b) { return __ir_max(a, b); }
// A whole half would carry the greatest number below one half up to one.
template <class T> inline T __gpu_round(T x) {
    return __ir_trunc(__ir_rounded(x) + __gpu_copysign(__GPU_BY_TYPE(0x1.fffffep-2f, 0x1.fffffffffffffp-2), x));
}
template <class T> inline T __gpu_fdim(T x, T y) { return x <= y && !__gpu_isnan(x) && !__gpu_isnan(y) ? T(0) : x - y; }
template <class T, class Whole> inline T __gpu_modf(T x, Whole* whole) {
    *whole = __ir_trunc(x);
    return __gpu_copysign(__gpu_isinf(x) ? T(0) : x - __ir_trunc(x), x);
}

template <class T> inline int __gpu_ilogb(T x) {
    const int exponent = __gpu_unpack(x).exponent + __gpu_format<T>::fraction;
    return __gpu_has_digits(x) ? exponent : __gpu_isinf(x) ? 0x7fffffff : -0x7fffffff - 1;
}
template <class T> inline T __gpu_logb(T x) {
    return __gpu_has_digits(x) ? T(__gpu_ilogb(x)) : __gpu_iszero(x) ? -__gpu_infinity<T>() : __ir_abs(x);
}
template <class T> inline T __gpu_frexp(T x, int* exponent) {
    using F = __gpu_format<T>;
    const __gpu_unpacked<T> parts = __gpu_unpack(x);
    *exponent = __gpu_has_digits(x) ? parts.exponent + F::fraction + 1 : 0;
    return __gpu_has_digits(x) ? __gpu_copysign(__gpu_float(parts.digits + F::one - 2 * F::least), x) : x;
}
template <class T> inline T __gpu_ldexp(T x, int power) {
    using F = __gpu_format<T>;
    const unsigned field = unsigned(__gpu_magnitude(x) >> F::fraction), normal_fields = 2 * F::bias;
    if (field - 1 < normal_fields && field + power - 1 < normal_fields)
        return __gpu_float(__gpu_word(x) + (typename F::Word(power) << F::fraction));
    const __gpu_unpacked<T> parts = __gpu_unpack(x);
    return __gpu_has_digits(x)
               ? __gpu_pack<T>(
                     __gpu_rn, __gpu_signbit(x), parts.digits, parts.exponent + __ir_min(__ir_max(power, -4096), 4096))
               : x;
}
template <class T> inline T __gpu_scalbn(T x, int power) { return __gpu_ldexp(x, power); }
template <class T> inline T __gpu_scalbln(T x, long power) {
    return __gpu_ldexp(x, int(__ir_min(__ir_max(power, -4096l), 4096l)));
}
template <class T> inline T __gpu_nextafter(T x, T y) {
    const auto from = __gpu_magnitude(x), to = __gpu_magnitude(y);
    const T stepped =
        __gpu_float(from > to || __gpu_signbit(x) != __gpu_signbit(y) ? __gpu_word(x) - 1 : __gpu_word(x) + 1);
    const T next = from == 0 ? __gpu_copysign(__gpu_float(from + 1), y) : stepped;
    return __gpu_isnan(x) ? x : __gpu_isnan(y) || __gpu_word(x) == __gpu_word(y) || (from | to) == 0 ? y : next;
}

// What is left of x by a quotient that is truncated or the nearest. Gives that quotient's low bits too.
template <class T> inline T __gpu_leftover(T x, T y, bool is_nearest, int* quotient) {
    using Signed = typename __gpu_format<T>::Signed;
    *quotient = 0;
    if (!__gpu_isfinite(x) || __gpu_isnan(y) || __gpu_iszero(y)) return __gpu_nan<T>();
    // Counting in halves of y's last digit lets an x just under y round up.
    const __gpu_unpacked<T> dividend = __gpu_unpack(x), divisor = __gpu_unpack(y);
    const int shift = dividend.exponent - divisor.exponent + 1;
    if (shift < 0 || __gpu_isinf(y) || __gpu_iszero(x)) return x;
    const __gpu_division<T> result = __gpu_long_divide<T>(dividend.digits, shift, 2 * divisor.digits);
    const bool goes_up = is_nearest && result.remainder + (result.quotient & 1) > divisor.digits;
    const int count = int(result.quotient + goes_up) & 7;
    *quotient = __gpu_signbit(x) != __gpu_signbit(y) ? -count : count;
    return __gpu_times_sign(
        __gpu_ldexp(T(Signed(result.remainder - (goes_up ? 2 * divisor.digits : 0))), divisor.exponent - 1), x);
}
template <class T> inline T __gpu_remquo(T x, T y, int* quotient) { return __gpu_leftover(x, y, true, quotient); }
template <class T> inline T __gpu_remainder(T x, T y) {
    int quotient;
    return __gpu_leftover(x, y, true, &quotient);
}
template <class T> inline T __gpu_fmod(T x, T y) {
    int quotient;
    return __gpu_leftover(x, y, false, &quotient);
}
