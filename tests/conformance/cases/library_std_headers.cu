#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cuComplex.h>
#include <functional>
#include <limits>
#include <math_constants.h>
#include <type_traits>
#include <utility>

struct Record { char tag; double value; };
enum class Small : std::uint8_t { one = 1 };
static_assert(std::is_same_v<std::decay_t<const int (&)[3]>, const int*> && std::is_same_v<std::common_type_t<short, float>, float>);
static_assert(std::is_convertible_v<int, double> && !std::is_convertible_v<Record, int> && std::is_unsigned_v<std::underlying_type_t<Small>>);

template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0> __device__ T kind(T) { return std::numeric_limits<T>::epsilon(); }
template <class T, std::enable_if_t<std::is_integral<T>::value, int> = 0> __device__ T kind(T) { return std::numeric_limits<T>::min(); }
template <std::size_t... I> __device__ int digits(std::index_sequence<I...>) { int n = 0; ((n = 10 * n + I), ...); return n; }

__global__ void standard(const float* x, double* out) {
    float a = x[threadIdx.x], b = x[15 - threadIdx.x];
    std::swap(a, b);
    std::array<float, 3> three{a, b, std::clamp(a, -1.0f, 1.0f)};
    const auto [low, high] = std::make_pair(std::min(a, b), std::max({a, b, three.back()}));
    out += 14 * threadIdx.x;
    *out++ = low, *out++ = high, *out++ = std::plus<>()(three[0], three[2]), *out++ = std::floor(std::abs(a)) + std::isnan(b);
    *out++ = kind(a), *out++ = kind(std::int16_t{}), *out++ = kind(std::make_signed_t<std::uint64_t>{}), *out++ = digits(std::make_index_sequence<5>{});
    *out++ = offsetof(Record, value) + alignof(float4) + sizeof(float3), *out++ = std::numeric_limits<float>::lowest();
    *out++ = a < std::numeric_limits<float>::infinity() && -CUDART_INF_F < a && a < INFINITY, *out++ = UINT64_C(1) << 40;
    *out++ = cuCimagf(cuCaddf(make_cuComplex(a, b), cuConjf(make_cuComplex(b, a)))), *out++ = CUDART_PI_F;
}
