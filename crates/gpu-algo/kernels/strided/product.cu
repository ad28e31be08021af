// Matrix products, contractions and convolutions of strided tensors. A has no stride along the columns, and B has none
// along the rows. The `BOUNDS` operands after B have no memory: they are A's coordinates along its
// padded axes.
#include "product/panels.cuh"
#include "product/rows.cuh"
#include "product/slices.cuh"
#include "product/strips.cuh"
#include "product/tiles.cuh"
#include "strided/operation.cuh"
#ifdef FACTOR
#include "product/pipeline.cuh"
#include "product/relay.cuh"
#endif

enum { A = A_OPERAND, B = B_OPERAND, FIRST_BOUND = B + 1 };
typedef COMPUTE Accumulator;
typedef DECODER Decoder;

// B's columns are in panels of `PANEL_WIDTH`.
struct Columns {
    unsigned len;
    Offsets strides;
    // How far B moves from one panel to the next, which differs once it is packed.
    int panel_stride;

    __device__ int offset_in_b(unsigned column) const {
        return int(column / PANEL_WIDTH) * panel_stride + int(column % PANEL_WIDTH) * strides.at[B];
    }

    // The same for a CPU's lane, whose block starts at a whole panel. The columns are adjacent there.
    __device__ int offset_in_strips(unsigned left, unsigned lane) const {
        return int(left / PANEL_WIDTH + lane / PANEL_WIDTH) * panel_stride + int(lane % PANEL_WIDTH);
    }
};

struct Access {
    // Whether whole quads can be loaded: of A along a run of the depth, and of B along the columns.
    unsigned is_a_aligned, is_b_aligned;
    // Whether whole chunks can be copied likewise, as they are.
    unsigned is_a_chunked, is_b_chunked;
    // The tiles that a CPU's block computes, one below the other.
    unsigned turns;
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

    // Where a quad starts, the levels of its run before it, and those from there to the run's end. Past the last quad
    // there are none.
    struct Place {
        Offsets shift;
        unsigned earlier, levels;
    };

    __device__ Place place(unsigned quad) const {
        // With whole quads in each run, the space's own division serves.
        const bool is_whole = DIVIDES_BY_PRODUCTS && space.sizes[0] % 4 == 0;
        const unsigned run = space.rank == 1 ? 0 : is_whole ? space.quotient(4 * quad, 0) : quad / run_quads;
        const unsigned level = (quad - run * run_quads) * 4;
        const Offsets shift = moved(locate<1>(space, run, Offsets{}), space.strides[0], level);
        return {shift, level, quad < quads ? space.sizes[0] - level : 0};
    }
};

// A's loader on a GPU. It gives zeros in the padding.
struct RowLoader {
    static constexpr bool IS_DEEP = true;
    typedef COMPUTE Compute;
    typedef Offsets Line;

    const A_STORAGE* data;
    const Space& rows;
    const Depth& depth;
    const Access& access;
    Offsets corner;

    // Rows past the last repeat it.
    __device__ Line line(unsigned row) const { return locate(rows, min(row, rows.len - 1), corner); }

#ifdef FACTOR
    __device__ bool is_chunked() const { return std::is_same<A_STORAGE, FACTOR>::value && access.is_a_chunked; }
    __device__ Depth::Place spot(unsigned level) const { return depth.place(level / 4); }

    __device__ Source source(const Line& line, const Depth::Place& place) const {
        const Offsets from = moved(line, place.shift, 1);
        const bool is_real = place.levels > 0 && access.is_inside(from);
        return {data + (is_real ? from.at[A] : 0), is_real};
    }
#endif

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
                if (k % 4 < place.levels && access.is_inside(from)) to[k / 4].at[k % 4] = Compute(data[from.at[A]]);
            }
        }
    }
};

// Decodes `N` levels of four columns, which are all in one word of the run that starts at `run`.
template <class Codes, unsigned N, class Compute, class Word>
__device__ void decode(Quad<Compute> (&to)[N], const Word* run, int stride, unsigned level) {
    const Quad<Word> words = load_quad<Word>(run + int(Codes::HEADER + level / Codes::PER_WORD) * stride);
    const Quad<Word> scales = load_quad<Word>(run);
    const Quad<Word> zeros = load_quad<Word>(run + int(Codes::HEADER - 1) * stride);
#pragma unroll
    for (unsigned k = 0; k < 4; ++k) {
        const Word header[] = {scales.at[k], zeros.at[k]};
        const Codes codes(header, 1);
        const Word word = words.at[k] >> level % Codes::PER_WORD * (32 / Codes::PER_WORD);
#pragma unroll
        for (unsigned i = 0; i < N; ++i) to[i].at[k] = codes.code(word, i) * codes.scale;
    }
}

// B's loader on a GPU.
struct ColumnLoader {
    static constexpr bool IS_DEEP = false;
    typedef COMPUTE Compute;
    struct Line {
        int offset;
        // The columns from the first of the four to the end of the matrix.
        int left;
    };

    const B_STORAGE* data;
    const Columns& columns;
    const Depth& depth;
    const Access& access;
    int corner;

    __device__ Line line(unsigned first) const {
        return {corner + columns.offset_in_b(first), int(columns.len - first)};
    }

#ifdef FACTOR
    __device__ bool is_chunked() const { return std::is_same<B_STORAGE, FACTOR>::value && access.is_b_chunked; }

    // The offset of a level, and how many there are from it to the end of its run.
    struct Spot {
        int offset, levels;
    };

    __device__ Spot spot(unsigned level) const {
        const Depth::Place place = depth.place(level / 4);
        const int skipped = level % 4;
        return {place.shift.at[B] + skipped * depth.space.strides[0].at[B], int(place.levels) - skipped};
    }

    __device__ Source source(Line line, Spot spot, int further) const {
        const bool is_real = further < spot.levels && line.left > 0;
        return {data + (is_real ? line.offset + spot.offset + further * depth.space.strides[0].at[B] : 0), is_real};
    }
#endif

    template <unsigned N> __device__ void load(Quad<Compute> (&to)[N], Line line, unsigned level) const {
#pragma unroll
        for (unsigned i = 0; i < N; ++i) to[i] = {};
        const Depth::Place place = depth.place(level / 4);
        if (place.levels == 0) return;
        const unsigned skipped = level % 4;
        const int stride = depth.space.strides[0].at[B];
        const int first = line.offset + place.shift.at[B] + int(skipped) * stride;
        if constexpr (Decoder::IS_SCALED) {
            const unsigned in_run = place.earlier + skipped;
            if (line.left > 0) decode<Decoder>(to, data + (first - int(in_run) * stride), stride, in_run);
        } else if (access.is_b_aligned) {
#pragma unroll
            for (unsigned i = 0; i < N; ++i) {
                if (skipped + i < place.levels && line.left > 0)
                    to[i] = load_quad<Compute>(data + (first + int(i) * stride));
            }
        } else {
#pragma unroll
            for (int k = 0; k < int(4 * N); ++k) {
                if (skipped + k / 4 >= place.levels || k % 4 >= line.left) continue;
                to[k / 4].at[k % 4] = Compute(data[first + k / 4 * stride + k % 4 * columns.strides.at[B]]);
            }
        }
    }
};

// The loader of either operand on a CPU, where A has been padded in memory. `locate_line` gives a line's offset.
template <class Element, int OPERAND, class LocateLine> struct PanelLoader {
    typedef Element Storage;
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

    __device__ void store(unsigned row, unsigned column, Accumulator sum) const {
        const Offsets offsets = moved(locate(rows, row, corner), lane_strides(columns.strides), column);
        out[offsets.at[0]] = finish(sum, offsets);
    }
};

// The same for quads. `load` gives what `finish` reads for one.
template <bool IS_WHOLE, class Out, class Load, class Finish> struct QuadEpilogue {
    Out* out;
    const Space& rows;
    const Columns& columns;
    Offsets corner;
    Load load;
    Finish finish;

    struct Fetched {
        Offsets first;
        unsigned remaining;
        Loaded loaded;
    };

    __device__ Fetched fetch(unsigned row, unsigned column) const {
        const Offsets first = moved(locate(rows, row, corner), lane_strides(columns.strides), column);
        const unsigned remaining = columns.len - column;
        return {first, remaining, load(Four<IS_WHOLE>{first, &columns.strides, remaining})};
    }

    __device__ void store(const Fetched& fetched, Quad<Accumulator> sums) const {
        const Four<IS_WHOLE> places = {fetched.first, &columns.strides, fetched.remaining};
        Quad<Out> results;
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) {
            // A sum past the last column means nothing, and must not raise a fault.
            if (k > 0 && CAN_FAULT && k >= places.count()) sums.at[k] = sums.at[k - 1];
            results.at[k] = finish(sums.at[k], fetched.loaded, k, places[k]);
        }
        store_four(out, places, results);
    }
};

#define PRODUCT_PARAMETERS \
    Space batches, Space rows, Space levels, Columns columns, Access access, Offsets start, Words words, PARAMETERS
#define EPILOGUE \
    const auto finish_one = [&](Accumulator sum, const Offsets& offsets) { \
        return finish(sum, offsets, words, ARGUMENTS); \
    }; \
    const Epilogue<OUT, decltype(finish_one)> epilogue = {out, rows, columns, corner, finish_one}
#define QUAD_EPILOGUE(is_whole) \
    const auto load_all = [&](const Four<is_whole>& places) { return load_for_finish(places, ARGUMENTS); }; \
    const auto finish_one = [&](Accumulator sum, const Loaded& loaded, unsigned index, const Offsets& offsets) { \
        return finish(sum, loaded, index, offsets, words, ARGUMENTS); \
    }; \
    const QuadEpilogue<is_whole, OUT, decltype(load_all), decltype(finish_one)> epilogue = { \
        out, rows, columns, corner, load_all, finish_one}

// Finds a GPU's block its matrices, unless it is one to spare.
#define QUAD_LOADERS \
    if (tile.batch >= batches.len) return; \
    const Offsets corner = locate(batches, tile.batch, start); \
    const Depth depth(levels); \
    const RowLoader a = {A_DATA, rows, depth, access, corner}; \
    const ColumnLoader b = {B_DATA, columns, depth, access, corner.at[B]}

#ifdef FACTOR
// With `IS_WHOLE`, A and B are whole chunks, and the other operands whole quads.
template <class Shape, bool IS_WHOLE>
__global__ void __launch_bounds__(Shape::THREADS, Shape::RESIDENT) product_pipeline(PRODUCT_PARAMETERS) {
#if __CUDA_ARCH__ >= 800
    const auto tile = Tile<Shape::HEIGHT, Shape::WIDTH>::in_bands(rows.len, columns.len);
    QUAD_LOADERS;
    QUAD_EPILOGUE(IS_WHOLE);
    multiply_on_units<FACTOR, IS_WHOLE>(Shape(), tile, 0, 4 * depth.quads, a, b).store(epilogue);
#endif
}
#endif

template <unsigned DOWN, unsigned ACROSS>
__global__ void __launch_bounds__(TILE_THREADS, (DOWN * ACROSS > 4 ? 1 : 2)) product_tiles(PRODUCT_PARAMETERS) {
    const auto tile = Tile<DOWN * TILE_UNIT, ACROSS * TILE_UNIT>::across_first(rows.len, columns.len);
    QUAD_LOADERS;
    QUAD_EPILOGUE(false);
    multiply_tiles<Accumulator>(tile, depth.quads, a, b, epilogue);
}

template <unsigned SIDE> __global__ void __launch_bounds__(SLICE_THREADS, 2) product_slices(PRODUCT_PARAMETERS) {
    const auto tile = Tile<SIDE, SIDE>::down_first(rows.len, columns.len);
    QUAD_LOADERS;
    QUAD_EPILOGUE(false);
    multiply_slices<Accumulator>(tile, depth.quads, a, b, epilogue);
}

template <unsigned WIDTH> __global__ void __launch_bounds__(ROW_THREADS) product_rows(PRODUCT_PARAMETERS) {
    const auto tile = Tile<1, WIDTH>::down_first(rows.len, columns.len);
    QUAD_LOADERS;
    QUAD_EPILOGUE(false);
    multiply_row<Accumulator>(tile, depth.quads, a, b, epilogue);
}

// The loaders of a CPU's block. Rows past the last repeat it.
#define PANEL_LOADERS(corner, left) \
    const auto locate_row = [&](unsigned row) { return locate(rows, min(row, rows.len - 1), corner).at[A]; }; \
    const auto locate_column = [&](unsigned column) { \
        return corner.at[B] + columns.offset_in_strips(left, column - left); \
    }; \
    const PanelLoader<A_STORAGE, A, decltype(locate_row)> a = {A_DATA, levels, locate_row}; \
    const PanelLoader<B_STORAGE, B, decltype(locate_column)> b = {B_DATA, levels, locate_column}

template <unsigned WIDTH> __global__ void __launch_bounds__(WIDTH) product_panels(PRODUCT_PARAMETERS) {
    const auto panel = Tile<1, WIDTH>::down_first(rows.len, columns.len);
    // B has no memory for the columns past its last.
    if (panel.batch >= batches.len || threadIdx.x >= columns.len - panel.left) return;
    const Offsets corner = locate(batches, panel.batch, start);
    PANEL_LOADERS(corner, panel.left);
    EPILOGUE;
    multiply_panels<Accumulator, Decoder>(panel, levels.runs, levels.sizes[0], a, b, epilogue);
}

template <unsigned WIDTH> __global__ void __launch_bounds__(WIDTH) product_strips(PRODUCT_PARAMETERS) {
    const unsigned height = access.turns * PANEL_ROWS;
    const auto block = Tile<1, WIDTH>::down_first((rows.len - 1) / height + 1, columns.len);
    if (block.batch >= batches.len) return;
    const Offsets corner = locate(batches, block.batch, start);
    PANEL_LOADERS(corner, block.left);
    EPILOGUE;
    const unsigned top = block.top * height;
    multiply_strips<Accumulator, Decoder>(
        top, min(height, rows.len - top), block.left, columns.len - block.left, levels.runs, levels.sizes[0], a, b,
        epilogue);
}
