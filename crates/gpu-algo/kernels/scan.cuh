// Scans. A job has `load(i)`, and `store(i, before, own)`, where `before` folds all earlier loads.
//
// In a tile each warp has some rows, in each of which a lane has `SCAN_RUN` neighbouring elements.
#pragma once
#include "reduce.cuh"

template <class Job, unsigned ROWS = SCAN_ROWS> struct Tile {
    static constexpr unsigned WARP_ITEMS = 32 * ROWS * SCAN_RUN, SIZE = SCAN_BLOCK / 32 * WARP_ITEMS;
    typedef typename Job::Value Value;
    Index start;
    unsigned count;
    Value own[ROWS * SCAN_RUN];
    Value before_warp, total;

    static __device__ unsigned place(unsigned item) {
        return threadIdx.x / 32 * WARP_ITEMS + (item / SCAN_RUN * 32 + threadIdx.x % 32) * SCAN_RUN + item % SCAN_RUN;
    }

    __device__ Value run(unsigned row) const {
        Value folded = own[row * SCAN_RUN];
#pragma unroll
        for (unsigned k = 1; k < SCAN_RUN; ++k) folded = Job::combine(folded, own[row * SCAN_RUN + k]);
        return folded;
    }

    template <class... Args> __device__ void load(Index first, Index end, Args... args) {
        start = first;
        count = lesser<Index>(end - start, SIZE);
#pragma unroll
        for (unsigned item = 0; item < ROWS * SCAN_RUN; ++item) {
            own[item] = Job::identity();
            if (place(item) < count) own[item] = Job::load(start + place(item), args...);
        }
        before_warp = total = Job::identity();
#pragma unroll
        for (unsigned row = 0; row < ROWS; ++row) {
            total = Job::combine(total, Job::commutes ? run(row) : from_lane(warp_inclusive<Job>(run(row)), 31));
        }
        if constexpr (Job::commutes) total = warp_total<Job>(total);
        if constexpr (SCAN_BLOCK > 32) {
            __shared__ Value of_warps[SCAN_BLOCK / 32];
            __syncthreads();
            if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = total;
            __syncthreads();
            total = Job::identity();
            for (unsigned warp = 0; warp < SCAN_BLOCK / 32; ++warp) {
                if (warp == threadIdx.x / 32) before_warp = total;
                total = Job::combine(total, of_warps[warp]);
            }
        }
    }

    // Rows are scanned only now, so that a thread holds one value for each element while it waits for earlier tiles.
    // Returns what comes before the next tile.
    template <class... Args> __device__ Value store(Value before_tile, Args... args) const {
        Value before_row = Job::combine(before_tile, before_warp);
#pragma unroll
        for (unsigned row = 0; row < ROWS; ++row) {
            const Value through = warp_inclusive<Job>(run(row)), earlier = from_below(through, 1);
            Value before = threadIdx.x % 32 == 0 ? before_row : Job::combine(before_row, earlier);
#pragma unroll
            for (unsigned item = row * SCAN_RUN; item < (row + 1) * SCAN_RUN; ++item) {
                if (place(item) < count) Job::store(start + place(item), before, own[item], args...);
                before = Job::combine(before, own[item]);
            }
            before_row = Job::combine(before_row, from_lane(through, 31));
        }
        return SCAN_BLOCK == 32 ? before_row : Job::combine(before_tile, total);
    }
};

template <class Job, class... Args> __device__ typename Job::Value ordered_total(Index start, Index end, Args... args) {
    if constexpr (Job::commutes) {
        return fold_tiles<Job, SCAN_BLOCK>(start, end, SCAN_BLOCK * REDUCE_ITEMS, args...);
    } else {
        typename Job::Value total = Job::identity();
#pragma unroll 1
        for (Tile<Job> tile; start < end; start += tile.count) {
            tile.load(start, end, args...);
            total = Job::combine(total, tile.total);
        }
        return total;
    }
}

// The first of two launches over the elements from `first` to `length`, of which each block has `share`.
// `partials` starts with two places for the totals of earlier rounds, which the rounds use in turn.
template <class Job, class... Args>
__global__ void __launch_bounds__(SCAN_BLOCK)
    scan_totals(typename Job::Value* partials, Length first, Length length, Length share, Args... args) {
    const Index start = Index(first) + blockIdx.x * Index(share),
                end = start + lesser<Index>(share, Index(length) - start);
    const typename Job::Value total = ordered_total<Job>(start, end, args...);
    if (threadIdx.x == 0) partials[2 + blockIdx.x] = total;
}

template <class Job, class... Args>
__global__ void __launch_bounds__(SCAN_BLOCK) scan_shares(
    typename Job::Value* partials, Length first, Length length, Length share, unsigned round, Args... args) {
    typedef typename Job::Value Value;
    Index start = Index(first) + blockIdx.x * Index(share);
    const Index end = start + lesser<Index>(share, Index(length) - start);
    Value before = ordered_total<Elements<Job>>(2, 2 + blockIdx.x, static_cast<const Value*>(partials));
    if (round > 0) before = Job::combine(partials[round % 2], before);
#pragma unroll 1
    for (Tile<Job> tile; start < end; start += tile.count) {
        tile.load(start, end, args...);
        before = tile.store(before, args...);
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) partials[(round + 1) % 2] = before;
}

#if LOOK_BACK_ROWS
// A tile's state: its total, and then its total with all before it, in the low word.
constexpr Length HAS_TOTAL = 1ull << 32, HAS_PREFIX = 2ull << 32;

// Run by one warp. It folds the states before the tile, back to the nearest that has a prefix.
template <class Job> __device__ typename Job::Value look_back(volatile Length* states, unsigned tile) {
    typename Job::Value before = Job::identity();
    for (int nearest = int(tile) - 1;; nearest -= 32) {
        const int other = nearest - int(threadIdx.x);
        Length state;
        unsigned prefixes, needed;
        do {
            state = other >= 0 ? states[other] : HAS_PREFIX | unsigned(Job::identity());
            prefixes = __ballot_sync(ALL_LANES, state >= HAS_PREFIX);
            needed = prefixes ^ (prefixes - 1);
        } while (__ballot_sync(ALL_LANES, state == 0) & needed);
        const typename Job::Value value = needed >> threadIdx.x & 1 ? unsigned(state) : Job::identity();
        before = Job::combine(before, warp_total<Job>(value));
        if (prefixes != 0) return before;
    }
}

// One pass, for integers of 32 bits. `states` is zeroed: a counter, and then a state for each tile. Tiles are
// handed out as blocks start, so each waits only for ones that are running.
template <class Job, class... Args>
__global__ void __launch_bounds__(SCAN_BLOCK) scan_at_once(Length* states, Length length, Args... args) {
    __shared__ unsigned index;
    __shared__ typename Job::Value before;
    if (threadIdx.x == 0) index = lesser<Length>(atomicAdd(states, 1), gridDim.x - 1);
    __syncthreads();
    Tile<Job, LOOK_BACK_ROWS> tile;
    tile.load(Index(index) * tile.SIZE, length, args...);
    if (threadIdx.x < 32) {
        volatile Length* tiles = states + 1;
        if (threadIdx.x == 0) tiles[index] = HAS_TOTAL | unsigned(tile.total);
        const typename Job::Value earlier = look_back<Job>(tiles, index);
        if (threadIdx.x == 0) {
            tiles[index] = HAS_PREFIX | unsigned(Job::combine(earlier, tile.total));
            before = earlier;
        }
    }
    __syncthreads();
    tile.store(before, args...);
}
#endif
