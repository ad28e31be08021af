// Reduction of segments, however uneven.
//
// Elements and ends of segments are counted alike, and each block gets `SEGMENT_TILE` of them. It stores
// the segments that end in its tile, and leaves a carry for the one that goes on. A second launch adds those.
#pragma once
#include "map.cuh"

constexpr unsigned SEGMENT_TILE = SEGMENT_BLOCK * SEGMENT_ITEMS;
constexpr unsigned SEGMENT_LANES = SEGMENT_BLOCK < 32 ? 1 : 32;
// A longer segment gets a warp.
constexpr unsigned SHORT_SEGMENT = 32;

// Finds the segment that each tile starts in.
struct Partition {
    static __device__ void apply(Index tile, unsigned* starts, const unsigned* offsets, unsigned segments) {
        unsigned low = 0, high = segments;
        while (low < high) {
            const unsigned middle = high - (high - low) / 2;
            if (Index(offsets[middle]) + middle <= tile * SEGMENT_TILE) low = middle;
            else high = middle - 1;
        }
        starts[tile] = low;
    }
};

struct CheckOffsets {
    static __device__ void apply(
        Index i, unsigned* is_wrong, const unsigned* offsets, unsigned segments, unsigned length) {
        const unsigned offset = offsets[i];
        if ((i == 0 && offset != 0) || (i == segments ? offset != length : offset > offsets[i + 1])) *is_wrong = 1;
    }
};

// Skips a word in 32, so that segments of one length do not all start in one bank.
__device__ unsigned spread(unsigned place) { return place + place / 32; }

// Whatever the offsets and starts hold, this stays inside `length` elements and `segments` results.
template <class Job, class... Args>
__global__ void __launch_bounds__(SEGMENT_BLOCK) reduce_segments(
    typename Job::Value* out, typename Job::Value* carries, const unsigned* starts, const unsigned* offsets,
    unsigned segments, unsigned length, Args... args) {
    typedef typename Job::Value Value;
    const unsigned first = lesser(starts[blockIdx.x], segments),
                   last = greater(first, lesser(starts[blockIdx.x + 1], segments));
    const unsigned begin = lesser<Index>(Index(blockIdx.x) * SEGMENT_TILE - first, length);
    const unsigned count = lesser(SEGMENT_TILE - lesser(last - first, SEGMENT_TILE), length - begin);
    // Where a segment starts among the tile's elements. The one after the last has none.
    const auto start_of = [&](unsigned nth) {
        return lesser(greater(offsets[lesser(nth, segments - first) + first], begin) - begin, count);
    };
#if SEGMENT_BLOCK == 1
    Index at = begin + start_of(0);
    const auto fold_until = [&](Index end) {
        Value total = Job::identity();
        for (; at < end; ++at) total = Job::combine(total, Job::load(at, args...));
        return total;
    };
    for (unsigned segment = first; segment < last; ++segment) {
        out[segment] = fold_until(lesser(offsets[segment + 1], begin + count));
    }
    carries[blockIdx.x] = fold_until(begin + start_of(last - first + 1));
#else
    const auto store = [&](unsigned nth, Value total) {
        if (nth == last - first) carries[blockIdx.x] = total;
        else out[first + nth] = total;
    };
    __shared__ Value staged[SEGMENT_TILE + SEGMENT_TILE / 32];
    __shared__ unsigned long_ones[SEGMENT_TILE / SHORT_SEGMENT], long_count;
    if (count > 0) {
        // Threads past the end load the last element again, so that no branch keeps the loads apart.
        Value values[SEGMENT_ITEMS];
#pragma unroll
        for (unsigned k = 0; k < SEGMENT_ITEMS; ++k)
            values[k] = Job::load(begin + lesser(k * SEGMENT_BLOCK + threadIdx.x, count - 1), args...);
#pragma unroll
        for (unsigned k = 0; k < SEGMENT_ITEMS; ++k) staged[spread(k * SEGMENT_BLOCK + threadIdx.x)] = values[k];
    }
    if (threadIdx.x == 0) long_count = 0;
    __syncthreads();
    for (unsigned nth = threadIdx.x; nth <= lesser(last - first, SEGMENT_TILE); nth += SEGMENT_BLOCK) {
        const unsigned start = start_of(nth), end = start_of(nth + 1);
        if (end > start + SHORT_SEGMENT) {
            long_ones[atomicAdd(&long_count, 1) % (SEGMENT_TILE / SHORT_SEGMENT)] = nth;
            continue;
        }
        Value total = Job::identity();
#pragma unroll 1
        for (unsigned at = start; at < end; ++at) total = Job::combine(total, staged[spread(at)]);
        store(nth, total);
    }
    __syncthreads();
    for (unsigned k = threadIdx.x / 32; k < lesser(long_count, SEGMENT_TILE / SHORT_SEGMENT); k += SEGMENT_BLOCK / 32) {
        const unsigned nth = long_ones[k], end = start_of(nth + 1);
        Value total = Job::identity();
        for (unsigned at = start_of(nth) + threadIdx.x % 32; at < end; at += 32)
            total = Job::combine(total, staged[spread(at)]);
        total = warp_total<Job>(total);
        if (threadIdx.x % 32 == 0) store(nth, total);
    }
#endif
}

// A warp for each tile adds the carries of earlier tiles to the first segment that ends in it.
template <class Fold>
__global__ void __launch_bounds__(SEGMENT_BLOCK) add_carries(
    typename Fold::Value* out, const typename Fold::Value* carries, const unsigned* starts, const unsigned* offsets,
    unsigned segments, unsigned tiles) {
    const unsigned tile = blockIdx.x * (SEGMENT_BLOCK / SEGMENT_LANES) + threadIdx.x / SEGMENT_LANES,
                   lane = threadIdx.x % SEGMENT_LANES;
    if (tile >= tiles) return;
    const unsigned segment = starts[tile];
    if (segment >= lesser(starts[tile + 1], segments)) return;
    typename Fold::Value total = Fold::identity();
    for (unsigned earlier = (Index(offsets[segment]) + segment) / SEGMENT_TILE + lane; earlier < tile;
         earlier += SEGMENT_LANES) {
        total = Fold::combine(total, carries[earlier]);
    }
    if constexpr (SEGMENT_LANES > 1) total = warp_total<Fold>(total);
    if (lane == 0) out[segment] = Fold::combine(total, out[segment]);
}
