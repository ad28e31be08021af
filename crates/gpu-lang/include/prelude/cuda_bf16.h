#pragma once
#include <cuda_fp16.h>

inline float __gpu_bfloat_to_float(unsigned short bits) { return __gpu_bits<float>(unsigned(bits) << 16); }
inline unsigned short __gpu_float_to_bfloat(float x) {
    const unsigned bits = __gpu_bits<unsigned>(x);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
// The integer as a float that rounds to the same bfloat16.
template <class Int> inline float __gpu_odd_from_integer(Int x) {
    if (sizeof(Int) == 8) return __gpu_from_integer<float>(__gpu_odd, x);
    const Int odd = (x | ((x & 0xff) + 0xff)) & ~Int(0xff);
    return float((x >> 24) + (x < 0) == 0 ? x : odd);
}

#define __CUDA_BF16_TYPES_EXIST__
#define __GPU_SCALAR __nv_bfloat16
#define __GPU_PAIR __nv_bfloat162
#define __GPU_SCALAR_RAW __nv_bfloat16_raw
#define __GPU_PAIR_RAW __nv_bfloat162_raw
#define __GPU_NAME(before, after) before##bfloat16##after
#define __GPU_NAME_TWICE(before, between, after) before##bfloat16##between##bfloat16##after
#define __GPU_WIDEN __gpu_bfloat_to_float
#define __GPU_NARROW __gpu_float_to_bfloat
#define __GPU_FROM_INTEGER __gpu_odd_from_integer
#define __GPU_INFINITY_BITS 0x7f80
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define __GPU_SCALAR_OPERATORS
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define __GPU_PAIR_OPERATORS
#endif
#include <gpu/float16_scalar.h>
#include <gpu/float16_pair.h>

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
