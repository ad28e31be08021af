// What the two kernels of attention share. `finish` makes a score of the product of a query and a key.
//
// The softmax is kept as a running peak and a total, so the keys and the values are read once.
#pragma once
#include "folds.cuh"
#include "strided/operation.cuh"

// The last two have no memory: they are the last key that a query sees, and which part of the keys it is to look at.
enum { QUERY = QUERY_OPERAND, KEY = KEY_OPERAND, VALUE = VALUE_OPERAND, LAST_SEEN, PART };
typedef Max<float> Peak;

// The keys that a query goes through.
struct KeyRange {
    unsigned first, end;

    // A part has a multiple of 128, so that no tile of keys is cut.
    __device__ KeyRange(unsigned keys, const Offsets& query) {
        const unsigned share = KEY_PARTS == 1 ? keys : (keys + 128 * KEY_PARTS - 1) / (128 * KEY_PARTS) * 128;
        first = KEY_PARTS == 1 ? 0 : query.at[PART] * share;
        end = min(first + share, keys);
        if constexpr (IS_CAUSAL) end = min(end, unsigned(max(query.at[LAST_SEEN] + 1, 0)));
        end = max(end, first);
    }
};

// What a query's sums are multiplied by, given the total of its weights. A query that has no keys gets zeros.
__device__ inline float scale_of(float total, KeyRange keys) {
    return keys.first == keys.end || IS_ZERO(total) ? 0 : 1 / total;
}

// Even a NaN or an infinity becomes 0 with a scale of that.
__device__ inline float scaled(float sum, float scale) { return scale == 0 ? 0 : sum * scale; }

// A part's result is followed by the logarithm of its share of the softmax, which is its score when the parts are
// joined.
template <class Out> __device__ void store_share(Out* result, float peak, float total) {
    if constexpr (KEY_PARTS > 1) result[VALUE_WIDTH] = peak + logf(total);
}
