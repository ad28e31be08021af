// Jobs that keep some elements. `before` is made of other blocks' totals in memory, so it is checked like any index.
// `T` is an unsigned integer as wide as the elements.
#include "map.cuh"
#include "scan.cuh"

struct Compact : Sum<unsigned> {
    static __device__ unsigned load(Index i, T*, unsigned*, unsigned, const T*, const unsigned* flags) {
        return flags[i] != 0;
    }
    static __device__ void store(
        Index i, unsigned before, unsigned is_kept, T* out, unsigned* count, unsigned length, const T* from,
        const unsigned*) {
        if (is_kept && before < length) out[before] = from[i];
        if (i == length - 1) *count = before + is_kept;
    }
};

// Finds where each run of equal keys starts.
struct Runs : Sum<unsigned> {
    static __device__ unsigned load(Index i, T*, unsigned*, unsigned*, unsigned, const T* keys) {
        return i == 0 || keys[i] != keys[i - 1];
    }
    static __device__ void store(
        Index i, unsigned before, unsigned is_head, T* out, unsigned* offsets, unsigned* count, unsigned length,
        const T* keys) {
        if (is_head && before < length) out[before] = keys[i], offsets[before] = i;
        if (i == length - 1) *count = before + is_head;
    }
};

struct Differences {
    typedef unsigned Value;
    static __device__ unsigned load(Index i, const unsigned* offsets) { return offsets[i + 1] - offsets[i]; }
};
