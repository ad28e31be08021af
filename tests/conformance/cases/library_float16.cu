#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T, class Pair> __device__ float* arithmetic(float* out, T a, T b, T c) {
    for (const T value : {a + b, a - b, a * b, -a, __hfma(a, b, c), __hfma_relu(a, b, c), __hadd_sat(a, b), __hmul_sat(a, b), __hmin(a, b),
                          __hmax(a, b), __hmax_nan(a, b), __habs(a), hceil(a), hfloor(a), hrint(a), htrunc(a)})
        *out++ = float(value);
    const Pair p(a, b), q(b, c), sum = __hadd2(p, q), fused = __hfma2(p, q, p), less = __hlt2(p, q);
    for (const T value : {sum.x, sum.y, fused.x, fused.y, less.x, less.y}) *out++ = float(value);
    *out++ = (a < b) + 2 * (a != b) + 4 * __hne(a, b) + 8 * __hgeu(a, b) + 16 * __hisinf(a) + 64 * (p != q) + 128 * __hbge2(p, q);
    return out;
}

#define EACH_MODE(F) F(rn) F(rz) F(rd) F(ru)

__global__ void halves(const float* x, const long long* k, float* out, long long* whole) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    const float a = x[threadIdx.x], b = x[blockIdx.x], c = x[t * 7 % blockDim.x];
    const long long n = k[threadIdx.x] >> 3 * blockIdx.x % 60;
    out += 72 * t, whole += 20 * t;
    out = arithmetic<__half, __half2>(out, a, b, c);
    out = arithmetic<__nv_bfloat16, __nv_bfloat162>(out, a, b, c);
    *out++ = __double2half(a * (1 + 0x1p-40)), *out++ = __double2bfloat16(a * (1 + 0x1p-40));
#define CONVERT(m)                                                                                              \
    *out++ = __float2half_##m(a), *out++ = __float2bfloat16_##m(a), *out++ = __int2half_##m(n);                 \
    *out++ = __int2bfloat16_##m(n), *out++ = __ll2bfloat16_##m(n), *out++ = __ull2half_##m(n);                  \
    *whole++ = __half2int_##m(a), *whole++ = __half2ushort_##m(a), *whole++ = __half2ll_##m(a);                 \
    *whole++ = __bfloat162uint_##m(a), *whole++ = __bfloat162short_##m(a);
    EACH_MODE(CONVERT)
}
