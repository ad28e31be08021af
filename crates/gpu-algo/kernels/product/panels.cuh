// The product on a CPU. A block keeps its sums in registers: a lane for each column, and `PANEL_ROWS` sums for each
// lane.
//
// A's elements are broadcast one at a time, so A may lie in any way. B's columns have to be adjacent. A loader has:
//
// - `line(index)`, a pointer to the start of a line;
// - `offset(run)`, where one run of the depth starts in a line; and
// - `stride()`, how far apart a run's levels are.
#pragma once
#include "product/product.cuh"

typedef Tile<PANEL_ROWS, PANEL_COLUMNS> Panel;

// The depth is `runs` runs of `levels` each. Every lane that calls this has a column in B's memory.
template <class Accumulator, class LoaderA, class LoaderB, class Epilogue>
__device__ __forceinline__ void multiply_panels(
    Panel panel, unsigned runs, unsigned levels, const LoaderA& a, const LoaderB& b, const Epilogue& epilogue) {
    const typename LoaderA::Storage* rows[PANEL_ROWS];
#pragma unroll
    for (unsigned row = 0; row < PANEL_ROWS; ++row) rows[row] = a.line(panel.top + row);
    const typename LoaderB::Storage* const columns = b.line(panel.left);

    Accumulator sums[PANEL_ROWS] = {};
#pragma unroll 1
    for (unsigned run = 0; run < runs; ++run) {
        Long in_row = a.offset(run);
        const typename LoaderB::Storage* level = columns + b.offset(run);
#pragma unroll 1
        for (unsigned left = levels; left > 0; --left) {
            const Accumulator from_b = typename LoaderB::Compute(level[threadIdx.x]);
#pragma unroll
            for (unsigned row = 0; row < PANEL_ROWS; ++row) {
                const Accumulator from_a = typename LoaderA::Compute(rows[row][in_row]);
                sums[row] += from_a * from_b;
            }
            in_row += a.stride();
            level += b.stride();
        }
    }
    if (threadIdx.x >= panel.columns - panel.left) return;

    // The loop below indexes a copy, so that the sums stay in registers.
    Accumulator results[PANEL_ROWS];
#pragma unroll
    for (unsigned row = 0; row < PANEL_ROWS; ++row) results[row] = sums[row];
#pragma unroll 1
    for (unsigned row = 0; row < lesser<unsigned>(panel.rows - panel.top, PANEL_ROWS); ++row) {
        epilogue.store(panel.top + row, panel.left + threadIdx.x, results[row]);
    }
}
