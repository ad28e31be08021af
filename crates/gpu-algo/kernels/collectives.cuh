// What the threads of a warp or a block compute together. Every thread of that scope has to make the call.
//
// The order in which values are combined is fixed, so floats give the same bits on every run.
#pragma once
#include "common.cuh"

// Moves a value between lanes, a word at a time.
template <class Value, class Move> __device__ Value shuffled(Value value, Move move) {
    constexpr unsigned WORDS = (sizeof(Value) + 3) / 4;
    unsigned words[WORDS] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (unsigned k = 0; k < WORDS; ++k) words[k] = move(words[k]);
    memcpy(&value, words, sizeof value);
    return value;
}

template <class Value> __device__ Value from_lane(Value value, unsigned lane) {
    return shuffled(value, [=](unsigned word) { return __shfl_sync(ALL_LANES, word, lane); });
}

template <class Value> __device__ Value from_below(Value value, unsigned distance) {
    return shuffled(value, [=](unsigned word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}

// Every lane gets the same total, if the fold commutes.
template <class Fold> __device__ typename Fold::Value warp_total(typename Fold::Value value) {
#pragma unroll
    for (unsigned mask = 16; mask > 0; mask /= 2) {
        const auto other = shuffled(value, [=](unsigned word) { return __shfl_xor_sync(ALL_LANES, word, mask); });
        value = Fold::combine(value, other);
    }
    return value;
}

template <class Fold> __device__ typename Fold::Value warp_inclusive(typename Fold::Value value) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const typename Fold::Value earlier = from_below(value, distance);
        if (threadIdx.x % 32 >= distance) value = Fold::combine(earlier, value);
    }
    return value;
}

// Folds `RESULTS` totals side by side, in a block of `SHARERS` threads for each. Thread `t` gives its part of total
// `t % RESULTS`, and gets that total. The fold has to commute, and `SHARERS` is a power of two.
template <class Fold, unsigned SHARERS, unsigned RESULTS = 1>
__device__ typename Fold::Value block_total(typename Fold::Value own) {
    typedef typename Fold::Value Value;
    if constexpr (SHARERS == 1) {
        return own;
    } else if constexpr (RESULTS == 1 && SHARERS % 32 == 0 && FAST_SHUFFLES) {
        Value total = warp_total<Fold>(own);
        if constexpr (SHARERS > 32) {
            __shared__ Value of_warps[SHARERS / 32];
            if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = total;
            __syncthreads();
            total = of_warps[0];
            for (unsigned warp = 1; warp < SHARERS / 32; ++warp) total = Fold::combine(total, of_warps[warp]);
            // The next call writes the same memory.
            __syncthreads();
        }
        return total;
    } else {
        __shared__ Value partial[SHARERS * RESULTS];
        partial[threadIdx.x] = own;
        __syncthreads();
#pragma unroll
        for (unsigned half = SHARERS / 2 * RESULTS; half >= RESULTS; half /= 2) {
            if (threadIdx.x < half) {
                partial[threadIdx.x] = Fold::combine(partial[threadIdx.x], partial[threadIdx.x + half]);
            }
            __syncthreads();
        }
        const Value total = partial[threadIdx.x % RESULTS];
        __syncthreads();
        return total;
    }
}
