// What every family of kernels shares. `settings.h` is generated from `tuning.rs`.
//
// A family is a kernel template over a job, which says what to load, combine and store. Any address that depends on
// data is checked where it is used, since another thread may write a buffer between two launches.
#pragma once
#include <limits>
#include <string.h>
#include <type_traits>

#include "settings.h"

typedef long long Long;
typedef unsigned long long Length;
// No WebGPU buffer has 2^32 bytes, and wider indices are slow there.
typedef std::conditional<NARROW_INDICES, unsigned, Length>::type Index;

// What a narrow integer is kept as in shared memory, since WebGPU has no plain store of less than a word.
template <class X> using Widened = typename std::conditional<(sizeof(X) < 4), int, X>::type;

constexpr unsigned ALL_LANES = 0xffffffffu;
// The index of no element.
constexpr unsigned NONE = 0xffffffffu;

template <class X> __device__ X lesser(X a, X b) { return b < a ? b : a; }
template <class X> __device__ X greater(X a, X b) { return a < b ? b : a; }

// Calls `visit` with each index as a type. Unlike a loop, this is unrolled however long its body is.
template <unsigned COUNT, class Visit> __device__ __forceinline__ void static_for(Visit visit) {
    if constexpr (COUNT > 0) {
        static_for<COUNT - 1>(visit);
        visit(std::integral_constant<unsigned, COUNT - 1>());
    }
}

// A launch may fold its blocks into two dimensions, so the last row of its grid may have blocks to spare.
__device__ inline unsigned block_index() { return blockIdx.y * gridDim.x + blockIdx.x; }
