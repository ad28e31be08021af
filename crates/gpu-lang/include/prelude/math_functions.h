// The C library's math with CUDA's overloads, and the fast intrinsics. A host compiler has its own
// library; our front end uses libm/.
#ifdef __GPU_LOWERED__
#include <gpu/libm/polynomials.h>
#include <gpu/libm/exact.h>
#include <gpu/libm/exponential.h>
#include <gpu/libm/logarithm.h>
#include <gpu/libm/trigonometry.h>
#include <gpu/libm/roots.h>
#include <gpu/libm/error_function.h>
#include <gpu/libm/gamma.h>
#if __GPU_ON_GPU__
#include <gpu/libm/native.h>
#endif
#define __GPU_LIBM(name, suffix) __gpu_##name
#else
#define __GPU_LIBM(name, suffix) __builtin_##name##suffix
// As on the GPU, NaN loses to a number and -0 is less than +0.
template <class T> inline T __gpu_fmin(T a, T b) {
    return a == b ? __gpu_float(__gpu_word(a) | __gpu_word(b)) : a < b || b != b ? a : b;
}
template <class T> inline T __gpu_fmax(T a, T b) {
    return a == b ? __gpu_float(__gpu_word(a) & __gpu_word(b)) : a > b || b != b ? a : b;
}
template <class T> inline int __gpu_ilogb(T x) { return x == 0 || x != x ? int(0x80000000) : __builtin_ilogb(x); }
inline float __gpu_rsqrt(float x) { return 1 / __builtin_sqrtf(x); }
inline double __gpu_rsqrt(double x) { return 1 / __builtin_sqrt(x); }
inline void __gpu_sincos(float x, float* sine, float* cosine) {
    *sine = __builtin_sinf(x), *cosine = __builtin_cosf(x);
}
inline void __gpu_sincos(double x, double* sine, double* cosine) {
    *sine = __builtin_sin(x), *cosine = __builtin_cos(x);
}
#endif

// An integer or a mix of types is computed as double.
template <class... T> using __gpu_promoted = std::enable_if_t<(std::is_arithmetic_v<T> && ...), double>;
#define __GPU_OVERLOAD_1(Result, name) \
    inline Result name(float x) { return name##f(x); } \
    template <class T, class = __gpu_promoted<T>> inline auto name(T x) { return name(double(x)); }
#define __GPU_OVERLOAD_2(name) \
    inline float name(float x, float y) { return name##f(x, y); } \
    template <class T, class U> inline __gpu_promoted<T, U> name(T x, U y) { return name(double(x), double(y)); }
#define __GPU_LIBM_USING(name, for_float) \
    inline float name##f(float x) { return for_float(x); } \
    inline double name(double x) { return __GPU_LIBM(name, )(__gpu_real(x)); } \
    __GPU_OVERLOAD_1(float, name)
#define __GPU_LIBM_1(name) __GPU_LIBM_USING(name, __GPU_LIBM(name, f))
// Fast math lets a GPU's intrinsic stand in. `powf` stays exact, since `__powf` takes no negative base.
#if __GPU_ON_GPU__ && __GPU_FAST_MATH__
#define __GPU_LIBM_OR_FAST(name) __GPU_LIBM_USING(name, __##name##f)
#define __GPU_FLOAT_SINCOS __sincosf
#else
#define __GPU_LIBM_OR_FAST __GPU_LIBM_1
#define __GPU_FLOAT_SINCOS __gpu_sincos
#endif
#define __GPU_LIBM_2(name) \
    inline float name##f(float x, float y) { return __GPU_LIBM(name, f)(x, y); } \
    inline double name(double x, double y) { return __GPU_LIBM(name, )(__gpu_real(x), __gpu_real(y)); } \
    __GPU_OVERLOAD_2(name)
// For a second parameter that is not a floating-point value.
#define __GPU_LIBM_WITH(name, ForFloat, ForDouble) \
    inline float name##f(float x, ForFloat y) { return __GPU_LIBM(name, f)(x, y); } \
    inline float name(float x, ForFloat y) { return name##f(x, y); } \
    inline double name(double x, ForDouble y) { return __GPU_LIBM(name, )(__gpu_real(x), y); }

__GPU_LIBM_1(acos)
__GPU_LIBM_1(acosh)
__GPU_LIBM_1(asin)
__GPU_LIBM_1(asinh)
__GPU_LIBM_1(atan)
__GPU_LIBM_1(atanh)
__GPU_LIBM_1(cbrt)
__GPU_LIBM_1(ceil)
__GPU_LIBM_1(cosh)
__GPU_LIBM_1(erf)
__GPU_LIBM_1(erfc)
__GPU_LIBM_1(exp2)
__GPU_LIBM_1(expm1)
__GPU_LIBM_1(fabs)
__GPU_LIBM_1(floor)
__GPU_LIBM_1(lgamma)
__GPU_LIBM_1(log1p)
__GPU_LIBM_1(logb)
__GPU_LIBM_1(nearbyint)
__GPU_LIBM_1(rint)
__GPU_LIBM_1(round)
__GPU_LIBM_1(sinh)
__GPU_LIBM_1(sqrt)
__GPU_LIBM_1(tanh)
__GPU_LIBM_1(tgamma)
__GPU_LIBM_1(trunc)
__GPU_LIBM_OR_FAST(cos)
__GPU_LIBM_OR_FAST(exp)
__GPU_LIBM_OR_FAST(log)
__GPU_LIBM_OR_FAST(log10)
__GPU_LIBM_OR_FAST(log2)
__GPU_LIBM_OR_FAST(sin)
__GPU_LIBM_OR_FAST(tan)
__GPU_LIBM_2(atan2)
__GPU_LIBM_2(copysign)
__GPU_LIBM_2(fdim)
__GPU_LIBM_2(fmod)
__GPU_LIBM_2(hypot)
__GPU_LIBM_2(nextafter)
__GPU_LIBM_2(pow)
__GPU_LIBM_2(remainder)
__GPU_LIBM_WITH(frexp, int*, int*)
__GPU_LIBM_WITH(ldexp, int, int)
__GPU_LIBM_WITH(modf, float*, double*)
__GPU_LIBM_WITH(scalbn, int, int)
__GPU_LIBM_WITH(scalbln, long, long)
inline float pow(float x, int y) { return powf(x, float(y)); }
inline float remquof(float x, float y, int* quotient) { return __GPU_LIBM(remquo, f)(x, y, quotient); }
inline float remquo(float x, float y, int* quotient) { return remquof(x, y, quotient); }
inline double remquo(double x, double y, int* quotient) {
    return __GPU_LIBM(remquo, )(__gpu_real(x), __gpu_real(y), quotient);
}
inline float fmaf(float a, float b, float c) { return __gpu_fma(a, b, c); }
inline float fma(float a, float b, float c) { return __gpu_fma(a, b, c); }
inline double fma(double a, double b, double c) { return __gpu_fma(a, b, c); }
template <class A, class B, class C> inline __gpu_promoted<A, B, C> fma(A a, B b, C c) {
    return __gpu_fma(double(a), double(b), double(c));
}
inline float nanf(const char*) { return __gpu_nan<float>(); }
inline double nan(const char*) { return __gpu_nan<__gpu_real>(); }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }
inline void sincosf(float x, float* sine, float* cosine) { __GPU_FLOAT_SINCOS(x, sine, cosine); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline void sincos(double x, double* sine, double* cosine) {
    __gpu_real s, c;
    __gpu_sincos(__gpu_real(x), &s, &c);
    *sine = s, *cosine = c;
}

// One expression of `x` defines the float and the double function.
#define __GPU_FORMULA(ForFloat, ForDouble, name, ...) \
    inline ForFloat name##f(float x) { return __VA_ARGS__; } \
    inline ForDouble name(double value) { \
        const __gpu_real x = value; \
        return __VA_ARGS__; \
    } \
    __GPU_OVERLOAD_1(ForFloat, name)
__GPU_FORMULA(float, double, rsqrt, __gpu_rsqrt(x))
__GPU_FORMULA(int, int, ilogb, __gpu_ilogb(x))
__GPU_FORMULA(long, long, lrint, __gpu_to_integer<long>(__gpu_rn, x))
__GPU_FORMULA(long, long, lround, __gpu_to_integer<long>(__gpu_rz, round(x)))
__GPU_FORMULA(long long, long long, llrint, __gpu_to_integer<long long>(__gpu_rn, x))
__GPU_FORMULA(long long, long long, llround, __gpu_to_integer<long long>(__gpu_rz, round(x)))

#define __GPU_FLOAT_ORDER(T, Computed, suffix) \
    inline T fmin##suffix(T a, T b) { return __gpu_fmin(a, b); } \
    inline T fmax##suffix(T a, T b) { return __gpu_fmax(a, b); } \
    inline T min(T a, T b) { return __gpu_fmin(a, b); } \
    inline T max(T a, T b) { return __gpu_fmax(a, b); } \
    inline bool isnan(T x) { return __gpu_isnan<Computed>(x); } \
    inline bool isinf(T x) { return __gpu_isinf<Computed>(x); } \
    inline bool isfinite(T x) { return __gpu_isfinite<Computed>(x); } \
    inline bool signbit(T x) { return __gpu_signbit<Computed>(x); } \
    inline int __isnan##suffix(T x) { return isnan(x); } \
    inline int __isinf##suffix(T x) { return isinf(x); } \
    inline int __finite##suffix(T x) { return isfinite(x); } \
    inline int __signbit##suffix(T x) { return signbit(x); }
__GPU_FLOAT_ORDER(float, float, f)
__GPU_FLOAT_ORDER(double, __gpu_real, )
__GPU_OVERLOAD_2(fmin)
__GPU_OVERLOAD_2(fmax)
inline double min(float a, double b) { return fmin(double(a), b); }
inline double min(double a, float b) { return fmin(a, double(b)); }
inline double max(float a, double b) { return fmax(double(a), b); }
inline double max(double a, float b) { return fmax(a, double(b)); }

#if !__GPU_ON_GPU__
#define __GPU_FAST(name) \
    inline float __##name##f(float x) { return name##f(x); }
__GPU_FAST(exp)
__GPU_FAST(log)
__GPU_FAST(log2)
__GPU_FAST(log10)
__GPU_FAST(sin)
__GPU_FAST(cos)
__GPU_FAST(tan)
inline float __exp10f(float x) { return powf(10, x); }
inline float __powf(float x, float y) { return exp2f(y * log2f(x)); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
#endif
inline float __tanhf(float x) { return tanhf(x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
// Not a maximum and then a minimum: NVIDIA's assembler makes those one instruction, and then drops an earlier minimum
// with a constant, although that would have replaced a NaN.
inline float __saturatef(float x) {
    const float capped = 1 < x ? 1.0f : x;
    return 0 < capped ? capped : 0.0f;
}
