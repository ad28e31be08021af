// Reinterpretation, and the conversions and arithmetic that name a rounding mode.
#define __GPU_REINTERPRET(name, To, From) inline To name(From x) { return __gpu_bits<To>(x); }
__GPU_REINTERPRET(__float_as_int, int, float)
__GPU_REINTERPRET(__float_as_uint, unsigned, float)
__GPU_REINTERPRET(__int_as_float, float, int)
__GPU_REINTERPRET(__uint_as_float, float, unsigned)
__GPU_REINTERPRET(__double_as_longlong, long long, double)
__GPU_REINTERPRET(__longlong_as_double, double, long long)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __gpu_bits<double>((unsigned long long)high << 32 | unsigned(low)); }

enum __gpu_rounding { __gpu_rn, __gpu_rz, __gpu_rd, __gpu_ru };
#define __GPU_EACH_ROUNDING(define, ...) \
    define(rn, __VA_ARGS__) define(rz, __VA_ARGS__) define(rd, __VA_ARGS__) define(ru, __VA_ARGS__)

// What to add to the bits of the nearest value to round it in `mode`, given where the exact one lies.
inline int __gpu_correction(__gpu_rounding mode, bool is_negative, bool exact_is_above, bool exact_is_below) {
    const bool goes_up = exact_is_above && (mode == __gpu_ru || (mode == __gpu_rz && is_negative));
    const bool goes_down = exact_is_below && (mode == __gpu_rd || (mode == __gpu_rz && !is_negative));
    return (goes_up - goes_down) * (is_negative ? -1 : 1);
}
// Only the sign of `excess`, the exact value less the nearest, counts. NaN counts as none.
template <class T, class Excess> inline T __gpu_directed(__gpu_rounding mode, T nearest, Excess excess) {
    using Bits = std::conditional_t<sizeof(T) == 4, int, long long>;
    const Bits bits = __gpu_bits<Bits>(nearest);
    return __gpu_bits<T>(Bits(bits + __gpu_correction(mode, bits < 0, excess > 0, excess < 0)));
}

// Saturates. NaN gives 0 from a float to 32 bits or fewer, and otherwise the top bit alone.
template <class Int, class Float> inline Int __gpu_to_integer(__gpu_rounding mode, Float value) {
    const double x = value, limit = double(1ull << (8 * sizeof(Int) - 1)) * (std::is_signed_v<Int> ? 1 : 2);
    const Int top = Int(1ull << (8 * sizeof(Int) - 1)), least = std::is_signed_v<Int> ? top : 0;
    const double whole = mode == __gpu_rn ? __builtin_rint(x) : mode == __gpu_rz ? __builtin_trunc(x)
                       : mode == __gpu_rd ? __builtin_floor(x) : __builtin_ceil(x);
    if (x != x) return sizeof(Int) == 8 || sizeof(Float) == 8 ? top : 0;
    return whole >= limit ? Int(~least) : whole <= double(least) ? least : Int(whole);
}
template <class Float, class Int> inline Float __gpu_from_integer(__gpu_rounding mode, Int value) {
    const Float nearest = Float(value);
    return mode == __gpu_rn ? nearest : __gpu_directed(mode, nearest, __int128(value) - __int128(nearest));
}
#define __GPU_INTEGER_CONVERSION(mode, Float, name, Int)                                                \
    inline Int __##Float##2##name##_##mode(Float x) { return __gpu_to_integer<Int>(__gpu_##mode, x); }  \
    inline Float __##name##2##Float##_##mode(Int x) { return __gpu_from_integer<Float>(__gpu_##mode, x); }
#define __GPU_INTEGER_CONVERSIONS(mode, Float)                                                               \
    __GPU_INTEGER_CONVERSION(mode, Float, int, int) __GPU_INTEGER_CONVERSION(mode, Float, uint, unsigned)    \
    __GPU_INTEGER_CONVERSION(mode, Float, ll, long long) __GPU_INTEGER_CONVERSION(mode, Float, ull, unsigned long long)
__GPU_EACH_ROUNDING(__GPU_INTEGER_CONVERSIONS, float)
__GPU_EACH_ROUNDING(__GPU_INTEGER_CONVERSIONS, double)

// What rounding lost from `sum`, which is a + b.
inline double __gpu_sum_error(double a, double b, double sum) {
    const double b_part = sum - a;
    return (a - (sum - b_part)) + (b - b_part);
}
// A finite result that overflowed lies on the near side of its infinity.
inline double __gpu_excess(double nearest, bool operands_finite, double excess) {
    return __builtin_isinf(nearest) && operands_finite ? -nearest : excess;
}
// a + b rounded once to T. An exact zero from unlike signs is negative only when rounding down.
template <class T> inline T __gpu_add(__gpu_rounding mode, double a, double b) {
    const double sum = a + b, lost = __gpu_sum_error(a, b, sum);
    if (sum == 0) return T(mode == __gpu_rd ? -__gpu_rounded(-a - b) : sum);
    const double excess = (sum - T(sum)) + lost;
    return __gpu_directed(mode, T(sum), __gpu_excess(T(sum), __builtin_isfinite(a) && __builtin_isfinite(b), excess));
}
// The sign of a * b - c, where c is the product rounded. Scaling keeps a tiny remainder from vanishing.
inline double __gpu_product_excess(double a, double b, double c) {
    if (a == 0 || b == 0) return a * b - c;
    int a_exponent, b_exponent;
    const double a_part = __builtin_frexp(a, &a_exponent), b_part = __builtin_frexp(b, &b_exponent);
    return __builtin_fma(a_part, b_part, -__builtin_ldexp(c, -a_exponent - b_exponent));
}
template <class T> inline T __gpu_multiply(__gpu_rounding mode, T a, T b) {
    const T product = __gpu_rounded(a * b);
    return mode == __gpu_rn ? product : __gpu_directed(mode, product, __gpu_product_excess(a, b, product));
}
template <class T> inline T __gpu_divide(__gpu_rounding mode, T a, T b) {
    const T quotient = a / b;
    if (mode == __gpu_rn) return quotient;
    const double excess = __gpu_product_excess(quotient, b, a) * (b < 0 ? 1 : -1);
    return __gpu_directed(mode, quotient, __gpu_excess(quotient, __builtin_isfinite(a) && b != 0, excess));
}
template <class T> inline T __gpu_root(__gpu_rounding mode, T x) {
    const T root = T(__builtin_sqrt(x));
    return mode == __gpu_rn ? root : __gpu_directed(mode, root, -__gpu_product_excess(root, root, x));
}

#define __GPU_ROUNDED_ARITHMETIC(mode, T, letter)                                                          \
    inline T __##letter##add_##mode(T a, T b) {                                                            \
        a = __gpu_rounded(a), b = __gpu_rounded(b);                                                        \
        return __gpu_##mode == __gpu_rn ? a + b : __gpu_add<T>(__gpu_##mode, a, b);                        \
    }                                                                                                      \
    inline T __##letter##sub_##mode(T a, T b) { return __##letter##add_##mode(a, -b); }                    \
    inline T __##letter##mul_##mode(T a, T b) { return __gpu_multiply(__gpu_##mode, a, b); }               \
    inline T __##letter##div_##mode(T a, T b) { return __gpu_divide(__gpu_##mode, a, b); }                 \
    inline T __##letter##rcp_##mode(T x) { return __gpu_divide(__gpu_##mode, T(1), x); }                   \
    inline T __##letter##sqrt_##mode(T x) { return __gpu_root(__gpu_##mode, x); }
__GPU_EACH_ROUNDING(__GPU_ROUNDED_ARITHMETIC, float, f)
__GPU_EACH_ROUNDING(__GPU_ROUNDED_ARITHMETIC, double, d)

// The product of two floats is exact in a double.
#define __GPU_ROUNDED_TO_FLOAT(mode, ...)                                                                           \
    inline float __double2float_##mode(double x) { return __gpu_directed(__gpu_##mode, float(x), x - float(x)); }   \
    inline float __fmaf_##mode(float a, float b, float c) {                                                         \
        return __gpu_##mode == __gpu_rn ? __builtin_fmaf(a, b, c) : __gpu_add<float>(__gpu_##mode, double(a) * b, c); \
    }                                                                                                               \
    inline float __fmaf_ieee_##mode(float a, float b, float c) { return __fmaf_##mode(a, b, c); }
__GPU_EACH_ROUNDING(__GPU_ROUNDED_TO_FLOAT, )
inline double __fma_rn(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float __frsqrt_rn(float x) { return float(1 / __builtin_sqrt(x)); }

// Rounds to a float whose last bit is set if anything was lost, so that rounding it again to a
// shorter format gives what rounding the exact value, `x` and a little `more`, would have.
inline float __gpu_round_to_odd(double x, double more = 0) {
    const float nearest = float(x);
    const double excess = __gpu_excess(nearest, __builtin_isfinite(x), (x - nearest) + more);
    return __gpu_bits<float>(__gpu_bits<unsigned>(__gpu_directed(__gpu_rz, nearest, excess)) | (excess > 0 || excess < 0));
}
