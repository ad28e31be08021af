#pragma once
#include <gpu/minifloat.h>

// What to add to the bits of the nearest value to round it in `mode`, given where the exact one lies.
inline int __gpu_correction(__gpu_rounding mode, bool is_negative, bool exact_is_further, bool exact_is_nearer) {
    return mode == __gpu_rn                              ? 0
           : mode == (is_negative ? __gpu_rd : __gpu_ru) ? int(exact_is_further)
                                                         : -int(exact_is_nearer);
}

#define __CUDA_FP16_TYPES_EXIST__
#define __GPU_SCALAR __half
#define __GPU_PAIR __half2
#define __GPU_SCALAR_RAW __half_raw
#define __GPU_PAIR_RAW __half2_raw
#define __GPU_NAME(before, after) before##half##after
#define __GPU_NAME_TWICE(before, between, after) before##half##between##half##after
#define __GPU_WIDEN __gpu_half_to_float
#define __GPU_NARROW __gpu_float_to_half
// An integer that a float would round is too large for a half anyway.
#define __GPU_FROM_INTEGER float
#define __GPU_INFINITY_BITS 0x7c00
#ifndef __CUDA_NO_HALF_OPERATORS__
#define __GPU_SCALAR_OPERATORS
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define __GPU_PAIR_OPERATORS
#endif
#include <gpu/float16_scalar.h>
#include <gpu/float16_pair.h>

typedef __half half;
typedef __half nv_half;
typedef __half __nv_half;
typedef __half2 half2;
typedef __half2 nv_half2;
typedef __half2 __nv_half2;
#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
