// Floats of eight bits and fewer. They have no arithmetic, only conversions.
#pragma once
#include <cuda_bf16.h>
#include <gpu/minifloat.h>

#define __CUDA_FP8_TYPES_EXIST__
#define __CUDA_FP6_TYPES_EXIST__
#define __CUDA_FP4_TYPES_EXIST__
typedef unsigned char __nv_fp8_storage_t, __nv_fp6_storage_t, __nv_fp4_storage_t, __nv_fp4x2_storage_t;
typedef unsigned short __nv_fp8x2_storage_t, __nv_fp6x2_storage_t, __nv_fp4x4_storage_t;
typedef unsigned __nv_fp8x4_storage_t, __nv_fp6x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum __nv_fp6_interpretation_t { __NV_E2M3, __NV_E3M2 };
enum __nv_fp4_interpretation_t { __NV_E2M1 };
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

// A power of two, with no sign and no zero, which scales a block of other numbers.
struct __gpu_e8m0 {
    static float widen(unsigned bits) {
        return __gpu_float(bits == 0xff ? 0x7fffffff : bits == 0 ? 0x400000 : bits << 23);
    }
    static unsigned narrow(float x, __gpu_rounding mode = __gpu_ru, bool saturates = true) {
        const unsigned size = __gpu_magnitude(x);
        const bool goes_up = mode == __gpu_ru && size > 0x400000 && (size & 0x7fffff) != 0;
        return size > 0x7f800000 ? 0xff : min((size >> 23) + goes_up, saturates ? 0xfeu : 0xffu);
    }
};

// A float that rounds to a short one as the number itself would.
template <class T> inline float __gpu_short_enough(T x) {
    if constexpr (std::is_same_v<T, double>) return __gpu_to_float(__gpu_odd, __gpu_real(x));
    else if constexpr (std::is_integral_v<T>) return __gpu_from_integer<float>(__gpu_odd, x);
    else return float(x);
}
inline float __gpu_short_enough(__half_raw x) { return __half(x); }
inline float __gpu_short_enough(__nv_bfloat16_raw x) { return __nv_bfloat16(x); }
template <class Pair> inline float2 __gpu_both_short_enough(Pair pair) {
    return {__gpu_short_enough(pair.x), __gpu_short_enough(pair.y)};
}
inline float2 __gpu_both_short_enough(__half2_raw pair) { return __half22float2(pair); }
inline float2 __gpu_both_short_enough(__nv_bfloat162_raw pair) { return __bfloat1622float2(pair); }

inline __gpu_rounding __gpu_rounding_of(cudaRoundMode mode) {
    return mode == cudaRoundNearest  ? __gpu_rn
           : mode == cudaRoundZero   ? __gpu_rz
           : mode == cudaRoundPosInf ? __gpu_ru
                                     : __gpu_rd;
}
inline unsigned __gpu_to_fp8(float x, __nv_saturation_t saturates, __nv_fp8_interpretation_t kind) {
    return kind == __NV_E4M3 ? __gpu_e4m3::narrow(x, __gpu_rn, saturates) : __gpu_e5m2::narrow(x, __gpu_rn, saturates);
}
inline unsigned __gpu_to_fp6(float x, __nv_fp6_interpretation_t kind, cudaRoundMode mode) {
    const __gpu_rounding rounding = __gpu_rounding_of(mode);
    return kind == __NV_E2M3 ? __gpu_e2m3::narrow(x, rounding) : __gpu_e3m2::narrow(x, rounding);
}
inline unsigned __gpu_to_fp4(float x, __nv_fp4_interpretation_t, cudaRoundMode mode) {
    return __gpu_e2m1::narrow(x, __gpu_rounding_of(mode));
}
inline unsigned __gpu_to_e8m0(float x, __nv_saturation_t saturates, cudaRoundMode mode) {
    return __gpu_e8m0::narrow(x, __gpu_rounding_of(mode), saturates);
}
inline float __gpu_from_fp8(unsigned bits, __nv_fp8_interpretation_t kind) {
    return kind == __NV_E4M3 ? __gpu_e4m3::widen(bits) : __gpu_e5m2::widen(bits);
}
inline float __gpu_from_fp6(unsigned bits, __nv_fp6_interpretation_t kind) {
    return kind == __NV_E2M3 ? __gpu_e2m3::widen(bits) : __gpu_e3m2::widen(bits);
}
inline float __gpu_from_fp4(unsigned bits, __nv_fp4_interpretation_t) { return __gpu_e2m1::widen(bits); }

#define __GPU_SHORT_FROM(name, Scalar, pair_name, Pair, format, width, StoredPair, First, Second) \
    inline unsigned char __nv_cvt_##name##_to_##format(Scalar x, First first, Second second) { \
        return __gpu_to_##format(__gpu_short_enough(x), first, second); \
    } \
    inline StoredPair __nv_cvt_##pair_name##_to_##format##x2(Pair pair, First first, Second second) { \
        const float2 both = __gpu_both_short_enough(pair); \
        return __gpu_to_##format(both.x, first, second) | __gpu_to_##format(both.y, first, second) << width; \
    }
#define __GPU_SHORT_FROM_FLOATS(...) \
    __GPU_SHORT_FROM(float, float, float2, float2, __VA_ARGS__) \
    __GPU_SHORT_FROM(double, double, double2, double2, __VA_ARGS__)
#define __GPU_SHORT_CONVERSIONS(format, width, StoredPair, ...) \
    __GPU_SHORT_FROM_FLOATS(format, width, StoredPair, __VA_ARGS__) \
    __GPU_SHORT_FROM(halfraw, __half_raw, halfraw2, __half2_raw, format, width, StoredPair, __VA_ARGS__) \
    __GPU_SHORT_FROM( \
        bfloat16raw, __nv_bfloat16_raw, bfloat16raw2, __nv_bfloat162_raw, format, width, StoredPair, __VA_ARGS__) \
    inline __half_raw __nv_cvt_##format##_to_halfraw(unsigned char bits, __nv_##format##_interpretation_t kind) { \
        return __half(__gpu_from_##format(bits, kind)); \
    } \
    inline __half2_raw __nv_cvt_##format##x2_to_halfraw2(StoredPair bits, __nv_##format##_interpretation_t kind) { \
        return __floats2half2_rn(__gpu_from_##format(bits & 0xff, kind), __gpu_from_##format(bits >> width, kind)); \
    }
__GPU_SHORT_CONVERSIONS(fp8, 8, unsigned short, __nv_saturation_t, __nv_fp8_interpretation_t)
__GPU_SHORT_CONVERSIONS(fp6, 8, unsigned short, __nv_fp6_interpretation_t, cudaRoundMode)
__GPU_SHORT_CONVERSIONS(fp4, 4, unsigned char, __nv_fp4_interpretation_t, cudaRoundMode)
__GPU_SHORT_FROM_FLOATS(e8m0, 8, unsigned short, __nv_saturation_t, cudaRoundMode)
__GPU_SHORT_FROM(
    bfloat16raw, __nv_bfloat16_raw, bfloat162raw, __nv_bfloat162_raw, e8m0, 8, unsigned short, __nv_saturation_t,
    cudaRoundMode)
inline __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(unsigned char bits) { return __nv_bfloat16(__gpu_e8m0::widen(bits)); }
inline __nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(unsigned short bits) {
    return __floats2bfloat162_rn(__gpu_e8m0::widen(bits & 0xff), __gpu_e8m0::widen(bits >> 8));
}

// A constructor saturates. All but the scale round to the nearest.
#define __GPU_SHORT_TYPES(size, name, mode, width, StoredPair, StoredQuad) \
    struct __nv_##size##_##name { \
        unsigned char __x; \
        __nv_##size##_##name() = default; \
        template <class T, class = decltype(float(T()))> \
        explicit __nv_##size##_##name(T x) : __x(__gpu_##name::narrow(__gpu_short_enough(x), mode, true)) {} \
        explicit operator float() const { return __gpu_##name::widen(__x); } \
        explicit operator double() const { return float(*this); } \
        explicit operator __half() const { return float(*this); } \
        explicit operator __nv_bfloat16() const { return float(*this); } \
        explicit operator bool() const { return !__gpu_iszero(float(*this)); } \
        template <class Int, std::enable_if_t<std::is_integral_v<Int> && !std::is_same_v<Int, bool>, int> = 0> \
        explicit operator Int() const { \
            return __gpu_to_integer<Int>(__gpu_rz, float(*this)); \
        } \
    }; \
    struct __nv_##size##x2_##name { \
        StoredPair __x; \
        __nv_##size##x2_##name() = default; \
        template <class Pair, class = decltype(Pair::y)> \
        explicit __nv_##size##x2_##name(Pair pair) \
            : __x(__nv_##size##_##name(pair.x).__x | __nv_##size##_##name(pair.y).__x << width) {} \
        explicit operator float2() const { \
            return {__gpu_##name::widen(__x & 0xff), __gpu_##name::widen(__x >> width)}; \
        } \
        explicit operator __half2() const { return __float22half2_rn(this->operator float2()); } \
        explicit operator __nv_bfloat162() const { return __float22bfloat162_rn(this->operator float2()); } \
    }; \
    struct __nv_##size##x4_##name { \
        StoredQuad __x; \
        __nv_##size##x4_##name() = default; \
        template <class Pair> \
        explicit __nv_##size##x4_##name(Pair low, Pair high) \
            : __x(__nv_##size##x2_##name(low).__x | unsigned(__nv_##size##x2_##name(high).__x) << 2 * width) {} \
        template <class Quad, class = decltype(Quad::w)> \
        explicit __nv_##size##x4_##name(Quad v) \
            : __nv_##size##x4_##name( \
                  float2{__gpu_short_enough(v.x), __gpu_short_enough(v.y)}, \
                  float2{__gpu_short_enough(v.z), __gpu_short_enough(v.w)}) {} \
        explicit operator float4() const { \
            const auto at = [this](int index) { return __gpu_##name::widen(__x >> index * width & 0xff); }; \
            return {at(0), at(1), at(2), at(3)}; \
        } \
    };
__GPU_SHORT_TYPES(fp8, e4m3, __gpu_rn, 8, unsigned short, unsigned)
__GPU_SHORT_TYPES(fp8, e5m2, __gpu_rn, 8, unsigned short, unsigned)
__GPU_SHORT_TYPES(fp8, e8m0, __gpu_ru, 8, unsigned short, unsigned)
__GPU_SHORT_TYPES(fp6, e2m3, __gpu_rn, 8, unsigned short, unsigned)
__GPU_SHORT_TYPES(fp6, e3m2, __gpu_rn, 8, unsigned short, unsigned)
__GPU_SHORT_TYPES(fp4, e2m1, __gpu_rn, 4, unsigned char, unsigned short)
