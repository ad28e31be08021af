// The matrix product on a CPU. The operands are packed into panels, and a block multiplies two panels with
// its sums in registers: a lane for each column, and `PANEL_ROWS` sums for each lane.
#include "epilogue.cuh"

// Copies `depth` levels of each panel of `width` lines, so that a level is adjacent. A block does `PANEL_COLUMNS` levels.
// Lines past the matrix's `lines` are zero.
template <unsigned WIDTH>
__global__ void __launch_bounds__(PANEL_COLUMNS) pack(
    T* packed, const T* from, unsigned lines, unsigned depth, Length line_stride, Length level_stride, Length step) {
    const unsigned parts = (depth - 1) / PANEL_COLUMNS + 1, panels = (lines - 1) / WIDTH + 1;
    const unsigned first = blockIdx.x % parts * PANEL_COLUMNS, panel = blockIdx.x / parts % panels, batch = blockIdx.x / parts / panels;
    const unsigned levels = lesser<unsigned>(depth - first, PANEL_COLUMNS), own_lines = lesser(lines - panel * WIDTH, WIDTH);
    packed += (Index(blockIdx.x / parts) * depth + first) * WIDTH;
    from += batch * step + panel * WIDTH * line_stride + first * level_stride;
    if constexpr (WIDTH == PANEL_COLUMNS) {
        for (unsigned level = 0; level < levels; ++level) {
            packed[level * WIDTH + threadIdx.x] = threadIdx.x < own_lines ? from[threadIdx.x * line_stride + level * level_stride] : 0;
        }
    } else if (threadIdx.x < levels) {
#pragma unroll
        for (unsigned line = 0; line < WIDTH; ++line) {
            packed[threadIdx.x * WIDTH + line] = line < own_lines ? from[line * line_stride + threadIdx.x * level_stride] : 0;
        }
    }
}

// Neighbouring blocks share their panel of B, which stays in a core's own cache.
__global__ void __launch_bounds__(PANEL_COLUMNS) multiply_panels(
    T* c, const T* a, const T* b, const T* bias, unsigned m, unsigned n, unsigned depth, Length a_step, Length b_step, T alpha, T beta, Activation activation) {
    const unsigned down = (m - 1) / PANEL_ROWS + 1, across = (n - 1) / PANEL_COLUMNS + 1;
    const unsigned top = blockIdx.x % down * PANEL_ROWS, left = blockIdx.x / down % across * PANEL_COLUMNS, batch = blockIdx.x / down / across;
    a += batch * a_step + Index(top) * depth;
    b += batch * b_step + Index(left) * depth + threadIdx.x;
    T sums[PANEL_ROWS] = {};
    for (Index level = 0; level < depth; ++level) {
        const T from_b = b[level * PANEL_COLUMNS];
#pragma unroll
        for (unsigned row = 0; row < PANEL_ROWS; ++row) sums[row] += a[level * PANEL_ROWS + row] * from_b;
    }
    if (threadIdx.x >= n - left) return;
    T results[PANEL_ROWS];
#pragma unroll
    for (unsigned row = 0; row < PANEL_ROWS; ++row) results[row] = alpha * sums[row];
    const T shift = bias ? bias[Index(left) + threadIdx.x] : 0;
    c += (batch * Index(m) + top) * n + left + threadIdx.x;
#pragma unroll 1
    for (unsigned row = 0; row < lesser<unsigned>(m - top, PANEL_ROWS); ++row, c += n) {
        *c = activate<T>(results[row] + (beta != 0 ? beta * *c : 0) + shift, activation);
    }
}
