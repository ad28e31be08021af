// What every kernel shares. Two generated headers describe its job: `settings.h` has counts and types, and
// `expressions.h` has the fused operators, as `before` and `after` the kernel's own work.
//
// A kernel walks spaces of indices, and follows an offset for each operand. Operand 0 is `out`. Sizes and strides
// are all arguments, so one kernel serves every shape and layout.
#pragma once
#include "functions.cuh"
#include "settings.h"

struct Offsets { int at[OPERANDS]; };

// The scalars that the expressions use.
struct Words { unsigned at[WORDS]; };

// Axis 0 is the innermost, and there are `runs` of it. Axes from `rank` on have no strides.
struct Space {
    unsigned rank, len, runs, sizes[RANK];
    Offsets strides[RANK];
};

__device__ inline Offsets moved(Offsets from, const Offsets& strides, unsigned steps) {
#pragma unroll
    for (unsigned k = 0; k < OPERANDS; ++k) from.at[k] += strides.at[k] * int(steps);
    return from;
}

// With a `FIRST` of 1, the index counts runs.
template <unsigned FIRST = 0> __device__ Offsets locate(const Space& space, unsigned index, Offsets from) {
#pragma unroll
    for (unsigned axis = FIRST; axis < RANK; ++axis) {
        unsigned outer = 0;
        if (axis + 1 < RANK && axis + 1 < space.rank) outer = index / space.sizes[axis];
        from = moved(from, space.strides[axis], index - outer * space.sizes[axis]);
        index = outer;
    }
    return from;
}

// No grid is wider than WebGPU dispatches as it is, so its last row may have blocks to spare.
__device__ inline unsigned block_index() { return blockIdx.y * gridDim.x + blockIdx.x; }

// Calls `visit` for this lane's share of a space, of which a block has `LANES` by `ITEMS` places.
// On a CPU a block stays in one run, so that its lanes' offsets are a stride apart and need no division.
template <class Visit> __device__ void for_own_places(const Space& space, Offsets start, unsigned lane, Visit visit) {
    if constexpr (FOLLOWS_RUNS) {
        const unsigned blocks = (space.sizes[0] - 1) / (LANES * ITEMS) + 1;
        const unsigned run = block_index() / blocks, first = block_index() % blocks * (LANES * ITEMS);
        if (run >= space.runs) return;
        const Offsets corner = locate<1>(space, run, start);
        const unsigned end = min(first + LANES * ITEMS, space.sizes[0]);
#pragma unroll 1
        for (unsigned strip = first; strip < end; strip += LANES) {
            if (strip + lane < end) visit(moved(corner, space.strides[0], strip + lane));
        }
    } else {
#pragma unroll
        for (unsigned item = 0; item < ITEMS; ++item) {
            const unsigned index = (block_index() * ITEMS + item) * LANES + lane;
            if (index < space.len) visit(locate(space, index, start));
        }
    }
}

template <class X> __device__ X word(const Words& words, unsigned index) {
    if constexpr (std::is_same<X, float>::value) return __uint_as_float(words.at[index]);
    else if constexpr (sizeof(X) == 8) return X(words.at[index] | (unsigned long long)words.at[index + 1] << 32);
    else return X(words.at[index]);
}

template <class X> __device__ X load(const Stored<X>* data, int offset) { return X(data[offset]); }

// An index into one axis of a gather's data.
struct Pick { int index, size, stride; };

template <class X, class... Picks> __device__ X gather(const Stored<X>* data, int offset, X outside, Picks... picks) {
    if (!(... & (unsigned(picks.index) < unsigned(picks.size)))) return outside;
    return load<X>(data, (offset + ... + (picks.index * picks.stride)));
}

template <class X> __device__ X check(X value, bool is_right, unsigned* fault) {
    if (!is_right) *fault = 1;
    return value;
}

#include "expressions.h"
