// The functions are built in; this adds the constants and their names in std.
#ifndef __GPU_MATH_H
#define __GPU_MATH_H
#include <stdlib.h>
#if defined(__CUDACC_RTC__)
// Older versions of NVRTC have no builtin for these, and divide by zero only in a constexpr variable's initialiser.
// NVRTC may read this after a slice has, so the two use different names. Only a slice has our internal headers.
#if __has_include(<gpu/implicit.h>)
#define __GPU_CONSTANT(name) __gpu_sliced_##name
#else
#define __GPU_CONSTANT(name) __gpu_##name
#endif
constexpr float __GPU_CONSTANT(infinity) = 1.0f / 0.0f;
constexpr float __GPU_CONSTANT(nan) = -(0.0f / 0.0f);
#define __GPU_INFINITY (+__GPU_CONSTANT(infinity))
#define __GPU_NAN (+__GPU_CONSTANT(nan))
#define __GPU_HUGE_VAL double(__GPU_INFINITY)
#else
#define __GPU_INFINITY __builtin_huge_valf()
#define __GPU_NAN __builtin_nanf("")
#define __GPU_HUGE_VAL __builtin_huge_val()
#endif
#ifndef INFINITY
#define INFINITY __GPU_INFINITY
#endif
#ifndef NAN
#define NAN __GPU_NAN
#endif
#define HUGE_VALF __GPU_INFINITY
#define HUGE_VAL __GPU_HUGE_VAL
#define MAXFLOAT 0x1.fffffep127f
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN (-2147483647 - 1)
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling (MATH_ERRNO | MATH_ERREXCEPT)

#ifndef M_PI
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#define M_Ef 2.718281828459045f
#define M_LOG2Ef 1.4426950408889634f
#define M_LOG10Ef 0.4342944819032518f
#define M_LN2f 0.6931471805599453f
#define M_LN10f 2.302585092994046f
#define M_PIf 3.141592653589793f
#define M_PI_2f 1.5707963267948966f
#define M_PI_4f 0.7853981633974483f
#define M_1_PIf 0.3183098861837907f
#define M_2_PIf 0.6366197723675814f
#define M_2_SQRTPIf 1.1283791670955126f
#define M_SQRT2f 1.4142135623730951f
#define M_SQRT1_2f 0.7071067811865476f
#endif

typedef float float_t;
typedef double double_t;

namespace std {
using ::double_t;
using ::float_t;
using ::isfinite;
using ::isinf;
using ::isnan;
using ::signbit;
#define __GPU_STD_MATH(name) \
    using ::name; \
    using ::name##f;
__GPU_STD_MATH(acos)
__GPU_STD_MATH(acosh)
__GPU_STD_MATH(asin)
__GPU_STD_MATH(asinh)
__GPU_STD_MATH(atan)
__GPU_STD_MATH(atan2)
__GPU_STD_MATH(atanh)
__GPU_STD_MATH(cbrt)
__GPU_STD_MATH(ceil)
__GPU_STD_MATH(copysign)
__GPU_STD_MATH(cos)
__GPU_STD_MATH(cosh)
__GPU_STD_MATH(erf)
__GPU_STD_MATH(erfc)
__GPU_STD_MATH(exp)
__GPU_STD_MATH(exp2)
__GPU_STD_MATH(expm1)
__GPU_STD_MATH(fabs)
__GPU_STD_MATH(fdim)
__GPU_STD_MATH(floor)
__GPU_STD_MATH(fma)
__GPU_STD_MATH(fmax)
__GPU_STD_MATH(fmin)
__GPU_STD_MATH(fmod)
__GPU_STD_MATH(frexp)
__GPU_STD_MATH(hypot)
__GPU_STD_MATH(ilogb)
__GPU_STD_MATH(ldexp)
__GPU_STD_MATH(lgamma)
__GPU_STD_MATH(llrint)
__GPU_STD_MATH(llround)
__GPU_STD_MATH(log)
__GPU_STD_MATH(log10)
__GPU_STD_MATH(log1p)
__GPU_STD_MATH(log2)
__GPU_STD_MATH(logb)
__GPU_STD_MATH(lrint)
__GPU_STD_MATH(lround)
__GPU_STD_MATH(modf)
__GPU_STD_MATH(nan)
__GPU_STD_MATH(nearbyint)
__GPU_STD_MATH(nextafter)
__GPU_STD_MATH(pow)
__GPU_STD_MATH(remainder)
__GPU_STD_MATH(remquo)
__GPU_STD_MATH(rint)
__GPU_STD_MATH(round)
__GPU_STD_MATH(scalbn)
__GPU_STD_MATH(sin)
__GPU_STD_MATH(sinh)
__GPU_STD_MATH(sqrt)
__GPU_STD_MATH(tan)
__GPU_STD_MATH(tanh)
__GPU_STD_MATH(tgamma)
__GPU_STD_MATH(trunc)
}  // namespace std
#endif
