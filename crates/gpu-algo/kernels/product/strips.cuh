// The product on a CPU, for a block that computes several tiles with the same columns of B, one below the other.
//
// It goes along the depth in chunks, whose part of B stays in the nearest cache while every tile takes its turn.
// Narrow weights are unpacked once for all those turns. The loaders are as in `panels.cuh`.
#pragma once
#include "product/panels.cuh"

constexpr unsigned MOST_STRIP_ROWS = MOST_PANEL_TURNS * PANEL_ROWS;
static_assert(MOST_STRIP_ROWS <= PANEL_COLUMNS, "each row is found by a thread");

// Some levels of some runs: a piece of one long run, or several whole short ones.
struct LevelChunk {
    unsigned first_run, end_run, first_level, levels;
};

template <class Decoder, class Compute, class LoaderB>
__device__ __forceinline__ void unpack_chunk(
    Compute (&to)[CHUNK_LEVELS], LevelChunk chunk, const LoaderB& b, const typename LoaderB::Storage* column) {
    unsigned count = 0;
#pragma unroll 1
    for (unsigned run = chunk.first_run; run < chunk.end_run; ++run) {
        const typename LoaderB::Storage* level = column + b.offset(run);
        const Decoder decoder(level, b.stride());
        level += (Decoder::HEADER + chunk.first_level / Decoder::PER_WORD) * b.stride();
#pragma unroll 1
        for (unsigned left = chunk.levels / Decoder::PER_WORD; left > 0; --left) {
            const typename LoaderB::Storage word = *level;
#pragma unroll
            for (unsigned index = 0; index < Decoder::PER_WORD; ++index) {
                Compute value = Compute(decoder.code(word, index));
                if constexpr (Decoder::IS_SCALED) value *= decoder.scale;
                to[count + index] = value;
            }
            count += Decoder::PER_WORD;
            level += b.stride();
        }
    }
}

// The block has `height` rows from `top`, and `width` columns from `left`. Every thread of it makes the call.
template <class Accumulator, class Decoder, class LoaderA, class LoaderB, class Epilogue>
__device__ __forceinline__ void multiply_strips(
    unsigned top, unsigned height, unsigned left, unsigned width, unsigned runs, unsigned levels, const LoaderA& a,
    const LoaderB& b, const Epilogue& epilogue) {
    typedef typename LoaderB::Storage Stored;
    constexpr bool UNPACKS = Decoder::IS_SCALED || std::is_class<Stored>::value;
    __shared__ int row_offsets[PANEL_COLUMNS];
    row_offsets[threadIdx.x] = a.locate_line(top + threadIdx.x);
    __syncthreads();
    // B has no memory for the columns past its last.
    if (threadIdx.x >= width) return;
    const Stored* const column = b.line(left + threadIdx.x);

    Accumulator totals[MOST_STRIP_ROWS];
    Accumulator unpacked[CHUNK_LEVELS];
    const auto add_chunk = [&](LevelChunk chunk, unsigned first_row) {
        const typename LoaderA::Storage* rows[PANEL_ROWS];
        Accumulator sums[PANEL_ROWS];
#pragma unroll
        for (unsigned row = 0; row < PANEL_ROWS; ++row) {
            rows[row] = a.data + row_offsets[first_row + row];
            sums[row] = totals[first_row + row];
        }
        unsigned index = 0;
#pragma unroll 1
        for (unsigned run = chunk.first_run; run < chunk.end_run; ++run) {
            Long in_row = a.offset(run) + chunk.first_level * a.stride();
            const Stored* level = column + (b.offset(run) + chunk.first_level * b.stride());
#pragma unroll 1
            for (const unsigned end = index + chunk.levels; index < end; ++index) {
                add_level<LoaderA>(sums, rows, in_row, UNPACKS ? unpacked[index] : Accumulator(*level));
                in_row += a.stride();
                level += b.stride();
            }
        }
#pragma unroll
        for (unsigned row = 0; row < PANEL_ROWS; ++row) totals[first_row + row] = sums[row];
    };

#pragma unroll 1
    for (unsigned row = 0; row < (height + PANEL_ROWS - 1) / PANEL_ROWS * PANEL_ROWS; ++row) totals[row] = 0;
    const unsigned runs_in_chunk = greater(CHUNK_LEVELS / greater(levels, 1u), 1u);
#pragma unroll 1
    for (unsigned run = 0; run < runs; run += runs_in_chunk) {
#pragma unroll 1
        for (unsigned level = 0; level < levels; level += CHUNK_LEVELS) {
            const LevelChunk chunk = {
                run, lesser(run + runs_in_chunk, runs), level, lesser<unsigned>(levels - level, CHUNK_LEVELS)};
            if constexpr (UNPACKS) unpack_chunk<Decoder>(unpacked, chunk, b, column);
#pragma unroll 1
            for (unsigned first_row = 0; first_row < height; first_row += PANEL_ROWS) add_chunk(chunk, first_row);
        }
    }
#pragma unroll 1
    for (unsigned row = 0; row < height; ++row) epilogue.store(top + row, left + threadIdx.x, totals[row]);
}
