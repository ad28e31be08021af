// The warp matrix functions. Which lane holds what is unspecified.
//
// Halves in squares of 16 go to matrix units where the target has them, in the layout of `mma.sync`. All else is plain
// arithmetic, for which a lane holds all of the two factors that its own sums need.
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

// A lane's sums are where some rows cross some columns. Those of a square of 16 are as two `mma.sync` have them.
template <int M, int N> struct __share {
    static constexpr bool is_square = M == 16 && N == 16;
    static constexpr int rows = is_square ? 2 : 1, columns = M * N / 32 / rows;

    static unsigned row(int index) { return is_square ? __gpu_lane() / 4 + 8 * index : __gpu_lane() * columns / N; }
    static unsigned column(int index) {
        return is_square ? __gpu_lane() % 4 * 2 + index % 2 + index / 2 * 8 : __gpu_lane() * columns % N + index;
    }
    static constexpr int row_of(int sum) { return is_square ? sum / 2 % 2 : 0; }
    static constexpr int column_of(int sum) { return is_square ? sum / 4 * 2 + sum % 2 : sum; }
};

#if __GPU_MATRIX_UNITS__
template <int M, int N, class T> constexpr bool __suits_units = M == 16 && N == 16 && std::is_same_v<T, __half>;
#else
template <int M, int N, class T> constexpr bool __suits_units = false;
#endif

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    using element_type = std::conditional_t<std::is_same_v<T, precision::tf32>, float, T>;
    using storage_element_type = element_type;
    using __own = __share<M, N>;
    static constexpr bool __is_a = std::is_same_v<Use, matrix_a>, __is_b = std::is_same_v<Use, matrix_b>;
    // Whether it holds whole rows of A, or whole columns of B.
    static constexpr bool __has_lines = (__is_a || __is_b) && !__suits_units<M, N, T>;
    static constexpr int num_elements = !__has_lines ? M * N / 32 : K * (__is_a ? __own::rows : __own::columns);
    static constexpr int num_storage_elements = num_elements;
    element_type x[num_elements];

    // Where in memory an element of this lane lies.
    static unsigned __index(int element, unsigned stride, bool is_by_rows) {
        unsigned row = __own::row(__own::row_of(element)), column = __own::column(__own::column_of(element));
        if (__has_lines) {
            row = __is_a ? __own::row(element / K) : element % K;
            column = __is_a ? element % K : __own::column(element / K);
        } else if (__is_b) {
            row = __own::column(element % 4);
            column = __own::row(element / 4);
        }
        return is_by_rows ? row * stride + column : column * stride + row;
    }
    unsigned __pair(int index) const {
        return __half_as_ushort(x[2 * index]) | unsigned(__half_as_ushort(x[2 * index + 1])) << 16;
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
    const auto load = [&](int i) { part.x[i] = from[Part::__index(i, stride, is_by_rows)]; };
    if constexpr (Part::__has_lines) {
#pragma unroll 1
        for (int i = 0; i < Part::num_elements; i++) load(i);
    } else {
#pragma unroll
        for (int i = 0; i < Part::num_elements; i++) load(i);
    }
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
#pragma unroll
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
    if constexpr (__suits_units<M, N, T>) {
#if __GPU_MATRIX_UNITS__
        const unsigned rows[] = {a.__pair(0), a.__pair(1), a.__pair(2), a.__pair(3)};
        const unsigned columns[] = {b.__pair(0), b.__pair(1), b.__pair(2), b.__pair(3)};
        __gpu_matrix_product(sums, rows, columns);
        __gpu_matrix_product(sums + 4, rows, columns + 2);
#endif
    } else {
#pragma unroll 1
        for (int k = 0; k < K; k++) {
#pragma unroll
            for (int i = 0; i < run; i++) {
                const Sum left = a.template __factor<Sum>(__share<M, N>::row_of(i) * K + k);
                sums[i] += left * b.template __factor<Sum>(__share<M, N>::column_of(i) * K + k);
            }
        }
    }
#pragma unroll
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
