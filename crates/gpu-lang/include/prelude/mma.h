// The warp matrix functions, in plain arithmetic. Which lane holds what is unspecified, so each lane
// takes a run of one row of the result, and holds all of the two factors that those sums need.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
}

// Rounds to ten bits of fraction, ties away from zero.
inline float __float_to_tf32(float x) {
    const unsigned bits = __float_as_uint(x);
    return (bits & 0x7fffffff) > 0x7f800000 ? x : __uint_as_float((bits + 0x1000) & 0xffffe000);
}

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    using element_type = std::conditional_t<std::is_same_v<T, precision::tf32>, float, T>;
    using storage_element_type = element_type;
    static constexpr bool __is_a = std::is_same_v<Use, matrix_a>, __is_b = std::is_same_v<Use, matrix_b>;
    static constexpr int __run = M * N / 32;
    static constexpr int num_elements = __is_a ? K : __is_b ? K * __run : __run, num_storage_elements = num_elements;
    element_type x[num_elements];

    // Where in memory an element of this lane lies.
    static unsigned __index(int element, unsigned stride, bool is_by_rows) {
        const unsigned first = __gpu_lane() * __run;
        const unsigned row = __is_b ? element / __run : first / N,
                       column = __is_a ? element : first % N + element % __run;
        return is_by_rows ? row * stride + column : column * stride + row;
    }
    template <class Sum> Sum __factor(int element) const {
        if constexpr (std::is_same_v<T, precision::tf32>)
            return __uint_as_float(__float_as_uint(x[element]) & 0xffffe000);
        else return Sum(x[element]);
    }
};

template <class Use, int M, int N, int K, class T, class Layout>
inline void fill_fragment(
    fragment<Use, M, N, K, T, Layout>& part, const typename fragment<Use, M, N, K, T, Layout>::element_type& value) {
    for (int i = 0; i < part.num_elements; i++) part.x[i] = value;
}

template <class Part>
inline void __load_matrix(Part& part, const typename Part::element_type* from, unsigned stride, bool is_by_rows) {
    __syncwarp();
#pragma unroll 1
    for (int i = 0; i < Part::num_elements; i++) part.x[i] = from[Part::__index(i, stride, is_by_rows)];
}
template <class Use, int M, int N, int K, class T, class Layout>
inline void load_matrix_sync(
    fragment<Use, M, N, K, T, Layout>& part, const typename fragment<Use, M, N, K, T, Layout>::element_type* from,
    unsigned stride) {
    static_assert(!std::is_void_v<Layout>, "an accumulator is loaded with a layout");
    __load_matrix(part, from, stride, std::is_same_v<Layout, row_major>);
}
template <int M, int N, int K, class T>
inline void load_matrix_sync(fragment<accumulator, M, N, K, T>& part, const T* from, unsigned stride, layout_t layout) {
    __load_matrix(part, from, stride, layout == mem_row_major);
}
template <int M, int N, int K, class T>
inline void store_matrix_sync(T* to, const fragment<accumulator, M, N, K, T>& part, unsigned stride, layout_t layout) {
    __syncwarp();
    for (int i = 0; i < part.num_elements; i++) to[part.__index(i, stride, layout == mem_row_major)] = part.x[i];
    __syncwarp();
}

template <int M, int N, int K, class D, class C, class T, class LayoutA, class LayoutB>
inline void mma_sync(
    fragment<accumulator, M, N, K, D>& d, const fragment<matrix_a, M, N, K, T, LayoutA>& a,
    const fragment<matrix_b, M, N, K, T, LayoutB>& b, const fragment<accumulator, M, N, K, C>& c,
    bool saturates = false) {
    using Sum = std::conditional_t<std::is_class_v<D>, float, D>;
    constexpr int run = M * N / 32;
    Sum sums[run] = {};
#pragma unroll 1
    for (int k = 0; k < K; k++) {
        for (int i = 0; i < run; i++) sums[i] += a.template __factor<Sum>(k) * b.template __factor<Sum>(k * run + i);
    }
    for (int i = 0; i < run; i++) {
        if constexpr (std::is_integral_v<D>) {
            const int sum = unsigned(sums[i]) + unsigned(c.x[i]);
            const bool overflows = ((sum ^ sums[i]) & (sum ^ c.x[i])) < 0;
            d.x[i] = saturates && overflows ? (sum < 0 ? 0x7fffffff : -0x7fffffff - 1) : sum;
        } else {
            const Sum sum = sums[i] + Sum(c.x[i]), most = std::is_class_v<D> ? 65504.0f : 0x1.fffffep127f;
            d.x[i] = D(!saturates ? sum : isnan(sum) ? Sum(0) : fmin(fmax(sum, -most), most));
        }
    }
}

}  // namespace wmma
}  // namespace nvcuda
