// The product of dense matrices on a CPU. The operands are first packed into panels, which a block reads in order.
#include "gemm.cuh"
#include "product/panels.cuh"

// Bytes are multiplied as `Pairs`, so a packed element has two levels of them.
constexpr unsigned PACKED_LEVELS = sizeof(U) == 1 ? 2 : 1;
typedef std::conditional<PACKED_LEVELS == 2, Pairs, Total>::type Accumulator;

template <bool IS_A> __device__ Total packed_element(const U* first, Length stride, bool has_second) {
    if constexpr (PACKED_LEVELS == 1) {
        return Total(*first);
    } else {
        constexpr unsigned BITS = IS_A ? 16 : 8;
        const unsigned second = has_second ? first[stride] : 0;
        return (*first & ((1 << BITS) - 1)) | second << BITS;
    }
}

// Copies `all_levels` of each panel of `width` lines, so that a level is adjacent. A block does `PANEL_COLUMNS` packed
// levels. Lines past the matrix's `lines` are zero.
template <unsigned WIDTH>
__global__ void __launch_bounds__(PANEL_COLUMNS) pack(
    Total* packed, const U* from, unsigned lines, unsigned all_levels, Length line_stride, Length level_stride,
    Length step) {
    const unsigned depth = (all_levels + PACKED_LEVELS - 1) / PACKED_LEVELS;
    const unsigned parts = (depth - 1) / PANEL_COLUMNS + 1, panels = (lines - 1) / WIDTH + 1;
    const unsigned first = blockIdx.x % parts * PANEL_COLUMNS, panel = blockIdx.x / parts % panels,
                   batch = blockIdx.x / parts / panels;
    const unsigned levels = lesser<unsigned>(depth - first, PANEL_COLUMNS),
                   own_lines = lesser(lines - panel * WIDTH, WIDTH);
    packed += (Index(blockIdx.x / parts) * depth + first) * WIDTH;
    from += batch * step + panel * WIDTH * line_stride + first * PACKED_LEVELS * level_stride;
    const auto element = [&](unsigned line, unsigned level) {
        const U* const start = from + line * line_stride + level * PACKED_LEVELS * level_stride;
        const bool has_second = 2 * (first + level) + 1 < all_levels;
        return line < own_lines ? packed_element<WIDTH == PANEL_ROWS>(start, level_stride, has_second) : 0;
    };
    if constexpr (WIDTH == PANEL_COLUMNS) {
        for (unsigned level = 0; level < levels; ++level) {
            packed[level * WIDTH + threadIdx.x] = element(threadIdx.x, level);
        }
    } else if (threadIdx.x < levels) {
#pragma unroll
        for (unsigned line = 0; line < WIDTH; ++line) {
            packed[threadIdx.x * WIDTH + line] = element(line, threadIdx.x);
        }
    }
}

// The panel of `WIDTH` lines from `first` on, as `pack` has left it.
template <unsigned WIDTH> struct Packed {
    typedef Total Storage;
    typedef Accumulator Compute;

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
    multiply_panels<Accumulator>(panel, 1, depth, rows, columns, epilogue);
}
