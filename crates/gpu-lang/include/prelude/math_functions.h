// The C library's math with CUDA's overloads, and the fast intrinsics, which here are as exact.

// An integer or a mix of types is computed as double.
template <class... T> using __gpu_promoted = std::enable_if_t<(std::is_arithmetic_v<T> && ...), double>;
#define __GPU_OVERLOAD_1(name)                              \
    inline auto name(float x) { return name##f(x); }        \
    template <class T, class = __gpu_promoted<T>> inline auto name(T x) { return name(double(x)); }
#define __GPU_OVERLOAD_2(name)                                    \
    inline float name(float x, float y) { return name##f(x, y); } \
    template <class T, class U> inline __gpu_promoted<T, U> name(T x, U y) { return name(double(x), double(y)); }
#define __GPU_LIBM_1(name)                                          \
    inline auto name##f(float x) { return __builtin_##name##f(x); } \
    inline auto name(double x) { return __builtin_##name(x); }      \
    __GPU_OVERLOAD_1(name)
#define __GPU_LIBM_2(name)                                                       \
    inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
    inline double name(double x, double y) { return __builtin_##name(x, y); }    \
    __GPU_OVERLOAD_2(name)
// For a second parameter that is not a floating-point value.
#define __GPU_LIBM_WITH(name, ForFloat, ForDouble)                                  \
    inline float name##f(float x, ForFloat y) { return __builtin_##name##f(x, y); } \
    inline float name(float x, ForFloat y) { return name##f(x, y); }                \
    inline double name(double x, ForDouble y) { return __builtin_##name(x, y); }

__GPU_LIBM_1(acos) __GPU_LIBM_1(acosh) __GPU_LIBM_1(asin) __GPU_LIBM_1(asinh) __GPU_LIBM_1(atan) __GPU_LIBM_1(atanh)
__GPU_LIBM_1(cbrt) __GPU_LIBM_1(ceil) __GPU_LIBM_1(cos) __GPU_LIBM_1(cosh) __GPU_LIBM_1(erf) __GPU_LIBM_1(erfc)
__GPU_LIBM_1(exp) __GPU_LIBM_1(exp2) __GPU_LIBM_1(expm1) __GPU_LIBM_1(fabs) __GPU_LIBM_1(floor) __GPU_LIBM_1(lgamma)
__GPU_LIBM_1(log) __GPU_LIBM_1(log10) __GPU_LIBM_1(log1p) __GPU_LIBM_1(log2) __GPU_LIBM_1(logb) __GPU_LIBM_1(rint)
__GPU_LIBM_1(round) __GPU_LIBM_1(sin) __GPU_LIBM_1(sinh) __GPU_LIBM_1(sqrt) __GPU_LIBM_1(tan) __GPU_LIBM_1(tanh)
__GPU_LIBM_1(tgamma) __GPU_LIBM_1(trunc) __GPU_LIBM_1(nearbyint)
__GPU_LIBM_2(atan2) __GPU_LIBM_2(copysign) __GPU_LIBM_2(fdim) __GPU_LIBM_2(fmod) __GPU_LIBM_2(hypot)
__GPU_LIBM_2(nextafter) __GPU_LIBM_2(pow) __GPU_LIBM_2(remainder)
__GPU_LIBM_WITH(frexp, int*, int*) __GPU_LIBM_WITH(ldexp, int, int) __GPU_LIBM_WITH(modf, float*, double*)
__GPU_LIBM_WITH(scalbn, int, int) __GPU_LIBM_WITH(scalbln, long, long)
inline float pow(float x, int y) { return powf(x, float(y)); }
inline float remquof(float x, float y, int* quotient) { return __builtin_remquof(x, y, quotient); }
inline float remquo(float x, float y, int* quotient) { return remquof(x, y, quotient); }
inline double remquo(double x, double y, int* quotient) { return __builtin_remquo(x, y, quotient); }
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
template <class A, class B, class C> inline __gpu_promoted<A, B, C> fma(A a, B b, C c) { return __builtin_fma(a, b, c); }
inline float nanf(const char*) { return __builtin_nanf(""); }
inline double nan(const char*) { return __builtin_nan(""); }
inline float abs(float x) { return __builtin_fabsf(x); }
inline double abs(double x) { return __builtin_fabs(x); }

// One expression of `x` defines the float and the double function.
#define __GPU_FORMULA(name, ...)                                \
    inline auto name##f(float x) { return __VA_ARGS__; }        \
    inline auto name(double x) { return __VA_ARGS__; }          \
    __GPU_OVERLOAD_1(name)
__GPU_FORMULA(rsqrt, 1 / sqrt(x))
__GPU_FORMULA(lrint, __gpu_to_integer<long>(__gpu_rn, x))
__GPU_FORMULA(llrint, __gpu_to_integer<long long>(__gpu_rn, x))
__GPU_FORMULA(lround, __gpu_to_integer<long>(__gpu_rz, round(x)))
__GPU_FORMULA(llround, __gpu_to_integer<long long>(__gpu_rz, round(x)))
__GPU_FORMULA(ilogb, x == 0 || x != x ? int(0x80000000) : __builtin_ilogb(x))

// As on the GPU, NaN loses to a number and -0 is less than +0.
#define __GPU_FLOAT_ORDER(T, Bits, suffix)                                                                       \
    inline T fmin##suffix(T a, T b) {                                                                            \
        return a == b ? __gpu_bits<T>(__gpu_bits<Bits>(a) | __gpu_bits<Bits>(b)) : a < b || b != b ? a : b;      \
    }                                                                                                            \
    inline T fmax##suffix(T a, T b) {                                                                            \
        return a == b ? __gpu_bits<T>(__gpu_bits<Bits>(a) & __gpu_bits<Bits>(b)) : a > b || b != b ? a : b;      \
    }                                                                                                            \
    inline T min(T a, T b) { return fmin##suffix(a, b); }                                                        \
    inline T max(T a, T b) { return fmax##suffix(a, b); }                                                        \
    inline bool isnan(T x) { return x != x; }                                                                    \
    inline bool isinf(T x) { return __builtin_isinf(x); }                                                        \
    inline bool isfinite(T x) { return __builtin_isfinite(x); }                                                  \
    inline bool signbit(T x) { return __builtin_signbit(x); }                                                    \
    inline int __isnan##suffix(T x) { return isnan(x); }                                                         \
    inline int __isinf##suffix(T x) { return isinf(x); }                                                         \
    inline int __finite##suffix(T x) { return isfinite(x); }                                                     \
    inline int __signbit##suffix(T x) { return signbit(x); }                                                     \
    inline void sincos##suffix(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }
__GPU_FLOAT_ORDER(float, unsigned, f)
__GPU_FLOAT_ORDER(double, unsigned long long, )
__GPU_OVERLOAD_2(fmin)
__GPU_OVERLOAD_2(fmax)
inline double min(float a, double b) { return fmin(double(a), b); }
inline double min(double a, float b) { return fmin(a, double(b)); }
inline double max(float a, double b) { return fmax(double(a), b); }
inline double max(double a, float b) { return fmax(a, double(b)); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }

#define __GPU_FAST(name) inline float __##name##f(float x) { return name##f(x); }
__GPU_FAST(exp) __GPU_FAST(log) __GPU_FAST(log2) __GPU_FAST(log10) __GPU_FAST(sin) __GPU_FAST(cos) __GPU_FAST(tan) __GPU_FAST(tanh)
inline float __exp10f(float x) { return powf(10, x); }
inline float __powf(float x, float y) { return exp2f(y * log2f(x)); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
