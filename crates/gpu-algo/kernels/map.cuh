// Work on each index by itself.
#pragma once
#include "dense.cuh"

constexpr unsigned MAP_TILE = MAP_BLOCK * MAP_ITEMS;

// Sets `out[i]` to the job's `load(i)`. A thread's loads all come before its stores, so they are in flight together.
template <class Job, class... Args>
__global__ void __launch_bounds__(MAP_BLOCK) map(typename Job::Value* out, Length length, Args... args) {
    const Index start = Index(blockIdx.x) * MAP_TILE;
    const unsigned count = lesser<Index>(Index(length) - start, MAP_TILE);
    typename Job::Value values[MAP_ITEMS] = {};
#pragma unroll
    for (unsigned k = 0; k < MAP_ITEMS; ++k) {
        if (k * MAP_BLOCK + threadIdx.x < count) values[k] = Job::load(start + k * MAP_BLOCK + threadIdx.x, args...);
    }
#pragma unroll
    for (unsigned k = 0; k < MAP_ITEMS; ++k) {
        if (k * MAP_BLOCK + threadIdx.x < count) out[start + k * MAP_BLOCK + threadIdx.x] = values[k];
    }
}

// Calls the job's `apply(i)`, for work that writes elsewhere or is too long to unroll.
template <class Job, class... Args> __global__ void __launch_bounds__(MAP_BLOCK) each(Length length, Args... args) {
    const Index i = Index(blockIdx.x) * MAP_BLOCK + threadIdx.x;
    if (i < Index(length)) Job::apply(i, args...);
}
