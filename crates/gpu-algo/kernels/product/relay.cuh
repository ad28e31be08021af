// The product on matrix units where there is only `mma.sync`, as on WebGPU. It has the loaders of `pipeline.cuh`.
//
// The next slabs wait in registers while the last are multiplied. A lane then loads its operands as whole chunks. That
// gives it other levels and columns than the instruction names. The levels are the same for A and B, so their order
// does not matter, and the columns are chosen so that a lane ends with whole quads.
#pragma once
#include "units/instructions.cuh"

// `Pipeline` in pipeline.rs chooses these.
template <unsigned HEIGHT_, unsigned WIDTH_, unsigned WARP_HEIGHT> struct Relay {
    static constexpr unsigned HEIGHT = HEIGHT_, WIDTH = WIDTH_, RESIDENT = 1;
    static constexpr unsigned DOWN = WARP_HEIGHT / WARP_ROWS, ACROSS = WIDTH / BAND_COLUMNS;
    static constexpr unsigned THREADS = 32 * HEIGHT / WARP_HEIGHT * ACROSS;

    static __device__ unsigned top() { return threadIdx.x / 32 / ACROSS * WARP_HEIGHT; }
    static __device__ unsigned left() { return threadIdx.x / 32 % ACROSS * BAND_COLUMNS; }
};

// A slab has this many levels. Lane `l` of each four multiplies the eight from `8 * l` on.
constexpr unsigned RELAY_DEPTH = 32, RELAY_CHUNKS = RELAY_DEPTH / 8;

// In both kinds of slab, the chunks that eight neighbouring lanes load are in different banks.
__device__ inline unsigned deep_slot(unsigned line, unsigned chunk) {
    return (line * RELAY_CHUNKS + chunk) ^ (line / 4 & 4);
}
// Here a word has two levels of one line, and a chunk has those of a quad of lines.
template <unsigned LINES> __device__ unsigned wide_slot(unsigned pair, unsigned quad) {
    return pair * (LINES / 4) + (quad ^ pair / 4);
}

// A thread's share of one operand's slab, on its way to shared memory.
template <class Factor, class Loader, unsigned LINES, unsigned THREADS, bool IS_SURELY_CHUNKED> struct Baton {
    static constexpr bool IS_DEEP = Loader::IS_DEEP;
    static constexpr unsigned COUNT = LINES * RELAY_CHUNKS / THREADS;
    // The threads whose chunks are adjacent in memory.
    static constexpr unsigned RUN = IS_DEEP ? RELAY_CHUNKS : LINES / 8;

    const Loader& loader;
    unsigned first_line;
    typename Loader::Line lines[IS_DEEP ? COUNT : 1];
    Chunk chunks[COUNT];

    static __device__ unsigned own_chunk() { return threadIdx.x % RUN; }
    static __device__ unsigned own_line(unsigned i) {
        return IS_DEEP ? threadIdx.x / RUN + i * (THREADS / RUN) : 8 * own_chunk();
    }
    static __device__ unsigned own_level() { return IS_DEEP ? 8 * own_chunk() : threadIdx.x / RUN * COUNT; }

    __device__ Baton(const Loader& loader, unsigned first_line) : loader(loader), first_line(first_line) {
#pragma unroll
        for (unsigned i = 0; i < (IS_DEEP ? COUNT : 1); ++i) lines[i] = loader.line(first_line + own_line(i));
    }

    __device__ void load(unsigned first_level) {
        const unsigned level = first_level + own_level();
        if (IS_SURELY_CHUNKED || loader.is_chunked()) {
            const auto spot = loader.spot(level);
#pragma unroll
            for (unsigned i = 0; i < COUNT; ++i) {
                if constexpr (IS_DEEP) chunks[i] = chunk_at(loader.source(lines[i], spot));
                else chunks[i] = chunk_at(loader.source(lines[0], spot, i));
            }
        } else if constexpr (!IS_SURELY_CHUNKED) {
            Quad<typename Loader::Compute> low[COUNT], high[COUNT];
            if constexpr (IS_DEEP) {
                loader.load(low, lines, level / 4);
                loader.load(high, lines, level / 4 + 1);
            } else {
                loader.load(low, lines[0], level);
                loader.load(high, loader.line(first_line + own_line(0) + 4), level);
            }
#pragma unroll
            for (unsigned i = 0; i < COUNT; ++i) chunks[i] = chunk_of<Factor>(low[i], high[i]);
        }
    }

    __device__ void stage(Chunk* slab) const {
#pragma unroll
        for (unsigned i = 0; i < COUNT; ++i) {
            if constexpr (IS_DEEP) {
                slab[deep_slot(own_line(i), own_chunk())] = chunks[i];
            } else {
                const unsigned side = i % 2;
                Chunk pairs;
#pragma unroll
                for (unsigned k = 0; k < 4; ++k) {
                    const unsigned first = chunks[i - side].words[2 * side + k / 2];
                    const unsigned second = chunks[i - side + 1].words[2 * side + k / 2];
                    pairs.words[k] = k % 2 ? first >> 16 | (second & 0xffff0000) : (first & 0xffff) | second << 16;
                }
                slab[wide_slot<LINES>((own_level() + i) / 2, 2 * own_chunk() + side)] = pairs;
            }
        }
    }
};

// The sums of a block. A warp's 64 columns are two bands of four squares, and column `c` of a band's square `s` stands
// for column `s` of its quad `c / 2 + c % 2 * 4`. So four lanes store four neighbouring quads together.
template <class Factor, class Shape> struct RelaySums {
    Tile<Shape::HEIGHT, Shape::WIDTH> tile;
    float own[Shape::DOWN][2][4][4] = {};

    template <bool IS_B_DEEP> __device__ void add(const Chunk* a, const Chunk* b) {
        const unsigned line = threadIdx.x % 32 / 4, chunk = threadIdx.x % 4;
        Chunk rows[Shape::DOWN][2];
#pragma unroll
        for (unsigned k = 0; k < 2 * Shape::DOWN; ++k)
            rows[k / 2][k % 2] = a[deep_slot(Shape::top() + 8 * k + line, chunk)];
#pragma unroll
        for (unsigned band = 0; band < 2; ++band) {
            const unsigned first = Shape::left() + 32 * band + 4 * (line / 2 + line % 2 * 4);
            Chunk columns[4];
#pragma unroll
            for (unsigned k = 0; k < 4; ++k)
                columns[k] =
                    b[IS_B_DEEP ? deep_slot(first + k, chunk) : wide_slot<Shape::WIDTH>(4 * chunk + k, first / 4)];
            const auto word = [&](unsigned square, unsigned pair) {
                return IS_B_DEEP ? columns[square].words[pair] : columns[pair].words[square];
            };
#pragma unroll
            for (unsigned k = 0; k < 8 * Shape::DOWN; ++k) {
                const unsigned pair = k / (4 * Shape::DOWN) * 2, i = k / 4 % Shape::DOWN, square = k % 4;
                const unsigned* const upper = rows[i][0].words + pair;
                const unsigned* const lower = rows[i][1].words + pair;
                const unsigned from_a[] = {upper[0], lower[0], upper[1], lower[1]};
                const unsigned from_b[] = {word(square, pair), word(square, pair + 1)};
                multiply_square<Factor>(own[i][band][square], from_a, from_b);
            }
        }
    }

    template <class Epilogue> __device__ __forceinline__ void store(const Epilogue& epilogue) const {
        static_for<2 * Shape::DOWN>([&](auto strip) { store_row<decltype(strip)::value>(epilogue); });
    }

    // A lane has four quads of every eighth row.
    template <unsigned STRIP, class Epilogue>
    __device__ __forceinline__ void store_row(const Epilogue& epilogue) const {
        const unsigned row = tile.top + Shape::top() + 8 * STRIP + threadIdx.x % 32 / 4;
        const auto column = [&](unsigned k) { return tile.left + Shape::left() + k * 16 + threadIdx.x % 4 * 4; };
        if (row >= tile.rows) return;
        typename Epilogue::Fetched fetched[4];
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) {
            if (column(k) < tile.columns) fetched[k] = epilogue.fetch(row, column(k));
        }
        static_for<4>([&](auto quad) {
            constexpr unsigned K = decltype(quad)::value, SUM = STRIP % 2 * 2 + K % 2;
            const auto& squares = own[STRIP / 2][K / 2];
            if (column(K) < tile.columns)
                epilogue.store(
                    fetched[K], Quad<float>{{squares[0][SUM], squares[1][SUM], squares[2][SUM], squares[3][SUM]}});
        });
    }
};

// As its namesake in `pipeline.cuh`, for an A whose lines run along the depth.
template <
    class Factor, bool IS_SURELY_CHUNKED, unsigned HEIGHT, unsigned WIDTH, unsigned WARP_HEIGHT, class LoaderA,
    class LoaderB>
__device__ __forceinline__ auto multiply_on_units(
    Relay<HEIGHT, WIDTH, WARP_HEIGHT> shape, Tile<HEIGHT, WIDTH> tile, unsigned first_level, unsigned end_level,
    const LoaderA& a, const LoaderB& b) {
    typedef decltype(shape) Shape;
    static_assert(LoaderA::IS_DEEP && sizeof(Factor) == 2, "a relay takes halves, and the rows of A");
    Baton<Factor, LoaderA, HEIGHT, Shape::THREADS, IS_SURELY_CHUNKED> next_a(a, tile.top);
    Baton<Factor, LoaderB, WIDTH, Shape::THREADS, IS_SURELY_CHUNKED> next_b(b, tile.left);
    next_a.load(first_level);
    next_b.load(first_level);

    RelaySums<Factor, Shape> sums = {tile};
    // One side is written while a slower warp may still read the other, so one barrier a round is enough.
    unsigned side = 0;
#pragma unroll 1
    for (unsigned level = first_level; level < end_level; side ^= 1) {
        Chunk* const slab_a = all_chunks + side * (HEIGHT + WIDTH) * RELAY_CHUNKS;
        Chunk* const slab_b = slab_a + HEIGHT * RELAY_CHUNKS;
        next_a.stage(slab_a);
        next_b.stage(slab_b);
        __syncthreads();
        level += RELAY_DEPTH;
        next_a.load(level);
        next_b.load(level);
        sums.template add<LoaderB::IS_DEEP>(slab_a, slab_b);
    }
    return sums;
}
