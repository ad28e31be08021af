// The product of dense matrices on a GPU.
#include "gemm.cuh"
#include "product/tiles.cuh"

// The first `count` of four adjacent elements, and zeros for the rest. With `IS_ALIGNED` there are all or none.
template <bool IS_ALIGNED> __device__ Quad<Total> load_some(const U* from, int count) {
    Quad<Total> quad = {};
    if constexpr (IS_ALIGNED) {
        if (count > 0) quad = load_quad<Total>(from);
    } else {
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            if (k < count) quad.at[k] = Total(from[k]);
        }
    }
    return quad;
}

// A matrix in which each line's levels are adjacent.
template <bool IS_ALIGNED> struct DeepMatrix {
    static constexpr bool IS_DEEP = true;
    typedef Total Compute;
    typedef const U* Line;

    const U* data;
    unsigned lines, depth;

    // Lines past the last repeat it.
    __device__ Line line(unsigned index) const { return data + Index(lesser(index, lines - 1)) * depth; }

    template <unsigned N> __device__ void load(Quad<Total> (&to)[N], const Line (&from)[N], unsigned quad) const {
#pragma unroll
        for (unsigned i = 0; i < N; ++i) to[i] = load_some<IS_ALIGNED>(from[i] + 4 * quad, int(depth - 4 * quad));
    }
};

// A matrix in which each level's lines are adjacent.
template <bool IS_ALIGNED> struct WideMatrix {
    static constexpr bool IS_DEEP = false;
    typedef Total Compute;
    typedef unsigned Line;

    const U* data;
    unsigned lines, depth;

    __device__ Line line(unsigned first) const { return first; }

    template <unsigned N> __device__ void load(Quad<Total> (&to)[N], Line first, unsigned level) const {
        const U* from = data + Index(level) * lines + first;
#pragma unroll
        for (unsigned i = 0; i < N; ++i) {
            to[i] = load_some<IS_ALIGNED>(from + Index(i) * lines, level + i < depth ? int(lines - first) : 0);
        }
    }
};

template <bool IS_DEEP, bool IS_ALIGNED>
using Matrix = typename std::conditional<IS_DEEP, DeepMatrix<IS_ALIGNED>, WideMatrix<IS_ALIGNED>>::type;

// A thread has `DOWN` by `ACROSS` squares. Two blocks share a multiprocessor's registers unless the sums need them all.
template <unsigned DOWN, unsigned ACROSS, bool TRANSPOSES_A, bool TRANSPOSES_B, bool IS_ALIGNED, unsigned ACTIVATION>
__global__ void __launch_bounds__(TILE_THREADS, (DOWN * ACROSS * sizeof(Total) > 16 ? 1 : 2)) gemm_tiles(
    T* c, const U* a, const U* b, const T* bias, unsigned m, unsigned n, unsigned k, Length a_step, Length b_step,
    T alpha, T beta) {
    const auto tile = Tile<DOWN * TILE_UNIT, ACROSS * TILE_UNIT>::across_first(m, n);
    const Matrix<!TRANSPOSES_A, IS_ALIGNED> rows = {a + tile.batch * Index(a_step), m, k};
    const Matrix<TRANSPOSES_B, IS_ALIGNED> columns = {b + tile.batch * Index(b_step), n, k};
    const GemmEpilogue<IS_ALIGNED> epilogue = {c + tile.batch * Index(m) * n, bias, n, Total(alpha), Total(beta),
                                               Activation(ACTIVATION)};
    multiply_tiles<Total>(tile, (k + 3) / 4, rows, columns, epilogue);
}
