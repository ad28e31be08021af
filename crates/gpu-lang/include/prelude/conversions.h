// Reinterpretation, and the conversions and arithmetic that name a rounding mode.
#include <gpu/number_formats.h>
#include <gpu/directed.h>

#define __GPU_REINTERPRET(name, To, From) \
    inline To name(From x) { return __gpu_bits<To>(x); }
__GPU_REINTERPRET(__float_as_int, int, float)
__GPU_REINTERPRET(__float_as_uint, unsigned, float)
__GPU_REINTERPRET(__int_as_float, float, int)
__GPU_REINTERPRET(__uint_as_float, float, unsigned)
__GPU_REINTERPRET(__double_as_longlong, long long, double)
__GPU_REINTERPRET(__longlong_as_double, double, long long)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
    return __gpu_bits<double>((unsigned long long)high << 32 | unsigned(low));
}

#define __GPU_EACH_ROUNDING(define, ...) \
    define(rn, __VA_ARGS__) define(rz, __VA_ARGS__) define(rd, __VA_ARGS__) define(ru, __VA_ARGS__)

// `__gpu_to_integer` saturates. NaN gives 0 from a float to 32 bits or fewer, and otherwise the top bit alone.
#ifdef __GPU_LOWERED__
#include <gpu/libm/wide.h>
#include <gpu/libm/nearest.h>
template <class Int, class Float> inline Int __gpu_to_integer(__gpu_rounding mode, Float x) {
    const Float whole = mode == __gpu_rn   ? __ir_rint(x)
                        : mode == __gpu_rd ? __ir_floor(x)
                        : mode == __gpu_ru ? __ir_ceil(x)
                                           : x;
    if (sizeof(Int) >= 4) return Int(whole);
    const int range = sizeof(Int) == 1 ? 0x100 : 0x10000, least = Int(-1) < 0 ? -range / 2 : 0;
    if (sizeof(Float) == 8 && x != x) return Int(range / 2);
    return Int(__ir_min(__ir_max(int(whole), least), least + range - 1));
}
#else
template <class Int, class Float> inline Int __gpu_to_integer(__gpu_rounding mode, Float value) {
    const double x = value, limit = double(1ull << (8 * sizeof(Int) - 1)) * (std::is_signed_v<Int> ? 1 : 2);
    const Int top = Int(1ull << (8 * sizeof(Int) - 1)), least = std::is_signed_v<Int> ? top : 0;
    const double whole = mode == __gpu_rn   ? __builtin_rint(x)
                         : mode == __gpu_rz ? __builtin_trunc(x)
                         : mode == __gpu_rd ? __builtin_floor(x)
                                            : __builtin_ceil(x);
    if (x != x) return sizeof(Int) == 8 || sizeof(Float) == 8 ? top : 0;
    return whole >= limit ? Int(~least) : whole <= double(least) ? least : Int(whole);
}
template <class T> inline T __gpu_nearest_div(T a, T b) { return a / b; }
template <class T> inline T __gpu_nearest_sqrt(T x) { return T(__builtin_sqrt(x)); }
inline float __gpu_nearest_rsqrt(float x) { return float(1 / __builtin_sqrt(x)); }
// The result is hidden, since g++ would fold a negation of it into the instruction, which turns -0 into +0.
inline float __gpu_fma(float a, float b, float c) { return __gpu_rounded(__builtin_fmaf(a, b, c)); }
inline double __gpu_fma(double a, double b, double c) { return __gpu_rounded(__builtin_fma(a, b, c)); }
#endif

template <class Float, class Int> inline Float __gpu_from_integer(__gpu_rounding mode, Int value) {
    if constexpr (2 * sizeof(Int) <= sizeof(Float)) {
        return Float(value);
    } else {
        using Word = std::conditional_t<sizeof(Int) == 8, unsigned long long, unsigned>;
        return mode == __gpu_rn ? Float(value)
                                : __gpu_pack<Float>(mode, value < 0, value < 0 ? 0 - Word(value) : Word(value), 0);
    }
}
inline float __gpu_to_float(__gpu_rounding, float x) { return x; }
inline float __gpu_to_float(__gpu_rounding mode, double x) {
    if (mode == __gpu_rn || !__gpu_has_digits(x)) return float(x);
    const __gpu_unpacked<double> parts = __gpu_unpack(x);
    return __gpu_pack<float>(mode, __gpu_signbit(x), parts.digits, parts.exponent);
}

#define __GPU_INTEGER_CONVERSION(mode, Float, Computed, name, Int) \
    inline Int __##Float##2##name##_##mode(Float x) { return __gpu_to_integer<Int>(__gpu_##mode, x); } \
    inline Float __##name##2##Float##_##mode(Int x) { return __gpu_from_integer<Computed>(__gpu_##mode, x); }
#define __GPU_CONVERSIONS(mode, ...) \
    __GPU_INTEGER_CONVERSION(mode, __VA_ARGS__, int, int) \
    __GPU_INTEGER_CONVERSION(mode, __VA_ARGS__, uint, unsigned) \
    __GPU_INTEGER_CONVERSION(mode, __VA_ARGS__, ll, long long) \
    __GPU_INTEGER_CONVERSION(mode, __VA_ARGS__, ull, unsigned long long)
#define __GPU_NARROWING(mode, ...) \
    inline float __double2float_##mode(double x) { return __gpu_to_float(__gpu_##mode, __gpu_real(x)); }
#define __GPU_FLOAT_CONVERSIONS(mode, ...) \
    __GPU_CONVERSIONS(mode, float, float) __GPU_CONVERSIONS(mode, double, __gpu_real) __GPU_NARROWING(mode)
__GPU_EACH_ROUNDING(__GPU_FLOAT_CONVERSIONS, )

// The nearest sum and product differ from `+` and `*` in never being fused.
#define __GPU_NEAREST_ARITHMETIC(T, Computed, letter, fma) \
    inline T __##letter##add_rn(T a, T b) { return __gpu_rounded(__gpu_rounded(a) + __gpu_rounded(b)); } \
    inline T __##letter##sub_rn(T a, T b) { return __##letter##add_rn(a, -b); } \
    inline T __##letter##mul_rn(T a, T b) { return __gpu_rounded(a * b); } \
    inline T __##letter##div_rn(T a, T b) { return __gpu_rounded(__gpu_nearest_div<Computed>(a, b)); } \
    inline T __##letter##rcp_rn(T x) { return __gpu_nearest_div<Computed>(1, x); } \
    inline T __##letter##sqrt_rn(T x) { return __gpu_nearest_sqrt<Computed>(x); } \
    inline T fma##_rn(T a, T b, T c) { return __gpu_fma(a, b, c); }
#define __GPU_DIRECTED_ARITHMETIC(mode, T, Computed, letter, fma) \
    inline T __##letter##add_##mode(T a, T b) { return __gpu_directed_add<Computed>(__gpu_##mode, a, b); } \
    inline T __##letter##sub_##mode(T a, T b) { return __gpu_directed_add<Computed>(__gpu_##mode, a, -b); } \
    inline T __##letter##mul_##mode(T a, T b) { return __gpu_directed_mul<Computed>(__gpu_##mode, a, b); } \
    inline T __##letter##div_##mode(T a, T b) { return __gpu_directed_div<Computed>(__gpu_##mode, a, b); } \
    inline T __##letter##rcp_##mode(T x) { return __gpu_directed_div<Computed>(__gpu_##mode, 1, x); } \
    inline T __##letter##sqrt_##mode(T x) { return __gpu_directed_sqrt<Computed>(__gpu_##mode, x); } \
    inline T fma##_##mode(T a, T b, T c) { return __gpu_directed_fma<Computed>(__gpu_##mode, a, b, c); }
#define __GPU_ARITHMETIC(...) \
    __GPU_NEAREST_ARITHMETIC(__VA_ARGS__) \
    __GPU_DIRECTED_ARITHMETIC(rz, __VA_ARGS__) \
    __GPU_DIRECTED_ARITHMETIC(rd, __VA_ARGS__) \
    __GPU_DIRECTED_ARITHMETIC(ru, __VA_ARGS__)
__GPU_ARITHMETIC(float, float, f, __fmaf)
__GPU_ARITHMETIC(double, __gpu_real, d, __fma)
#define __GPU_IEEE_FMA(mode, ...) \
    inline float __fmaf_ieee_##mode(float a, float b, float c) { return __fmaf_##mode(a, b, c); }
__GPU_EACH_ROUNDING(__GPU_IEEE_FMA, )
inline float __frsqrt_rn(float x) { return __gpu_nearest_rsqrt(x); }
