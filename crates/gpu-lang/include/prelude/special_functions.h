// The math functions that CUDA adds to C's.
#ifdef __GPU_LOWERED__
typedef float __gpu_single;
#else
#include <gpu/host_special.h>
typedef double __gpu_single;
#endif

#define __GPU_SPECIAL(name) \
    inline float name##f(float x) { return __gpu_##name(x); } \
    inline double name(double x) { return __gpu_##name(__gpu_real(x)); } \
    __GPU_OVERLOAD_1(float, name)
__GPU_SPECIAL(exp10)
__GPU_SPECIAL(rcbrt)
__GPU_SPECIAL(sinpi)
__GPU_SPECIAL(cospi)
__GPU_SPECIAL(erfcx)
__GPU_SPECIAL(erfinv)
__GPU_SPECIAL(erfcinv)
__GPU_SPECIAL(normcdf)
__GPU_SPECIAL(normcdfinv)
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }

#define __GPU_NORMS(T, Computed, suffix) \
    inline T rhypot##suffix(T a, T b) { \
        return __gpu_length(true, 2, Computed(a), Computed(b), Computed(0), Computed(0)); \
    } \
    inline T norm3d##suffix(T a, T b, T c) { \
        return __gpu_length(false, 3, Computed(a), Computed(b), Computed(c), Computed(0)); \
    } \
    inline T rnorm3d##suffix(T a, T b, T c) { \
        return __gpu_length(true, 3, Computed(a), Computed(b), Computed(c), Computed(0)); \
    } \
    inline T norm4d##suffix(T a, T b, T c, T d) { \
        return __gpu_length(false, 4, Computed(a), Computed(b), Computed(c), Computed(d)); \
    } \
    inline T rnorm4d##suffix(T a, T b, T c, T d) { \
        return __gpu_length(true, 4, Computed(a), Computed(b), Computed(c), Computed(d)); \
    } \
    inline T norm##suffix(int count, const T* parts) { \
        Computed length = 0; \
        for (int i = 0; i < count; i++) length = hypot(length, Computed(parts[i])); \
        return length; \
    } \
    inline T rnorm##suffix(int count, const T* parts) { return 1 / norm##suffix(count, parts); }
__GPU_NORMS(float, __gpu_single, f)
__GPU_NORMS(double, __gpu_real, )
