// The functions that CUDA adds to the host's mathematics.
#pragma once
#include <math.h>

#define __GPU_CC_EXTREMES(Result, A, B, prefix) \
    inline Result prefix##min(A a, B b) { return (Result)b < (Result)a ? (Result)b : (Result)a; } \
    inline Result prefix##max(A a, B b) { return (Result)a < (Result)b ? (Result)b : (Result)a; }
#define __GPU_CC_INTEGER_EXTREMES(Signed) \
    __GPU_CC_EXTREMES(Signed, Signed, Signed, ) \
    __GPU_CC_EXTREMES(unsigned Signed, unsigned Signed, unsigned Signed, ) \
    __GPU_CC_EXTREMES(unsigned Signed, Signed, unsigned Signed, ) \
    __GPU_CC_EXTREMES(unsigned Signed, unsigned Signed, Signed, )
#define __GPU_CC_FLOAT_EXTREMES(Result, A, B) \
    inline Result min(A a, B b) { return fmin(a, b); } \
    inline Result max(A a, B b) { return fmax(a, b); }

__GPU_CC_INTEGER_EXTREMES(int)
__GPU_CC_INTEGER_EXTREMES(long)
__GPU_CC_INTEGER_EXTREMES(long long)
__GPU_CC_EXTREMES(unsigned, unsigned, unsigned, u)
__GPU_CC_EXTREMES(long long, long long, long long, ll)
__GPU_CC_EXTREMES(unsigned long long, unsigned long long, unsigned long long, ull)
__GPU_CC_FLOAT_EXTREMES(float, float, float)
__GPU_CC_FLOAT_EXTREMES(double, double, double)
__GPU_CC_FLOAT_EXTREMES(double, float, double)
__GPU_CC_FLOAT_EXTREMES(double, double, float)

// The CPU's kernels have these from the same source.
namespace __gpu_cc_math {
enum { __gpu_rz };
template <class Int> inline Int __gpu_to_integer(int, double x) { return x == x ? Int(x) : 0; }
inline double __gpu_rounded(double x) {
    const volatile double stored = x;
    return stored;
}
#include <gpu/host_special.h>
inline double __gpu_rsqrt(double x) { return 1 / sqrt(x); }
}  // namespace __gpu_cc_math

// As templates they give way to the C library's own, which newer ones have, and to a program's.
#define __GPU_CC_SPECIAL(name) \
    template <class = void> inline double name(double x) { return __gpu_cc_math::__gpu_##name(x); } \
    template <class = void> inline float name##f(float x) { return float(__gpu_cc_math::__gpu_##name(x)); } \
    template <class = void> inline float name(float x) { return name##f(x); }
__GPU_CC_SPECIAL(rsqrt)
__GPU_CC_SPECIAL(rcbrt)
__GPU_CC_SPECIAL(sinpi)
__GPU_CC_SPECIAL(cospi)
__GPU_CC_SPECIAL(erfcx)
__GPU_CC_SPECIAL(erfinv)
__GPU_CC_SPECIAL(erfcinv)
__GPU_CC_SPECIAL(normcdf)
__GPU_CC_SPECIAL(normcdfinv)
template <class Real> inline void sincospi(double x, Real* sine, Real* cosine) {
    *sine = Real(sinpi(x));
    *cosine = Real(cospi(x));
}
template <class Real> inline void sincospif(float x, Real* sine, Real* cosine) { sincospi(x, sine, cosine); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
