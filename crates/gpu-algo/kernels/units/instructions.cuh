// The instructions of the matrix units: `mma.sync`, which a warp does, and Hopper's `wgmma`, which four do together.
//
// Either way a warp has 16 rows of sums, in squares of 8 columns. A lane has four sums of each square: two neighbouring
// columns of row `lane / 4`, and the same of the row eight further down. A step along the depth is 32 bytes of a line.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "units/staging.cuh"

// A float of which only the first 10 bits of the fraction count.
struct Tf32 {
    float value;
};

template <class Factor> using SumOf = typename std::conditional<sizeof(Factor) == 1, int, float>::type;
constexpr unsigned WARP_ROWS = 16, STEP_CHUNKS = 2, STEPS_IN_LINE = LINE_CHUNKS / STEP_CHUNKS;

// A slab whose lines run across the depth has this many columns side by side, and then the next as many.
constexpr unsigned BAND_COLUMNS = 64;

// One step of an operand in a slab.
struct Strip {
    const Chunk* slab;
    // The first of its lines, and the step along the depth.
    unsigned line, step;
    // If the slab's lines run across the depth, how many a band has.
    unsigned band_lines;
};

// Four squares of 8 lines by a chunk. `find(square, line)` gives a chunk.
#if FEEDS_BY_PTX
template <bool TRANSPOSES, class Find> __device__ void load_squares(unsigned (&to)[4], Find find) {
    const Chunk* const line = find(threadIdx.x % 32 / 8, threadIdx.x % 8);
    if constexpr (TRANSPOSES) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(line))
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(line))
                     : "memory");
    }
}
#else
template <bool TRANSPOSES, class Find> __device__ void load_squares(unsigned (&to)[4], Find find) {
    const unsigned row = threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
#pragma unroll
    for (unsigned square = 0; square < 4; ++square) {
        const auto across = [&](unsigned line) { return find(square, line)->words[row / 2] >> row % 2 * 16; };
        if constexpr (TRANSPOSES) to[square] = (across(2 * pair) & 0xffff) | across(2 * pair + 1) << 16;
        else to[square] = find(square, row)->words[pair];
    }
}
#endif

// Loads 16 rows of A, or 16 columns of B as two operands of 8. The two want their squares in different orders.
template <bool IS_DEEP, bool IS_B> __device__ void load_strip(unsigned (&to)[4], Strip strip) {
    load_squares<!IS_DEEP>(to, [&](unsigned square, unsigned within) {
        const unsigned line = strip.line + (IS_B ? square / 2 : square % 2) * 8;
        const unsigned depth = strip.step * STEP_CHUNKS + (IS_B ? square % 2 : square / 2);
        const unsigned level = line / BAND_COLUMNS * strip.band_lines + 8 * depth + within;
        return strip.slab + (IS_DEEP ? slot(line + within, depth) : slot(level, line % BAND_COLUMNS / 8));
    });
}

#define MMA(shape_and_types, sum) \
    asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3]) \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <class Factor> __device__ void multiply_square(SumOf<Factor>* sums, const unsigned* a, const unsigned* b) {
    if constexpr (std::is_same<Factor, __half>::value) MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    else if constexpr (std::is_same<Factor, __nv_bfloat16>::value) MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    else if constexpr (std::is_same<Factor, Tf32>::value) MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
    else MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
}

// Adds the product of `DOWN` strips of A, which are in registers, and of B.
template <class Factor, bool IS_B_DEEP, unsigned DOWN, unsigned COUNT>
__device__ void multiply_in_warp(SumOf<Factor> (*sums)[COUNT], const unsigned (*a)[4], Strip b) {
#pragma unroll
    for (unsigned pair = 0; pair < COUNT / 8; ++pair) {
        unsigned columns[4];
        load_strip<IS_B_DEEP, true>(columns, {b.slab, b.line + 16 * pair, b.step, b.band_lines});
#pragma unroll
        for (unsigned k = 0; k < 2 * DOWN; ++k) {
            multiply_square<Factor>(sums[k / 2] + 8 * pair + k % 2 * 4, a[k / 2], columns + k % 2 * 2);
        }
    }
}

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#include "units/warp_groups.cuh"
#else
constexpr bool HAS_WARP_GROUPS = false;

// These have nothing to wait for.
__device__ inline void open_products() {}
__device__ inline void commit_products() {}
template <int PENDING> __device__ void wait_for_products() {}
template <class Sum, unsigned COUNT> __device__ void settle(Sum (&)[COUNT]) {}

// Adds a product to the warp's sums, or with `is_first` puts it there. A's strip is that of the first of four warps.
template <class Factor, bool IS_A_DEEP, bool IS_B_DEEP, unsigned COUNT>
__device__ void start_product(SumOf<Factor> (&sums)[COUNT], Strip a, Strip b, bool is_first = false) {
#pragma unroll
    for (unsigned k = 0; k < COUNT; ++k) sums[k] = is_first ? 0 : sums[k];
    unsigned rows[4];
    load_strip<IS_A_DEEP, false>(rows, {a.slab, a.line + threadIdx.x / 32 % 4 * WARP_ROWS, a.step, a.band_lines});
    multiply_in_warp<Factor, IS_B_DEEP, 1>(&sums, &rows, b);
}

// The same with A in registers, for a B whose lines run across the depth.
template <class Factor, unsigned COUNT>
__device__ void start_product(float (&sums)[COUNT], const unsigned (&a)[4], Strip b) {
    multiply_in_warp<Factor, false, 1>(&sums, &a, b);
}
#endif
