#include "scan.cuh"

struct Prefix : Chosen {
    static __device__ T load(Index i, T*, const T* from, bool) { return from[i]; }
    static __device__ void store(Index i, T before, T own, T* out, const T*, bool is_inclusive) {
        out[i] = is_inclusive ? combine(before, own) : before;
    }
};
