#include <cuda/atomic>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/complex>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <nv/target>
#include "check.h"

namespace s = cuda::std;

__device__ s::optional<int> halved(int x) {
    if (x % 2 != 0) return s::nullopt;
    return x / 2;
}
__device__ int total(s::span<const int> numbers) {
    int sum = 0;
    for (const int number : numbers) sum += number;
    return sum;
}

TEST {
    auto [whole, real, flag] = s::make_tuple(one, 2.5f * one, true);
    CHECK(whole == 1 && real == 2.5f && flag);
    s::tie(whole, real) = s::make_tuple(7, 0.5f);
    CHECK(whole == 7 && real == 0.5f && s::make_tuple(one, 3) < s::make_tuple(1, 4));
    CHECK(s::get<1>(s::tuple_cat(s::make_tuple(one), s::make_tuple(9, 'c'))) == 9);
    CHECK(s::apply([](int a, int b) { return a - b; }, s::make_tuple(5, one)) == 4);

    const s::array<int, 4> numbers = {one, 2, 3, 4};
    CHECK(total(s::span<const int>(numbers.data(), 4).subspan(one, 2)) == 5);
    CHECK(*halved(6 * one) == 3 && !halved(one) && halved(one).value_or(-1) == -1);
    CHECK(s::popcount(0xf0u * one) == 4 && s::countr_zero(8u * one) == 3 && s::bit_ceil(5u * one) == 8);
    CHECK(s::rotl(0x80000001u * one, 1) == 3 && s::bit_cast<unsigned>(float(one)) == 0x3f800000);

    const s::complex<float> z(3 * one, 4);
    CHECK(z * s::conj(z) == s::complex<float>(25, 0) && s::abs(z) == 5 && s::norm(z) == 25);
    CHECK(s::abs(s::sqrt(z) - s::complex<float>(2, 1)) < 1e-6f && s::abs(s::exp(s::log(z)) - z) < 1e-5f);
    CHECK(s::abs(z / s::complex<float>(1, 2) - s::complex<float>(2.2f, -0.4f)) < 1e-6f);

    __shared__ int counter, largest;
    counter = largest = 0;
    __syncthreads();
    cuda::atomic_ref<int, cuda::thread_scope_block>(counter).fetch_add(2, s::memory_order_relaxed);
    cuda::atomic_ref<int, cuda::thread_scope_block>(largest).fetch_max(threadIdx.x);
    __syncthreads();
    CHECK(__nv_atomic_load_n(&counter, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE) == 2 * blockDim.x && largest == blockDim.x - 1);

    NV_IF_ELSE_TARGET(NV_IS_DEVICE, (whole = 11;), (whole = 12;));
    CHECK(whole == 11);
}
