// Floats taken apart and put together in integer arithmetic, which no device flushes or rearranges.

// Where doubles are computed as floats, the double functions are the float ones.
#if defined(__GPU_LOWERED__) && !__GPU_HAS_DOUBLE__
typedef float __gpu_real;
#else
typedef double __gpu_real;
#endif
// A constant in a template over T.
#define __GPU_BY_TYPE(for_float, for_double) (sizeof(T) == 4 ? T(for_float) : T(for_double))

// `least` is the word of the least normal number, and so also a significand's hidden bit.
template <class T> struct __gpu_format;
template <> struct __gpu_format<float> {
    using Word = unsigned;
    using Signed = int;
    static constexpr int width = 32, fraction = 23, bias = 127;
    static constexpr Word least = 0x00800000, one = 0x3f800000, infinity = 0x7f800000, sign = 0x80000000;
};
template <> struct __gpu_format<double> {
    using Word = unsigned long long;
    using Signed = long long;
    static constexpr int width = 64, fraction = 52, bias = 1023;
    static constexpr Word least = 1ull << 52, one = 0x3ffull << 52, infinity = 0x7ffull << 52, sign = 1ull << 63;
};
inline unsigned __gpu_word(float x) { return __gpu_bits<unsigned>(x); }
inline unsigned long long __gpu_word(double x) { return __gpu_bits<unsigned long long>(x); }
inline float __gpu_float(unsigned word) { return __gpu_bits<float>(word); }
inline double __gpu_float(unsigned long long word) { return __gpu_bits<double>(word); }

#ifdef __GPU_LOWERED__
inline int __gpu_leading_zeros(unsigned x) { return __ir_leading_zeros(x); }
inline int __gpu_leading_zeros(unsigned long long x) {
    const unsigned high = x >> 32;
    return __ir_leading_zeros(high ? high : unsigned(x)) + (high ? 0 : 32);
}
inline unsigned __gpu_mul_high(unsigned a, unsigned b) { return __ir_mul_high(a, b); }
inline unsigned long long __gpu_mul_high(unsigned long long a, unsigned long long b) {
    const unsigned long long a_low = unsigned(a), a_high = a >> 32, b_low = unsigned(b), b_high = b >> 32;
    const unsigned long long first = a_high * b_low + __ir_mul_high(unsigned(a), unsigned(b));
    return a_high * b_high + (first >> 32) + ((a_low * b_high + unsigned(first)) >> 32);
}
#else
inline int __gpu_leading_zeros(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __gpu_leading_zeros(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __gpu_mul_high(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __gpu_mul_high(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
#endif

// Hides a value from a shader compiler, which would rearrange sums, and would see through a test of
// a float's bits and then assume that it is finite or that zeros have no sign. A host compiler does neither.
#if __GPU_ON_GPU__
#define __GPU_PINNED __ir_rounded
#else
#define __GPU_PINNED
#endif

template <class T> inline typename __gpu_format<T>::Word __gpu_magnitude(T x) {
    return __gpu_word(__GPU_PINNED(x)) & ~__gpu_format<T>::sign;
}
template <class T> inline bool __gpu_signbit(T x) {
    return typename __gpu_format<T>::Signed(__gpu_word(__GPU_PINNED(x))) < 0;
}
template <class T> inline bool __gpu_iszero(T x) { return __gpu_magnitude(x) == 0; }
template <class T> inline bool __gpu_isinf(T x) { return __gpu_magnitude(x) == __gpu_format<T>::infinity; }
template <class T> inline bool __gpu_isfinite(T x) { return __gpu_magnitude(x) < __gpu_format<T>::infinity; }
// Whether it is finite and not zero.
template <class T> inline bool __gpu_has_digits(T x) { return __gpu_magnitude(x) - 1 < __gpu_format<T>::infinity - 1; }
#if __GPU_ON_GPU__
// A shader compiler may take `x != x` to be false.
template <class T> inline bool __gpu_isnan(T x) { return __gpu_magnitude(x) > __gpu_format<T>::infinity; }
#else
template <class T> inline bool __gpu_isnan(T x) { return x != x; }
#endif
template <class T> inline T __gpu_copysign(T x, T y) {
    return __gpu_float(__gpu_magnitude(x) | (__gpu_word(y) & __gpu_format<T>::sign));
}
// x, negated if y's sign is set.
template <class T> inline T __gpu_times_sign(T x, T y) {
    return __gpu_float(__gpu_word(x) ^ (__gpu_word(y) & __gpu_format<T>::sign));
}
template <class T> inline T __gpu_infinity() { return __gpu_float(__gpu_format<T>::infinity); }
template <class T> inline T __gpu_nan() { return __gpu_float(__gpu_format<T>::infinity | __gpu_format<T>::least >> 1); }

// A subnormal's magnitude times 2^(bias - 1), with no arithmetic on a subnormal.
template <class T> inline T __gpu_lift_subnormal(T x) {
    return __gpu_float((__gpu_word(x) & (__gpu_format<T>::least - 1)) | __gpu_format<T>::one) - 1;
}

// The magnitude `digits * 2^exponent`, whose first digit is in the hidden bit's place.
template <class T> struct __gpu_unpacked {
    typename __gpu_format<T>::Word digits;
    int exponent;
};
template <class T> inline __gpu_unpacked<T> __gpu_unpack(T x) {
    using F = __gpu_format<T>;
    const typename F::Word size = __gpu_magnitude(x), lifted = __gpu_word(__gpu_lift_subnormal(x)),
                           word = size < F::least ? lifted : size;
    return {
        (word & (F::least - 1)) | F::least,
        int(word >> F::fraction) - F::bias - F::fraction - (size < F::least ? F::bias - 1 : 0)};
}

// `__gpu_odd` sets the last bit if anything was lost, so that rounding again to a shorter format
// gives what rounding once would have.
enum __gpu_rounding { __gpu_rn, __gpu_rz, __gpu_rd, __gpu_ru, __gpu_odd };

// Rounds `digits * 2^exponent` to a T. Word is at least as wide as T.
template <class T, class Word> inline T __gpu_pack(__gpu_rounding mode, bool is_negative, Word digits, int exponent) {
    using F = __gpu_format<T>;
    const int width = 8 * sizeof(Word), zeros = __gpu_leading_zeros(digits | 1),
              field = exponent + width - 1 - zeros + F::bias;
    const int dropped = width - 1 - F::fraction + (field < 1 ? 1 - field : 0);
    const Word top = digits << zeros, kept = dropped < width ? top >> dropped : 0;
    const Word rest = dropped <= width ? top << (width - dropped) : 1, half = Word(1) << (width - 1);
    const bool is_away = mode == (is_negative ? __gpu_rd : __gpu_ru);
    const bool goes_up =
        mode == __gpu_rn ? rest > half - (kept & 1) : rest != 0 && (is_away || (mode == __gpu_odd && !(kept & 1)));
    const typename F::Word before = field < 1 ? 0 : field > 2 * F::bias ? 2 * F::bias : field - 1;
    const typename F::Word size = (before << F::fraction) + kept + goes_up,
                           most = F::infinity - (mode != __gpu_rn && !is_away);
    return __gpu_float((digits == 0 ? 0 : size < most ? size : most) | (is_negative ? F::sign : 0));
}
