// The product on a GPU for one row, as when a token is decoded. Reading B bounds it, so each element is read once and
// goes straight to a register.
//
// A block computes `WIDTH` results. Each thread sums a share of the depth for four columns.
#pragma once
#include "collectives.cuh"
#include "product/product.cuh"

template <class Accumulator> struct QuadSum {
    typedef Quad<Accumulator> Value;

    static __device__ Value combine(Value a, Value b) {
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) a.at[k] += b.at[k];
        return a;
    }
};

template <class Accumulator, unsigned WIDTH, class LoaderA, class LoaderB, class Epilogue>
__device__ __forceinline__ void multiply_row(
    Tile<1, WIDTH> tile, unsigned depth_quads, const LoaderA& a, const LoaderB& b, const Epilogue& epilogue) {
    constexpr unsigned ACROSS = WIDTH / 4, DOWN = ROW_THREADS / ACROSS;
    const unsigned column = tile.left + 4 * (threadIdx.x % ACROSS);
    const typename LoaderA::Line row[1] = {a.line(tile.top)};
    const typename LoaderB::Line columns = b.line(column);

    Quad<Accumulator> sums = {};
#pragma unroll 2
    for (unsigned quad = threadIdx.x / ACROSS; quad < depth_quads; quad += DOWN) {
        Quad<typename LoaderA::Compute> from_a[1];
        Quad<typename LoaderB::Compute> from_b[4];
        b.load(from_b, columns, 4 * quad);
        a.load(from_a, row, quad);
#pragma unroll
        for (unsigned k = 0; k < 16; ++k) {
            sums.at[k % 4] += Accumulator(from_a[0].at[k / 4]) * Accumulator(from_b[k / 4].at[k % 4]);
        }
    }
    sums = block_total<QuadSum<Accumulator>, DOWN, ACROSS>(sums);
    if (threadIdx.x < ACROSS && column < tile.columns) epilogue.store(epilogue.fetch(tile.top, column), sums);
}
