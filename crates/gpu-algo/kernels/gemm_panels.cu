// The product of dense matrices on a CPU. The operands are first packed into panels, which a block reads in order.
#include "gemm.cuh"
#include "product/panels.cuh"

// Copies `depth` levels of each panel of `width` lines, so that a level is adjacent. A block does `PANEL_COLUMNS`
// levels. Lines past the matrix's `lines` are zero.
template <unsigned WIDTH>
__global__ void __launch_bounds__(PANEL_COLUMNS) pack(
    Total* packed, const U* from, unsigned lines, unsigned depth, Length line_stride, Length level_stride,
    Length step) {
    const unsigned parts = (depth - 1) / PANEL_COLUMNS + 1, panels = (lines - 1) / WIDTH + 1;
    const unsigned first = blockIdx.x % parts * PANEL_COLUMNS, panel = blockIdx.x / parts % panels,
                   batch = blockIdx.x / parts / panels;
    const unsigned levels = lesser<unsigned>(depth - first, PANEL_COLUMNS),
                   own_lines = lesser(lines - panel * WIDTH, WIDTH);
    packed += (Index(blockIdx.x / parts) * depth + first) * WIDTH;
    from += batch * step + panel * WIDTH * line_stride + first * level_stride;
    if constexpr (WIDTH == PANEL_COLUMNS) {
        for (unsigned level = 0; level < levels; ++level) {
            packed[level * WIDTH + threadIdx.x] =
                threadIdx.x < own_lines ? Total(from[threadIdx.x * line_stride + level * level_stride]) : 0;
        }
    } else if (threadIdx.x < levels) {
#pragma unroll
        for (unsigned line = 0; line < WIDTH; ++line) {
            packed[threadIdx.x * WIDTH + line] =
                line < own_lines ? Total(from[line * line_stride + threadIdx.x * level_stride]) : 0;
        }
    }
}

// The panel of `WIDTH` lines from `first` on, as `pack` has left it.
template <unsigned WIDTH> struct Packed {
    typedef Total Storage;
    typedef Total Compute;

    const Total* matrix;
    unsigned first, depth;

    __device__ const Total* line(unsigned index) const { return matrix + Index(first) * depth + (index - first); }
    __device__ Long offset(unsigned) const { return 0; }
    __device__ Long stride() const { return WIDTH; }
};

__global__ void __launch_bounds__(PANEL_COLUMNS) gemm_panels(
    T* c, const Total* a, const Total* b, const T* bias, unsigned m, unsigned n, unsigned depth, Length a_step,
    Length b_step, T alpha, T beta, Activation activation) {
    const Panel panel = Panel::down_first(m, n);
    const Packed<PANEL_ROWS> rows = {a + panel.batch * a_step, panel.top, depth};
    const Packed<PANEL_COLUMNS> columns = {b + panel.batch * b_step, panel.left, depth};
    const GemmEpilogue<false> epilogue = {
        c + panel.batch * Index(m) * n, bias, n, Total(alpha), Total(beta), activation};
    multiply_panels<Total>(panel, 1, depth, rows, columns, epilogue);
}
