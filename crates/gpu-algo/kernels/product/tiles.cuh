// The product on a GPU, where there are enough results to fill it with large tiles.
//
// A block of 16 by 16 threads computes a tile, each thread in squares of 4 by 4. The next slabs of A and B are loaded
// into registers while the last are multiplied from shared memory.
#pragma once
#include "product/product.cuh"

// The side of a tile in which each thread has one square.
constexpr unsigned TILE_UNIT = 64;

// A thread's share of a slab: `WIDTH` lines of an operand, `TILE_DEPTH` levels deep.
template <class Loader, unsigned WIDTH> struct Slab {
    typedef Quad<typename Loader::Compute> Staged;
    static constexpr unsigned QUADS = WIDTH * TILE_DEPTH / 4 / TILE_THREADS;
    // The threads whose quads are adjacent in memory.
    static constexpr unsigned RUN = (Loader::IS_DEEP ? TILE_DEPTH : WIDTH) / 4;
    // The quads from one staged level to the next. The spare one spreads a level's stores over the banks.
    static constexpr unsigned PITCH = WIDTH / 4 + 1;

    typename Loader::Line lines[Loader::IS_DEEP ? QUADS : 1];
    Staged quads[QUADS];

    static __device__ unsigned own_line(unsigned q) { return threadIdx.x / RUN + q * (TILE_THREADS / RUN); }
    static __device__ unsigned own_level() { return threadIdx.x / RUN * QUADS; }
    static __device__ unsigned own_quad() { return threadIdx.x % RUN; }

    __device__ Slab(const Loader& loader, unsigned first_line) {
        if constexpr (Loader::IS_DEEP) {
#pragma unroll
            for (unsigned q = 0; q < QUADS; ++q) lines[q] = loader.line(first_line + own_line(q));
        } else {
            lines[0] = loader.line(first_line + 4 * own_quad());
        }
    }

    __device__ void load(const Loader& loader, unsigned first_quad) {
        if constexpr (Loader::IS_DEEP) loader.load(quads, lines, first_quad + own_quad());
        else loader.load(quads, lines[0], 4 * first_quad + own_level());
    }

    // In shared memory a level's lines are adjacent, however the operand lies.
    __device__ void stage(Staged* staged) const {
#pragma unroll
        for (unsigned q = 0; q < QUADS; ++q) {
            if constexpr (Loader::IS_DEEP) {
#pragma unroll
                for (unsigned k = 0; k < 4; ++k) {
                    staged[(4 * own_quad() + k) * PITCH + own_line(q) / 4].at[own_line(q) % 4] = quads[q].at[k];
                }
            } else {
                staged[(own_level() + q) * PITCH + own_quad()] = quads[q];
            }
        }
    }
};

template <class Accumulator, unsigned HEIGHT, unsigned WIDTH, class LoaderA, class LoaderB, class Epilogue>
__device__ __forceinline__ void multiply_tiles(
    Tile<HEIGHT, WIDTH> tile, unsigned depth_quads, const LoaderA& a, const LoaderB& b, const Epilogue& epilogue) {
    constexpr unsigned DOWN = HEIGHT / TILE_UNIT, ACROSS = WIDTH / TILE_UNIT;
    typedef Slab<LoaderA, HEIGHT> SlabA;
    typedef Slab<LoaderB, WIDTH> SlabB;
    // One side is written while a slower warp may still read the other, so one barrier a round is enough.
    __shared__ typename SlabA::Staged staged_a[2][TILE_DEPTH * SlabA::PITCH];
    __shared__ typename SlabB::Staged staged_b[2][TILE_DEPTH * SlabB::PITCH];

    // A warp is 4 threads down and 8 across, so that its reads of shared memory are few and adjacent.
    const unsigned x = threadIdx.x / 32 % 2 * 8 + threadIdx.x % 8;
    const unsigned y = threadIdx.x / 64 * 4 + threadIdx.x % 32 / 8;

    Accumulator sums[4 * DOWN][4 * ACROSS] = {};
    SlabA slab_a(a, tile.top);
    SlabB slab_b(b, tile.left);
    slab_a.load(a, 0);
    slab_b.load(b, 0);
    unsigned side = 0;
#pragma unroll 1
    for (unsigned quad = 0; quad < depth_quads; side ^= 1) {
        slab_a.stage(staged_a[side]);
        slab_b.stage(staged_b[side]);
        __syncthreads();
        quad += TILE_DEPTH / 4;
        slab_a.load(a, quad);
        slab_b.load(b, quad);
#pragma unroll
        for (unsigned level = 0; level < TILE_DEPTH; ++level) {
            typename SlabA::Staged from_a[DOWN];
            typename SlabB::Staged from_b[ACROSS];
#pragma unroll
            for (unsigned i = 0; i < DOWN; ++i) from_a[i] = staged_a[side][level * SlabA::PITCH + i * 16 + y];
#pragma unroll
            for (unsigned j = 0; j < ACROSS; ++j) from_b[j] = staged_b[side][level * SlabB::PITCH + j * 16 + x];
#pragma unroll
            for (unsigned i = 0; i < 4 * DOWN; ++i) {
#pragma unroll
                for (unsigned turn = 0; turn < 4 * ACROSS; ++turn) {
                    // Going to and fro, each product shares an operand with the last, which then needs no register's
                    // port.
                    const unsigned j = i % 2 ? 4 * ACROSS - 1 - turn : turn;
                    sums[i][j] += Accumulator(from_a[i / 4].at[i % 4]) * Accumulator(from_b[j / 4].at[j % 4]);
                }
            }
        }
    }

    // A loop that stayed one, as it may around a long epilogue, would move the sums from registers to memory.
    static_for<DOWN * ACROSS>([&](auto square) {
        constexpr unsigned i = decltype(square)::value / ACROSS, j = decltype(square)::value % ACROSS;
        const unsigned top = tile.top + i * TILE_UNIT + y * 4, column = tile.left + j * TILE_UNIT + x * 4;
        if (top >= tile.rows || column >= tile.columns) return;
        typename Epilogue::Fetched fetched[4];
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) fetched[k] = epilogue.fetch(lesser(top + k, tile.rows - 1), column);
        static_for<4>([&](auto row) {
            constexpr unsigned k = decltype(row)::value;
            const Accumulator* four = sums[4 * i + k] + 4 * j;
            if (top + k < tile.rows)
                epilogue.store(fetched[k], Quad<Accumulator>{{four[0], four[1], four[2], four[3]}});
        });
    });
}
