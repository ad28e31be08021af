// The product on a GPU's matrix units. Copies into a ring of slabs run some rounds ahead of the multiplications.
//
// A loader copies chunks here, where it can. `spot(level)` finds a place along the depth. One with `IS_DEEP` then gives
// `source(line, spot)`, and any other `source(line, spot, further)` for eight lines, that many levels further on. Where
// `is_chunked()` does not hold, the operand comes as quads through registers, and is rounded on the way.
#pragma once
#include "units/instructions.cuh"

// `Pipeline` in pipeline.rs chooses these. The products of `LAG` rounds may still run when the next round starts.
template <unsigned HEIGHT_, unsigned WIDTH_, unsigned STAGES_, unsigned LAG_, unsigned RESIDENT_> struct Pipeline {
    static constexpr unsigned HEIGHT = HEIGHT_, WIDTH = WIDTH_, STAGES = STAGES_, RESIDENT = RESIDENT_;
    static constexpr unsigned LAG = HAS_WARP_GROUPS ? LAG_ : 0;
    static constexpr unsigned THREADS = 32 * HEIGHT / WARP_ROWS;
};

template <class Factor> constexpr unsigned SLAB_DEPTH = LINE_BYTES / sizeof(Factor);

// A thread's share of the copies of one operand, of which a slab has `LINES` lines.
template <class Factor, class Loader, unsigned LINES, unsigned THREADS, bool IS_SURELY_CHUNKED> struct Feed {
    typedef Quad<typename Loader::Compute> Loaded;
    static constexpr unsigned LEVELS_IN_CHUNK = sizeof(Chunk) / sizeof(Factor);
    // The lines of a slab that the block copies at once.
    static constexpr unsigned TOGETHER = THREADS / LINE_CHUNKS;
    static constexpr unsigned COUNT = Loader::IS_DEEP ? LINES / TOGETHER : LINES / BAND_COLUMNS;
    static constexpr unsigned OWN_LEVELS = SLAB_DEPTH<Factor> / TOGETHER;
    static_assert(Loader::IS_DEEP || sizeof(Factor) == 2, "only 16-bit numbers are transposed as they are read");

    const Loader& loader;
    unsigned first_line;
    typename Loader::Line lines[COUNT];

    static __device__ unsigned own_chunk() { return threadIdx.x % LINE_CHUNKS; }
    static __device__ unsigned own_row() { return threadIdx.x / LINE_CHUNKS; }
    static __device__ unsigned own_line(unsigned i) {
        return Loader::IS_DEEP ? own_row() + i * TOGETHER : i * BAND_COLUMNS + own_chunk() * LEVELS_IN_CHUNK;
    }

    __device__ Feed(const Loader& loader, unsigned first_line) : loader(loader), first_line(first_line) {
#pragma unroll
        for (unsigned i = 0; i < COUNT; ++i) lines[i] = loader.line(first_line + own_line(i));
    }

    __device__ void fill(Chunk* slab, unsigned first_level) const {
        if constexpr (Loader::IS_DEEP)
            fill_deep(slab + slot(own_row(), own_chunk()), first_level + own_chunk() * LEVELS_IN_CHUNK);
        else fill_wide(slab, first_level + own_row() * OWN_LEVELS);
    }

    __device__ void fill_deep(Chunk* to, unsigned level) const {
        if (IS_SURELY_CHUNKED || loader.is_chunked()) {
            const auto spot = loader.spot(level);
#pragma unroll
            for (unsigned i = 0; i < COUNT; ++i) start_copy(to + i * THREADS, loader.source(lines[i], spot));
        } else if constexpr (!IS_SURELY_CHUNKED) {
            Loaded low[COUNT], high[COUNT];
            loader.load(low, lines, level / 4);
            loader.load(high, lines, level / 4 + 1);
#pragma unroll
            for (unsigned i = 0; i < COUNT; ++i) to[i * THREADS] = chunk_of<Factor>(low[i], high[i]);
        }
    }

    __device__ void fill_wide(Chunk* slab, unsigned level) const {
        const auto place = [&](unsigned band, unsigned further) {
            return slab + band * SLAB_DEPTH<Factor> * LINE_CHUNKS + slot(own_row() * OWN_LEVELS + further, own_chunk());
        };
        if (IS_SURELY_CHUNKED || loader.is_chunked()) {
            const auto spot = loader.spot(level);
#pragma unroll
            for (unsigned k = 0; k < COUNT * OWN_LEVELS; ++k) {
                const unsigned band = k / OWN_LEVELS, further = k % OWN_LEVELS;
                start_copy(place(band, further), loader.source(lines[band], spot, further));
            }
        } else if constexpr (!IS_SURELY_CHUNKED) {
#pragma unroll
            for (unsigned band = 0; band < COUNT; ++band) {
                Loaded left[OWN_LEVELS], right[OWN_LEVELS];
                loader.load(left, lines[band], level);
                loader.load(right, loader.line(first_line + own_line(band) + 4), level);
#pragma unroll
                for (unsigned k = 0; k < OWN_LEVELS; ++k) *place(band, k) = chunk_of<Factor>(left[k], right[k]);
            }
        }
    }
};

// The sums of a block. Without warp groups a warp has twice the rows and half the columns, which halves its loads of B.
template <class Factor, class Shape> struct Sums {
    typedef SumOf<Factor> Sum;
    static constexpr unsigned DOWN = HAS_WARP_GROUPS ? 1 : 2, WARP_COLUMNS = Shape::WIDTH / DOWN;
    // The spare sums spread a warp's stores over the banks.
    static constexpr unsigned PITCH = Shape::WIDTH + 8;

    Sum own[DOWN][WARP_COLUMNS / 2] = {};

    static __device__ unsigned top() { return threadIdx.x / 32 / DOWN * DOWN * WARP_ROWS; }
    static __device__ unsigned left() { return threadIdx.x / 32 % DOWN * WARP_COLUMNS; }

    template <bool IS_A_DEEP, bool IS_B_DEEP> __device__ void add(const Chunk* a, const Chunk* b) {
        constexpr unsigned DEPTH = SLAB_DEPTH<Factor>;
        open_products();
#pragma unroll
        for (unsigned step = 0; step < STEPS_IN_LINE; ++step) {
            if constexpr (HAS_WARP_GROUPS) {
                const unsigned group_top = top() / (4 * WARP_ROWS) * (4 * WARP_ROWS);
                start_product<Factor, IS_A_DEEP, IS_B_DEEP>(own[0], {a, group_top, step, DEPTH}, {b, 0, step, DEPTH});
            } else {
                unsigned rows[DOWN][4];
#pragma unroll
                for (unsigned i = 0; i < DOWN; ++i)
                    load_strip<IS_A_DEEP, false>(rows[i], {a, top() + i * WARP_ROWS, step, DEPTH});
                multiply_in_warp<Factor, IS_B_DEEP, DOWN>(own, rows, {b, left(), step, DEPTH});
            }
        }
        commit_products();
    }

    // Puts them in shared memory, in rows of `PITCH`.
    __device__ void spill(Sum* to) {
        struct alignas(8) Pair {
            Sum first, second;
        };
        settle(own[0]);
        Sum* const corner = to + (top() + threadIdx.x % 32 / 4) * PITCH + left() + threadIdx.x % 4 * 2;
#pragma unroll
        for (unsigned i = 0; i < DOWN; ++i) {
#pragma unroll
            for (unsigned pair = 0; pair < WARP_COLUMNS / 4; ++pair) {
                Sum* const place = corner + (i * WARP_ROWS + pair % 2 * 8) * PITCH + pair / 2 * 8;
                *reinterpret_cast<Pair*>(place) = {own[i][2 * pair], own[i][2 * pair + 1]};
            }
        }
    }
};

// A tile's sums in shared memory.
template <class Factor, class Shape> struct Spilled {
    typedef SumOf<Factor> Sum;
    static constexpr unsigned PITCH = Sums<Factor, Shape>::PITCH;
    Tile<Shape::HEIGHT, Shape::WIDTH> tile;
    const Sum* sums;

    // Neighbouring threads take neighbouring quads.
    template <class Epilogue> __device__ __forceinline__ void store(const Epilogue& epilogue) const {
        constexpr unsigned ACROSS = Shape::WIDTH / 4, TOGETHER = Shape::RESIDENT == 1 ? 8 : 4;
#pragma unroll 1
        for (unsigned first = threadIdx.x; first < Shape::HEIGHT * ACROSS; first += TOGETHER * Shape::THREADS) {
            const auto row = [&](unsigned k) { return (first + k * Shape::THREADS) / ACROSS; };
            const auto column = [&](unsigned k) { return (first + k * Shape::THREADS) % ACROSS * 4; };
            const auto is_inside = [&](unsigned k) {
                return tile.top + row(k) < tile.rows && tile.left + column(k) < tile.columns;
            };
            typename Epilogue::Fetched fetched[TOGETHER];
#pragma unroll
            for (unsigned k = 0; k < TOGETHER; ++k) {
                if (is_inside(k)) fetched[k] = epilogue.fetch(tile.top + row(k), tile.left + column(k));
            }
#pragma unroll
            for (unsigned k = 0; k < TOGETHER; ++k) {
                if (is_inside(k)) epilogue.store(fetched[k], load_quad<Sum>(sums + row(k) * PITCH + column(k)));
            }
        }
    }
};

// Sums the levels from `first_level` to `end_level`. The first is a multiple of a slab's depth, and so is the last
// unless it is the end of the depth.
template <
    class Factor, bool IS_SURELY_CHUNKED, unsigned HEIGHT, unsigned WIDTH, unsigned STAGES, unsigned LAG,
    unsigned RESIDENT, class LoaderA, class LoaderB>
__device__ __forceinline__ auto multiply_on_units(
    Pipeline<HEIGHT, WIDTH, STAGES, LAG, RESIDENT> shape, Tile<HEIGHT, WIDTH> tile, unsigned first_level,
    unsigned end_level, const LoaderA& a, const LoaderB& b) {
    typedef decltype(shape) Shape;
    constexpr unsigned DEPTH = SLAB_DEPTH<Factor>, AHEAD = Shape::STAGES - 1 - Shape::LAG;
    constexpr unsigned A_CHUNKS = Shape::HEIGHT * LINE_CHUNKS, STAGE_CHUNKS = A_CHUNKS + Shape::WIDTH * LINE_CHUNKS;
    const Feed<Factor, LoaderA, Shape::HEIGHT, Shape::THREADS, IS_SURELY_CHUNKED> feed_a(a, tile.top);
    const Feed<Factor, LoaderB, Shape::WIDTH, Shape::THREADS, IS_SURELY_CHUNKED> feed_b(b, tile.left);
    const auto after = [](unsigned stage) { return stage + 1 == Shape::STAGES ? 0 : stage + 1; };

    unsigned next_level = first_level, free_stage = 0;
    const auto refill = [&] {
        if (next_level < end_level) {
            feed_a.fill(all_chunks + free_stage * STAGE_CHUNKS, next_level);
            feed_b.fill(all_chunks + free_stage * STAGE_CHUNKS + A_CHUNKS, next_level);
        }
        commit_copies();
        next_level += DEPTH;
        free_stage = after(free_stage);
    };
#pragma unroll 1
    for (unsigned round = 0; round < AHEAD; ++round) refill();

    Sums<Factor, Shape> sums;
#pragma unroll 1
    for (unsigned level = first_level, stage = 0; level < end_level; level += DEPTH, stage = after(stage)) {
        wait_for_copies<AHEAD - 1>();
        // Whichever of the two does not wait goes first.
        if constexpr (!HAS_WARP_GROUPS) refill();
        const Chunk* const slabs = all_chunks + stage * STAGE_CHUNKS;
        sums.template add<LoaderA::IS_DEEP, LoaderB::IS_DEEP>(slabs, slabs + A_CHUNKS);
        if constexpr (HAS_WARP_GROUPS) refill();
        wait_for_products<Shape::LAG>();
    }
    wait_for_products<0>();

    SumOf<Factor>* const spilled = reinterpret_cast<SumOf<Factor>*>(all_chunks);
    static_assert(
        Shape::HEIGHT * Sums<Factor, Shape>::PITCH * 4 <= Shape::STAGES * STAGE_CHUNKS * sizeof(Chunk),
        "the sums fit the ring");
    __syncthreads();
    sums.spill(spilled);
    __syncthreads();
    return Spilled<Factor, Shape>{tile, spilled};
}
