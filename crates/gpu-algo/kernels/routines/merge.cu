// One pass of a stable merge sort of indices. A run keeps only its first few if no more are wanted.
//
// `keys` is lines by len by key_len. A line of `from` has runs of `from_run_len`, and `out` gets one of `run_len` for
// each two of those. A thread searches for where its share of a run starts in the two, and merges from there.
#include "functions.cuh"
#include "shape.h"

struct Sizes {
    unsigned lines, len, key_len, span, from_run_len, from_line_len, runs, run_len, shares;
};

__device__ inline bool is_less(KEY a, KEY b) { return (a < b) | (op::is_nan(b) & !op::is_nan(a)); }

__global__ void __launch_bounds__(MERGE_BLOCK)
    merge_runs(Sizes sizes, int* __restrict__ out, const KEY* __restrict__ keys, const int* __restrict__ from) {
    const unsigned thread = block_index() * MERGE_BLOCK + threadIdx.x;
    const unsigned first = thread % sizes.shares * MERGE_ITEMS;
    const unsigned run = thread / sizes.shares % sizes.runs, line = thread / sizes.shares / sizes.runs;
    if (line >= sizes.lines) return;

    const unsigned keys_left = sizes.len - 2 * run * sizes.span;
    const unsigned left_len = min(keys_left, sizes.from_run_len);
    const unsigned right_len = keys_left > sizes.span ? min(keys_left - sizes.span, sizes.from_run_len) : 0;
    const unsigned left = line * sizes.from_line_len + 2 * run * sizes.from_run_len, right = left + sizes.from_run_len;
    // Of equal keys, the left one comes first.
    const auto right_leads = [&](unsigned in_left, unsigned in_right) {
        const auto key = [&](int index) {
            return (line * sizes.len + min(unsigned(index), sizes.len - 1)) * sizes.key_len;
        };
        const unsigned a = key(from[left + in_left]), b = key(from[right + in_right]);
        for (unsigned part = 0; part < sizes.key_len; ++part) {
            if (is_less(keys[a + part], keys[b + part])) return IS_DESCENDING;
            if (is_less(keys[b + part], keys[a + part])) return !IS_DESCENDING;
        }
        return false;
    };

    const unsigned end = min(first + MERGE_ITEMS, min(left_len + right_len, sizes.run_len));
    if (first >= end) return;
    // How many of the run's `first` come from the left.
    unsigned taken = first > right_len ? first - right_len : 0;
    for (unsigned most = min(first, left_len); taken < most;) {
        const unsigned middle = taken + (most - taken) / 2;
        if (right_leads(middle, first - 1 - middle)) most = middle;
        else taken = middle + 1;
    }
    for (unsigned place = first; place < end; ++place) {
        const unsigned in_right = place - taken;
        const bool takes_right = taken == left_len || (in_right < right_len && right_leads(taken, in_right));
        out[(line * sizes.runs + run) * sizes.run_len + place] = from[takes_right ? right + in_right : left + taken];
        taken += !takes_right;
    }
}
