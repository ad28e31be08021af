// The product on a GPU. One small image or sentence has too few results to fill the device with large tiles. So a block
// has 32 by 32, its warps share out the depth, and their sums are added at the end.
#include "product.cuh"

constexpr unsigned SIDE = 32, QUADS_ACROSS = SIDE / 4, WARPS = SLICES, THREADS = 32 * WARPS;

struct alignas(16) Quad { float at[4]; };

struct Access {
    // Whether whole quads can be loaded: of A along a run of the depth, and of B along the columns.
    unsigned is_a_aligned, is_b_aligned;
    unsigned bounds[BOUNDS + 1];

    __device__ bool is_inside(const Offsets& offsets) const {
        bool is_inside = true;
#pragma unroll
        for (int k = 0; k < BOUNDS; ++k) is_inside &= unsigned(offsets.at[FIRST_BOUND + k]) < bounds[k];
        return is_inside;
    }
};

__device__ inline void sync_warp() {
    if constexpr (WARPS_RUN_FREE) __syncwarp();
    else __syncthreads();
}

__global__ void __launch_bounds__(THREADS, 2) multiply_tiles(
    Space batches, Space rows, Space depth, Columns columns, Access access, Offsets start, Words words, PARAMETERS) {
    // A warp's slices of A and B, 16 deep; and at the end its sums.
    __shared__ Quad staged[WARPS][SIDE * QUADS_ACROSS];
    constexpr unsigned B_START = 4 * SIDE;

    const Tile tile(rows, columns, SIDE, SIDE);
    if (tile.batch >= batches.len) return;
    const Offsets corner = locate(batches, tile.batch, start);
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;

    // A thread loads four levels of the depth, of four rows and four columns. Rows past the last repeat it.
    const unsigned own_quad = lane / 8, own_line = lane % 8;
    Offsets own_rows[4];
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) own_rows[i] = locate(rows, min(tile.top + own_line + 8 * i, rows.len - 1), corner);
    const int column_stride = columns.strides.at[B];
    const int b_corner = corner.at[B] + int(tile.panel) * columns.panel_stride + int(4 * own_line) * column_stride;
    const int columns_left = int(columns.len - tile.left - 4 * own_line);
    const unsigned run_quads = (depth.sizes[0] + 3) / 4, quads = run_quads * depth.runs;

    Quad next_a[4], next_b[4];
    const auto load = [&](unsigned quad) {
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) next_a[i] = next_b[i] = Quad{};
        if (quad >= quads) return;
        const unsigned run = depth.rank > 1 ? quad / run_quads : 0, level = (quad - run * run_quads) * 4, levels = depth.sizes[0] - level;
        const Offsets shift = moved(locate<1>(depth, run, Offsets{}), depth.strides[0], level);
        if (access.is_a_aligned) {
#pragma unroll
            for (unsigned i = 0; i < 4; ++i) {
                const Offsets from = moved(own_rows[i], shift, 1);
                if (access.is_inside(from)) next_a[i] = *reinterpret_cast<const Quad*>(p1 + from.at[A]);
            }
        } else {
#pragma unroll
            for (unsigned k = 0; k < 16; ++k) {
                const Offsets from = moved(moved(own_rows[k / 4], shift, 1), depth.strides[0], k % 4);
                if (k % 4 < levels && access.is_inside(from)) next_a[k / 4].at[k % 4] = p1[from.at[A]];
            }
        }
        const int first = b_corner + shift.at[B], level_stride = depth.strides[0].at[B];
        if (access.is_b_aligned) {
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                if (unsigned(i) < levels && columns_left > 0) next_b[i] = *reinterpret_cast<const Quad*>(p2 + (first + i * level_stride));
            }
        } else {
#pragma unroll
            for (int k = 0; k < 16; ++k) {
                if (unsigned(k / 4) < levels && k % 4 < columns_left) next_b[k / 4].at[k % 4] = p2[first + k / 4 * level_stride + k % 4 * column_stride];
            }
        }
    };

    // A thread sums 4 rows by 8 columns. Lanes 1 apart share their rows and lanes 2 apart their columns, which
    // halves the cost of reading shared memory.
    const unsigned x = lane % 2 + lane / 16 * 2, y = lane / 2 % 8;
    float sums[4][8] = {};
    Quad* const own = staged[warp];
    load(4 * warp + own_quad);
#pragma unroll 1
    for (unsigned first = 0; first < quads; first += 4 * WARPS) {
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) {
            own[own_quad * SIDE + own_line + 8 * i] = next_a[i];
            own[B_START + (4 * own_quad + i) * QUADS_ACROSS + own_line] = next_b[i];
        }
        sync_warp();
        load(first + 4 * (WARPS + warp) + own_quad);
        if (first + 4 * warp < quads) {
#pragma unroll
            for (unsigned quad = 0; quad < 4; ++quad) {
                Quad from_a[4];
#pragma unroll
                for (unsigned i = 0; i < 4; ++i) from_a[i] = own[quad * SIDE + y + 8 * i];
#pragma unroll
                for (unsigned level = 0; level < 4; ++level) {
                    const unsigned line = B_START + (4 * quad + level) * QUADS_ACROSS + x;
                    const Quad from_b[2] = {own[line], own[line + 4]};
#pragma unroll
                    for (unsigned k = 0; k < 32; ++k) sums[k / 8][k % 8] += from_a[k / 8].at[level] * from_b[k / 4 % 2].at[k % 4];
                }
            }
        }
        sync_warp();
    }

    // Rows are shuffled among the banks.
    const auto slot = [](unsigned row, unsigned quad) { return row * QUADS_ACROSS + (quad ^ row % 4 * 2); };
#pragma unroll
    for (unsigned k = 0; k < 8; ++k) {
        const float* four = sums[k / 2] + k % 2 * 4;
        own[slot(y + 8 * (k / 2), x + k % 2 * 4)] = Quad{{four[0], four[1], four[2], four[3]}};
    }
    __syncthreads();
#pragma unroll 1
    for (unsigned share = threadIdx.x; share < SIDE * QUADS_ACROSS; share += THREADS) {
        const unsigned row = share / QUADS_ACROSS, column = tile.left + share % QUADS_ACROSS * 4;
        if (tile.top + row >= rows.len || column >= columns.len) continue;
        Quad total = {};
#pragma unroll
        for (unsigned other = 0; other < WARPS; ++other) {
            const Quad part = staged[other][slot(row, share % QUADS_ACROSS)];
#pragma unroll
            for (unsigned k = 0; k < 4; ++k) total.at[k] += part.at[k];
        }
        const Offsets at_row = locate(rows, tile.top + row, corner);
        // Columns past the last repeat the first. With no branch between them, the four wait for their operands together.
        std::remove_reference<decltype(*out)>::type results[4];
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) {
            const bool is_real = column + k < columns.len;
            results[k] = after(is_real ? total.at[k] : total.at[0], moved(at_row, columns.strides, is_real ? column + k : column), words, ARGUMENTS);
        }
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) {
            if (column + k < columns.len) out[moved(at_row, columns.strides, column + k).at[0]] = results[k];
        }
    }
}
