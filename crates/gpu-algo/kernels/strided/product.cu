// Matrix products, contractions and convolutions of strided tensors. A has no stride along the columns, and B has none
// along the rows. The `BOUNDS` operands from `FIRST_BOUND` on have no memory: they are A's coordinates along its
// padded axes.
#include "product/panels.cuh"
#include "product/slices.cuh"
#include "product/tiles.cuh"
#include "strided/operation.cuh"

enum { A = A_OPERAND, B = B_OPERAND };

// B's columns are in panels of `PANEL_WIDTH`.
struct Columns {
    unsigned len;
    Offsets strides;
    // How far B moves from one panel to the next, which differs once it is packed.
    int panel_stride;

    __device__ int offset_in_b(unsigned column) const {
        return int(column / PANEL_WIDTH) * panel_stride + int(column % PANEL_WIDTH) * strides.at[B];
    }
};

struct Access {
    // Whether whole quads can be loaded: of A along a run of the depth, and of B along the columns.
    unsigned is_a_aligned, is_b_aligned;
    // The sizes of A's padded axes, and one spare, since C++ has no empty arrays.
    unsigned bounds[BOUNDS + 1];

    __device__ bool is_inside(const Offsets& offsets) const {
        bool is_inside = true;
#pragma unroll
        for (int k = 0; k < BOUNDS; ++k) is_inside &= unsigned(offsets.at[FIRST_BOUND + k]) < bounds[k];
        return is_inside;
    }
};

// The depth as a GPU walks it, with each run rounded up to whole quads.
struct Depth {
    const Space& space;
    unsigned run_quads, quads;

    __device__ explicit Depth(const Space& space)
        : space(space), run_quads((space.sizes[0] + 3) / 4), quads(run_quads * space.runs) {}

    // Where a quad starts, and the levels from there to the end of its run. Past the last quad there are none.
    struct Place {
        Offsets shift;
        unsigned levels;
    };

    __device__ Place place(unsigned quad) const {
        const unsigned run = space.rank > 1 ? quad / run_quads : 0;
        const unsigned level = (quad - run * run_quads) * 4;
        const Offsets shift = moved(locate<1>(space, run, Offsets{}), space.strides[0], level);
        return {shift, quad < quads ? space.sizes[0] - level : 0};
    }
};

// A's loader on a GPU. It gives zeros in the padding.
struct RowLoader {
    static constexpr bool IS_DEEP = true;
    typedef COMPUTE Compute;
    typedef Offsets Line;

    const InMemory<A_STORAGE>* data;
    const Space& rows;
    const Depth& depth;
    const Access& access;
    Offsets corner;

    // Rows past the last repeat it.
    __device__ Line line(unsigned row) const { return locate(rows, min(row, rows.len - 1), corner); }

    template <unsigned N> __device__ void load(Quad<Compute> (&to)[N], const Line (&lines)[N], unsigned quad) const {
#pragma unroll
        for (unsigned i = 0; i < N; ++i) to[i] = {};
        const Depth::Place place = depth.place(quad);
        if (place.levels == 0) return;
        if (access.is_a_aligned) {
#pragma unroll
            for (unsigned i = 0; i < N; ++i) {
                const Offsets from = moved(lines[i], place.shift, 1);
                if (access.is_inside(from)) to[i] = load_quad<Compute>(data + from.at[A]);
            }
        } else {
#pragma unroll
            for (unsigned k = 0; k < 4 * N; ++k) {
                const Offsets from = moved(moved(lines[k / 4], place.shift, 1), depth.space.strides[0], k % 4);
                if (k % 4 < place.levels && access.is_inside(from)) to[k / 4].at[k % 4] = data[from.at[A]];
            }
        }
    }
};

// B's loader on a GPU.
struct ColumnLoader {
    static constexpr bool IS_DEEP = false;
    typedef COMPUTE Compute;
    struct Line {
        int offset;
        // The columns from the first of the four to the end of the matrix.
        int left;
    };

    const InMemory<B_STORAGE>* data;
    const Columns& columns;
    const Depth& depth;
    const Access& access;
    int corner;

    __device__ Line line(unsigned first) const {
        return {corner + columns.offset_in_b(first), int(columns.len - first)};
    }

    template <unsigned N> __device__ void load(Quad<Compute> (&to)[N], Line line, unsigned level) const {
#pragma unroll
        for (unsigned i = 0; i < N; ++i) to[i] = {};
        const Depth::Place place = depth.place(level / 4);
        if (place.levels == 0) return;
        const unsigned skipped = level % 4;
        const int stride = depth.space.strides[0].at[B];
        const int first = line.offset + place.shift.at[B] + int(skipped) * stride;
        if (access.is_b_aligned) {
#pragma unroll
            for (unsigned i = 0; i < N; ++i) {
                if (skipped + i < place.levels && line.left > 0)
                    to[i] = load_quad<Compute>(data + (first + int(i) * stride));
            }
        } else {
#pragma unroll
            for (int k = 0; k < int(4 * N); ++k) {
                if (skipped + k / 4 >= place.levels || k % 4 >= line.left) continue;
                to[k / 4].at[k % 4] = data[first + k / 4 * stride + k % 4 * columns.strides.at[B]];
            }
        }
    }
};

// The loader of either operand on a CPU, where A has been padded in memory. `locate_line` gives a line's offset.
template <class Element, int OPERAND, class LocateLine> struct PanelLoader {
    typedef InMemory<Element> Storage;
    typedef COMPUTE Compute;

    const Storage* data;
    const Space& depth;
    LocateLine locate_line;

    __device__ const Storage* line(unsigned index) const { return data + locate_line(index); }
    __device__ Long offset(unsigned run) const { return locate<1>(depth, run, Offsets{}).at[OPERAND]; }
    __device__ Long stride() const { return depth.strides[0].at[OPERAND]; }
};

// Stores what `finish` makes of each sum and its offsets.
template <class Out, class Finish> struct Epilogue {
    Out* out;
    const Space& rows;
    const Columns& columns;
    Offsets corner;
    Finish finish;

    __device__ void store(unsigned row, unsigned column, ACCUMULATOR sum) const {
        const Offsets offsets = moved(locate(rows, row, corner), columns.strides, column);
        out[offsets.at[0]] = finish(sum, offsets);
    }

    __device__ void store(unsigned row, unsigned column, Quad<ACCUMULATOR> sums) const {
        const Offsets at_row = locate(rows, row, corner);
        // Columns past the last repeat the first. With no branch between them, the four wait for their operands
        // together.
        Out results[4];
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) {
            const bool is_real = column + k < columns.len;
            const Offsets offsets = moved(at_row, columns.strides, is_real ? column + k : column);
            results[k] = finish(is_real ? sums.at[k] : sums.at[0], offsets);
        }
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) {
            if (column + k < columns.len) out[moved(at_row, columns.strides, column + k).at[0]] = results[k];
        }
    }
};

template <class Out, class Finish>
__device__ Epilogue<Out, Finish> epilogue_of(
    Out* out, const Space& rows, const Columns& columns, Offsets corner, Finish finish) {
    return {out, rows, columns, corner, finish};
}

#define PRODUCT_PARAMETERS \
    Space batches, Space rows, Space levels, Columns columns, Access access, Offsets start, Words words, PARAMETERS
#define FINISH [&](ACCUMULATOR sum, const Offsets& offsets) { return finish(sum, offsets, words, ARGUMENTS); }

template <unsigned DOWN, unsigned ACROSS>
__global__ void __launch_bounds__(TILE_THREADS, 2) product_tiles(PRODUCT_PARAMETERS) {
    const auto tile = Tile<DOWN * TILE_UNIT, ACROSS * TILE_UNIT>::across_first(rows.len, columns.len);
    if (tile.batch >= batches.len) return;
    const Offsets corner = locate(batches, tile.batch, start);
    const Depth depth(levels);
    const RowLoader a = {A_DATA, rows, depth, access, corner};
    const ColumnLoader b = {B_DATA, columns, depth, access, corner.at[B]};
    multiply_tiles<ACCUMULATOR>(tile, depth.quads, a, b, epilogue_of(out, rows, columns, corner, FINISH));
}

template <unsigned SIDE> __global__ void __launch_bounds__(SLICE_THREADS, 2) product_slices(PRODUCT_PARAMETERS) {
    const auto tile = Tile<SIDE, SIDE>::down_first(rows.len, columns.len);
    if (tile.batch >= batches.len) return;
    const Offsets corner = locate(batches, tile.batch, start);
    const Depth depth(levels);
    const RowLoader a = {A_DATA, rows, depth, access, corner};
    const ColumnLoader b = {B_DATA, columns, depth, access, corner.at[B]};
    multiply_slices<ACCUMULATOR>(tile, depth.quads, a, b, epilogue_of(out, rows, columns, corner, FINISH));
}

template <unsigned HEIGHT, unsigned WIDTH> __global__ void __launch_bounds__(WIDTH) product_panels(PRODUCT_PARAMETERS) {
    const auto panel = Tile<HEIGHT, WIDTH>::down_first(rows.len, columns.len);
    // B has no memory for the columns past its last.
    if (panel.batch >= batches.len || threadIdx.x >= columns.len - panel.left) return;
    const Offsets corner = locate(batches, panel.batch, start);
    // Rows past the last repeat it.
    const auto locate_row = [&](unsigned row) { return locate(rows, min(row, rows.len - 1), corner).at[A]; };
    const auto locate_column = [&](unsigned column) { return corner.at[B] + columns.offset_in_b(column); };
    const PanelLoader<A_STORAGE, A, decltype(locate_row)> a = {A_DATA, levels, locate_row};
    const PanelLoader<B_STORAGE, B, decltype(locate_column)> b = {B_DATA, levels, locate_column};
    const auto epilogue = epilogue_of(out, rows, columns, corner, FINISH);
    multiply_panels<ACCUMULATOR>(panel, levels.runs, levels.sizes[0], a, b, epilogue);
}
