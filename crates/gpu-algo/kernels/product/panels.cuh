// The product on a CPU. A block keeps its sums in registers: a lane for each column, and a sum for each of its rows
// in each lane.
//
// A's elements are broadcast one at a time, so A may lie in any way. B's columns have to be adjacent. A loader has:
//
// - `line(index)`, a pointer to the start of a line;
// - `offset(run)`, where one run of the depth starts in a line; and
// - `stride()`, how far apart a run's levels are.
#pragma once
#include "product/codes.cuh"
#include "product/product.cuh"

typedef Tile<PANEL_ROWS, PANEL_COLUMNS> Panel;

// Adds one level's products to the sums of some rows.
template <class LoaderA, class Accumulator, unsigned HEIGHT>
__device__ __forceinline__ void add_level(
    Accumulator (&sums)[HEIGHT], const typename LoaderA::Storage* const (&rows)[HEIGHT], Long in_row,
    Accumulator from_b) {
#pragma unroll
    for (unsigned row = 0; row < HEIGHT; ++row)
        sums[row] += Accumulator(typename LoaderA::Compute(rows[row][in_row])) * from_b;
}

// The depth is `runs` runs of `levels` each. Every lane that calls this has a column in B's memory.
template <class Accumulator, class Decoder = Uncoded, unsigned HEIGHT, class LoaderA, class LoaderB, class Epilogue>
__device__ __forceinline__ void multiply_panels(
    Tile<HEIGHT, PANEL_COLUMNS> panel, unsigned runs, unsigned levels, const LoaderA& a, const LoaderB& b,
    const Epilogue& epilogue) {
    static_assert(!Decoder::IS_SCALED || HEIGHT == 1, "a run's sum is scaled, which takes a register for each row");
    const typename LoaderA::Storage* rows[HEIGHT];
#pragma unroll
    for (unsigned row = 0; row < HEIGHT; ++row) rows[row] = a.line(panel.top + row);
    const typename LoaderB::Storage* const columns = b.line(panel.left + threadIdx.x);

    Accumulator sums[HEIGHT] = {};
#pragma unroll 1
    for (unsigned run = 0; run < runs; ++run) {
        Long in_row = a.offset(run);
        const typename LoaderB::Storage* level = columns + b.offset(run);
        const Decoder decoder(level, b.stride());
        level += Decoder::HEADER * b.stride();
        const Accumulator earlier = sums[0];
        if constexpr (Decoder::IS_SCALED) sums[0] = 0;
#pragma unroll 1
        for (unsigned left = levels / Decoder::PER_WORD; left > 0; --left) {
            const typename LoaderB::Storage word = *level;
#pragma unroll
            for (unsigned index = 0; index < Decoder::PER_WORD; ++index) {
                add_level<LoaderA, Accumulator>(
                    sums, rows, in_row, typename LoaderB::Compute(decoder.code(word, index)));
                in_row += a.stride();
            }
            level += b.stride();
        }
        if constexpr (Decoder::IS_SCALED) sums[0] = earlier + sums[0] * decoder.scale;
    }
    if (threadIdx.x >= panel.columns - panel.left) return;

    // The loop below indexes a copy, so that the sums stay in registers.
    Accumulator results[HEIGHT];
#pragma unroll
    for (unsigned row = 0; row < HEIGHT; ++row) results[row] = sums[row];
#pragma unroll 1
    for (unsigned row = 0; row < lesser<unsigned>(panel.rows - panel.top, HEIGHT); ++row) {
        epilogue.store(panel.top + row, panel.left + threadIdx.x, results[row]);
    }
}
