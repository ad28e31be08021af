// Reduction in two launches. The tree depends only on the length, so floats repeat bit for bit.
#pragma once
#include "dense.cuh"

constexpr unsigned REDUCE_TILE = REDUCE_BLOCK * REDUCE_ITEMS;

// Folds the job's loads in the tiles from `start` to `end` that are `step` apart. Every thread gets the total.
template <class Job, unsigned BLOCK, class... Args>
__device__ typename Job::Value fold_tiles(Index start, Index end, Index step, Args... args) {
    typedef typename Job::Value Value;
    Value total = Job::identity();
    for (; start < end && end - start >= BLOCK * REDUCE_ITEMS; start += step) {
        Value values[REDUCE_ITEMS];
#pragma unroll
        for (unsigned k = 0; k < REDUCE_ITEMS; ++k) values[k] = Job::load(start + k * BLOCK + threadIdx.x, args...);
        // The tile is folded apart from the total, which shortens the chain of roundings.
#pragma unroll
        for (unsigned k = 1; k < REDUCE_ITEMS; ++k) values[0] = Job::combine(values[0], values[k]);
        total = Job::combine(total, values[0]);
    }
#pragma unroll 1
    for (; start < end; start += lesser<Index>(BLOCK, end - start)) {
        if (threadIdx.x < end - start) total = Job::combine(total, Job::load(start + threadIdx.x, args...));
    }
    return block_total<Job, BLOCK>(total);
}

// Each block folds `share` elements: a run of them, or tiles that it takes in turn with the others.
template <class Job, class... Args>
__global__ void __launch_bounds__(REDUCE_BLOCK)
    reduce(typename Job::Value* partials, Length length, Length share, Args... args) {
    const Index start = blockIdx.x * Index(REDUCE_INTERLEAVES ? REDUCE_TILE : share);
    const Index end = REDUCE_INTERLEAVES ? Index(length) : start + lesser<Index>(share, Index(length) - start);
    const Index step = Index(REDUCE_INTERLEAVES ? gridDim.x : 1) * REDUCE_TILE;
    const typename Job::Value total = fold_tiles<Job, REDUCE_BLOCK>(start, end, step, args...);
    if (threadIdx.x == 0) partials[blockIdx.x] = total;
}

// One block folds the partial results, and hands the total to the job's `finish`.
template <class Job, class... Args>
__global__ void __launch_bounds__(REDUCE_BLOCK)
    conclude(const typename Job::Value* partials, unsigned count, Args... args) {
    const typename Job::Value total = fold_tiles<Elements<Job>, REDUCE_BLOCK>(0, count, REDUCE_TILE, partials);
    if (threadIdx.x == 0) Job::finish(total, args...);
}

// A job that stores the total as it is.
template <class Fold> struct Stored : Fold {
    static __device__ void finish(typename Fold::Value total, typename Fold::Value* out) { *out = total; }
};

typedef Stored<Chosen> Total;
