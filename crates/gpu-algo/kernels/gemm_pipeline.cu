// The product of dense matrices on a GPU's matrix units.
#include "gemm.cuh"
#include "product/pipeline.cuh"
#include "product/relay.cuh"

// A float is multiplied here only if the caller asks for TF32.
typedef std::conditional<std::is_same<U, float>::value, Tf32, U>::type Factor;

// A matrix whose rows are whole chunks, `pitch` elements apart. With `IS_DEEP` those are its lines, and else its
// levels.
template <bool IS_DEEP_> struct ChunkedMatrix {
    static constexpr bool IS_DEEP = IS_DEEP_;
    typedef U Compute;
    struct Line {
        const U* start;
        bool is_real;
    };

    const U* data;
    unsigned lines, depth, pitch;

    __device__ bool is_chunked() const { return true; }
    __device__ unsigned spot(unsigned level) const { return level; }

    // Lines past the last are not read. If they repeated one, every block would queue for the same memory.
    __device__ Line line(unsigned index) const {
        const unsigned safe = index < lines ? index : 0;
        return {data + (IS_DEEP ? Index(safe) * pitch : Index(safe)), index < lines};
    }

    __device__ Source source(Line line, unsigned level, unsigned further = 0) const {
        const bool is_real = level + further < depth;
        const unsigned safe = is_real ? level + further : 0;
        return {line.start + (IS_DEEP ? Index(safe) : Index(safe) * pitch), is_real && line.is_real};
    }
};

// Keeps the sums of one part of the depth, in rows that are rounded up to whole quads.
struct PartEpilogue {
    typedef Total* Fetched;
    Total* sums;
    unsigned pitch;

    __device__ Fetched fetch(unsigned row, unsigned column) const { return sums + Index(row) * pitch + column; }
    __device__ void store(Fetched to, Quad<Total> quad) const { *reinterpret_cast<Quad<Total>*>(to) = quad; }
};

// The depth is summed in `gridDim.z` parts of `share` levels. With several, `parts` takes their sums for `add_parts`.
template <class Shape, bool IS_A_DEEP, bool IS_B_DEEP, bool IS_ALIGNED, unsigned ACTIVATION>
__global__ void __launch_bounds__(Shape::THREADS, Shape::RESIDENT) gemm_pipeline(
    T* c, Total* parts, const U* a, const U* b, const T* bias, unsigned m, unsigned n, unsigned k, unsigned share,
    unsigned a_pitch, unsigned b_pitch, Length a_step, Length b_step, T alpha, T beta) {
#if __CUDA_ARCH__ >= 800
    const auto tile = Tile<Shape::HEIGHT, Shape::WIDTH>::in_bands(m, n);
    const ChunkedMatrix<IS_A_DEEP> rows = {a + tile.batch * Index(a_step), m, k, a_pitch};
    const ChunkedMatrix<IS_B_DEEP> columns = {b + tile.batch * Index(b_step), n, k, b_pitch};
    const unsigned first = blockIdx.z * share;
    const auto sums = multiply_on_units<Factor, true>(Shape(), tile, first, lesser(first + share, k), rows, columns);
    if (gridDim.z > 1) {
        const unsigned pitch = (n + 3) / 4 * 4;
        sums.store(PartEpilogue{parts + (Index(tile.batch) * gridDim.z + blockIdx.z) * m * pitch, pitch});
    } else {
        sums.store(
            GemmEpilogue<IS_ALIGNED>{
                c + tile.batch * Index(m) * n, bias, n, Total(alpha), Total(beta), Activation(ACTIVATION)});
    }
#endif
}

// A thread finishes one quad. The parts are added in order, so every run gives the same.
__global__ void __launch_bounds__(MAP_BLOCK) add_parts(
    T* c, const Total* parts, const T* bias, unsigned m, unsigned n, unsigned batch, unsigned count, T alpha, T beta,
    Activation activation) {
    const unsigned quads = (n + 3) / 4;
    const unsigned index = blockIdx.x * MAP_BLOCK + threadIdx.x;
    const unsigned matrix = index / (m * quads), own = index % (m * quads);
    if (matrix >= batch) return;
    Quad<Total> total = {};
#pragma unroll 4
    for (unsigned part = 0; part < count; ++part) {
        const Quad<Total> more = load_quad<Total>(parts + 4 * ((Index(matrix) * count + part) * m * quads + own));
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) total.at[i] += more.at[i];
    }
    const GemmEpilogue<false> epilogue = {c + matrix * Index(m) * n, bias, n, Total(alpha), Total(beta), activation};
    epilogue.store(epilogue.fetch(own / quads, own % quads * 4), total);
}

// Copies an operand so that each line's levels are adjacent, and are followed by zeros up to `pitch`. A block does a
// square of them, through shared memory so that it reads and writes along rows however the operand lies.
__global__ void __launch_bounds__(MAP_BLOCK)
    align_lines(U* to, const U* from, unsigned lines, unsigned depth, unsigned pitch, bool is_deep) {
    constexpr unsigned SIDE = ALIGNED_SIDE;
    __shared__ U square[SIDE][SIDE + 4 / sizeof(U)];
    const auto tile = Tile<SIDE, SIDE>::across_first(lines, pitch);
    from += tile.batch * Index(lines) * depth;
    to += tile.batch * Index(lines) * pitch;
    for (unsigned index = threadIdx.x; index < SIDE * SIDE; index += MAP_BLOCK) {
        const unsigned down = is_deep ? index / SIDE : index % SIDE, across = is_deep ? index % SIDE : index / SIDE;
        const Index line = tile.top + down, level = tile.left + across;
        const bool is_real = line < lines && level < depth;
        square[down][across] = is_real ? from[is_deep ? line * depth + level : level * lines + line] : U();
    }
    __syncthreads();
    for (unsigned index = threadIdx.x; index < SIDE * SIDE; index += MAP_BLOCK) {
        const Index line = tile.top + index / SIDE, level = tile.left + index % SIDE;
        if (line < lines && level < pitch) to[line * pitch + level] = square[index / SIDE][index % SIDE];
    }
}
