// The product on a GPU, where there are too few results to fill it with large tiles, as for one image or sentence.
//
// A block computes 32 by 32 results. Each warp sums a slice of the depth, and their sums are added at the end.
#pragma once
#include "product/product.cuh"

constexpr unsigned SLICE_THREADS = 32 * SLICE_WARPS;

// Makes what a warp has staged visible to all its lanes.
__device__ inline void sync_warp() {
    if constexpr (WARPS_RUN_FREE) __syncwarp();
    else __syncthreads();
}

template <class Accumulator, class LoaderA, class LoaderB, class Epilogue>
__device__ __forceinline__ void multiply_slices(
    Tile<SLICE_SIDE, SLICE_SIDE> tile, unsigned depth_quads, const LoaderA& a, const LoaderB& b,
    const Epilogue& epilogue) {
    static_assert(LoaderA::IS_DEEP && !LoaderB::IS_DEEP, "A is loaded along its rows, and so is B");
    typedef Quad<Accumulator> Staged;
    static_assert(SLICE_SIDE == 32, "a warp has a lane for each 4 by 8 results");
    constexpr unsigned SIDE = SLICE_SIDE, QUADS_ACROSS = SIDE / 4, B_START = 4 * SIDE;
    // A warp's slabs of A and B, 16 levels deep. At the end the same memory holds its sums.
    __shared__ Staged staged[SLICE_WARPS][SIDE * QUADS_ACROSS];

    const unsigned warp = threadIdx.x / 32;
    const unsigned lane = threadIdx.x % 32;
    Staged* const own = staged[warp];

    // A thread loads one quad of the depth, for four rows and for four columns.
    const unsigned own_quad = lane / 8;
    const unsigned own_line = lane % 8;
    typename LoaderA::Line rows[4];
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) rows[i] = a.line(tile.top + own_line + 8 * i);
    const typename LoaderB::Line columns = b.line(tile.left + 4 * own_line);
    Quad<typename LoaderA::Compute> next_a[4];
    Quad<typename LoaderB::Compute> next_b[4];
    const auto load = [&](unsigned quad) {
        a.load(next_a, rows, quad);
        b.load(next_b, columns, 4 * quad);
    };

    // A thread sums 4 rows by 8 columns. Lanes 1 apart share their rows and lanes 2 apart their columns, which
    // halves the cost of reading shared memory.
    const unsigned x = lane % 2 + lane / 16 * 2;
    const unsigned y = lane / 2 % 8;
    Accumulator sums[4][8] = {};
    load(4 * warp + own_quad);
#pragma unroll 1
    for (unsigned first = 0; first < depth_quads; first += 4 * SLICE_WARPS) {
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) {
            own[own_quad * SIDE + own_line + 8 * i] = converted<Accumulator>(next_a[i]);
            own[B_START + (4 * own_quad + i) * QUADS_ACROSS + own_line] = converted<Accumulator>(next_b[i]);
        }
        sync_warp();
        load(first + 4 * (SLICE_WARPS + warp) + own_quad);
        if (first + 4 * warp < depth_quads) {
#pragma unroll
            for (unsigned quad = 0; quad < 4; ++quad) {
                Staged from_a[4];
#pragma unroll
                for (unsigned i = 0; i < 4; ++i) from_a[i] = own[quad * SIDE + y + 8 * i];
#pragma unroll
                for (unsigned level = 0; level < 4; ++level) {
                    const unsigned line = B_START + (4 * quad + level) * QUADS_ACROSS + x;
                    const Staged from_b[2] = {own[line], own[line + 4]};
#pragma unroll
                    for (unsigned k = 0; k < 32; ++k) {
                        sums[k / 8][k % 8] += from_a[k / 8].at[level] * from_b[k / 4 % 2].at[k % 4];
                    }
                }
            }
        }
        sync_warp();
    }

    // Each row's quads are in another order, so that a column of them does not fall into one bank.
    const auto slot = [](unsigned row, unsigned quad) { return row * QUADS_ACROSS + (quad ^ row % 4 * 2); };
#pragma unroll
    for (unsigned k = 0; k < 8; ++k) {
        const Accumulator* four = sums[k / 2] + k % 2 * 4;
        own[slot(y + 8 * (k / 2), x + k % 2 * 4)] = Staged{{four[0], four[1], four[2], four[3]}};
    }
    __syncthreads();
#pragma unroll 1
    for (unsigned share = threadIdx.x; share < SIDE * QUADS_ACROSS; share += SLICE_THREADS) {
        const unsigned row = share / QUADS_ACROSS;
        const unsigned quad = share % QUADS_ACROSS;
        if (tile.top + row >= tile.rows || tile.left + 4 * quad >= tile.columns) continue;
        Staged total = {};
#pragma unroll
        for (unsigned other = 0; other < SLICE_WARPS; ++other) {
            const Staged part = staged[other][slot(row, quad)];
#pragma unroll
            for (unsigned k = 0; k < 4; ++k) total.at[k] += part.at[k];
        }
        epilogue.store(epilogue.fetch(tile.top + row, tile.left + 4 * quad), total);
    }
}
