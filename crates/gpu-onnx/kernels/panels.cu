// The product on a CPU. A block keeps its sums in registers: a lane for each column, and `PANEL_ROWS` sums for each lane.
// A is read where it lies, an element at a time. It has been padded, and B's columns are adjacent.
#include "product.cuh"

__global__ void __launch_bounds__(LANES) multiply_panels(
    Space batches, Space rows, Space depth, Columns columns, Offsets start, Words words, PARAMETERS) {
    const Tile tile(rows, columns, PANEL_ROWS, LANES);
    if (tile.batch >= batches.len || threadIdx.x >= columns.len - tile.left) return;
    const Offsets corner = locate(batches, tile.batch, start);
    // Rows past the last repeat it.
    const float* a[PANEL_ROWS];
#pragma unroll
    for (unsigned row = 0; row < PANEL_ROWS; ++row) a[row] = p1 + locate(rows, min(tile.top + row, rows.len - 1), corner).at[A];
    const float* const panel = p2 + (corner.at[B] + int(tile.panel) * columns.panel_stride);

    float sums[PANEL_ROWS] = {};
    const Long a_stride = depth.strides[0].at[A], b_stride = depth.strides[0].at[B];
#pragma unroll 1
    for (unsigned run = 0; run < depth.runs; ++run) {
        const Offsets shift = locate<1>(depth, run, Offsets{});
        const float* b = panel + shift.at[B];
        Long level = shift.at[A];
#pragma unroll 1
        for (unsigned left = depth.sizes[0]; left > 0; --left, level += a_stride, b += b_stride) {
            const float from_b = b[threadIdx.x];
#pragma unroll
            for (unsigned row = 0; row < PANEL_ROWS; ++row) sums[row] += a[row][level] * from_b;
        }
    }

    // The loop below indexes a copy, so that the sums stay in registers.
    float results[PANEL_ROWS];
#pragma unroll
    for (unsigned row = 0; row < PANEL_ROWS; ++row) results[row] = sums[row];
#pragma unroll 1
    for (unsigned row = 0; row < min(rows.len - tile.top, unsigned(PANEL_ROWS)); ++row) {
        const Offsets offsets = moved(locate(rows, tile.top + row, corner), columns.strides, tile.left + threadIdx.x);
        out[offsets.at[0]] = after(results[row], offsets, words, ARGUMENTS);
    }
}
