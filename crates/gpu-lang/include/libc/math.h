// The functions are built in; this adds the constants and their names in std.
#ifndef __GPU_MATH_H
#define __GPU_MATH_H
#include <stdlib.h>
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VALF INFINITY
#ifdef __GPU_LOWERED__
// A cast to double would be refused on a device that has none.
#define HUGE_VAL __builtin_huge_val()
#else
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000ull)
#endif
#endif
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
#endif

namespace std {
using ::isfinite;
using ::isinf;
using ::isnan;
using ::signbit;
#define __GPU_STD_MATH(name) using ::name; using ::name##f;
__GPU_STD_MATH(acos) __GPU_STD_MATH(acosh) __GPU_STD_MATH(asin) __GPU_STD_MATH(asinh) __GPU_STD_MATH(atan)
__GPU_STD_MATH(atan2) __GPU_STD_MATH(atanh) __GPU_STD_MATH(cbrt) __GPU_STD_MATH(ceil) __GPU_STD_MATH(copysign)
__GPU_STD_MATH(cos) __GPU_STD_MATH(cosh) __GPU_STD_MATH(erf) __GPU_STD_MATH(erfc) __GPU_STD_MATH(exp)
__GPU_STD_MATH(exp2) __GPU_STD_MATH(expm1) __GPU_STD_MATH(fabs) __GPU_STD_MATH(fdim) __GPU_STD_MATH(floor)
__GPU_STD_MATH(fma) __GPU_STD_MATH(fmax) __GPU_STD_MATH(fmin) __GPU_STD_MATH(fmod) __GPU_STD_MATH(frexp)
__GPU_STD_MATH(hypot) __GPU_STD_MATH(ilogb) __GPU_STD_MATH(ldexp) __GPU_STD_MATH(lgamma) __GPU_STD_MATH(llrint)
__GPU_STD_MATH(llround) __GPU_STD_MATH(log) __GPU_STD_MATH(log10) __GPU_STD_MATH(log1p) __GPU_STD_MATH(log2)
__GPU_STD_MATH(logb) __GPU_STD_MATH(lrint) __GPU_STD_MATH(lround) __GPU_STD_MATH(modf) __GPU_STD_MATH(nan)
__GPU_STD_MATH(nearbyint) __GPU_STD_MATH(nextafter) __GPU_STD_MATH(pow) __GPU_STD_MATH(remainder)
__GPU_STD_MATH(remquo) __GPU_STD_MATH(rint) __GPU_STD_MATH(round) __GPU_STD_MATH(scalbn) __GPU_STD_MATH(sin)
__GPU_STD_MATH(sinh) __GPU_STD_MATH(sqrt) __GPU_STD_MATH(tan) __GPU_STD_MATH(tanh) __GPU_STD_MATH(tgamma)
__GPU_STD_MATH(trunc)
}
#endif
