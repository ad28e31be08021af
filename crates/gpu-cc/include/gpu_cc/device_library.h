// What the device's library needs in order to be read by the host's compiler.
//
// The host takes its types from there, and its conversions. `gpu cc` empties each function that needs a device.
#pragma once
#include <math.h>

#include <cuda_runtime.h>
#include <gpu_cc/math.h>
#include <gpu_cc/standard_library.h>

#ifndef __CUDACC__
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
#endif

#define __gpu_always_inline inline
#define __GPU_SHUFFLES(T)
template <class To, class From> inline To __gpu_bits(From from) {
    To to;
    memcpy((void*)&to, (const void*)&from, sizeof to);
    return to;
}
template <class T> inline T __gpu_rounded(T x) {
    const volatile T stored = x;
    return stored;
}
#if defined(__x86_64__) && !defined(__F16C__)
// Without the instructions a conversion calls the compiler's library, which is many times as slow. A CPU with AVX2 has
// them.
#define __GPU_CC_F16C __attribute__((target("f16c")))
#define __GPU_CC_HAS_F16C __builtin_cpu_supports("avx2")
#else
#define __GPU_CC_F16C
#define __GPU_CC_HAS_F16C true
#endif
template <class To, class From> __GPU_CC_F16C inline To __gpu_by_f16c(From x) { return To(x); }
template <class To, class From> inline To __gpu_convert(From x) {
    return __GPU_CC_HAS_F16C ? __gpu_by_f16c<To>(x) : To(x);
}
inline float __gpu_half_to_float(unsigned short bits) { return __gpu_convert<float>(__gpu_bits<_Float16>(bits)); }
inline unsigned short __gpu_float_to_half(float x) { return __gpu_bits<unsigned short>(__gpu_convert<_Float16>(x)); }
// Some headers have overloads of this, so a body that calls it is kept.
template <class T, class Value> inline T atomicAdd(T*, Value) { __gpu_cc::device_only(); }

#include <gpu/conversions.h>
