// `T` is an unsigned integer as wide as the elements.
#include "map.cuh"

struct Gather {
    typedef T Value;
    static __device__ T load(Index i, const T* from, Length length, const unsigned* indices, unsigned* is_wrong) {
        const unsigned index = indices[i];
        if (index < Index(length)) return from[index];
        *is_wrong = 1;
        return 0;
    }
};

struct Scatter {
    static __device__ void apply(
        Index i, T* out, Length length, const T* from, const unsigned* indices, unsigned* is_wrong) {
        const unsigned index = indices[i];
        if (index < Index(length)) out[index] = from[i];
        else *is_wrong = 1;
    }
};
