#include "dense.cuh"

// The bin of a value, or `NONE`. An integer's is exact.
template <class X> __device__ unsigned bin_of(X value, X lower, X upper, unsigned bins) {
    if (!(value >= lower && value < upper)) return NONE;
    if constexpr (std::is_floating_point<X>::value) {
        // Halved, so that the width of the range cannot overflow.
        return lesser(unsigned((value / 2 - lower / 2) / (upper / 2 - lower / 2) * X(bins)), bins - 1);
    } else {
        const Length above = Length(value) - Length(lower), width = Length(upper) - Length(lower);
        if (sizeof(X) == 4 || width >> 32 == 0) return width == bins ? above : above * bins / width;
        // The product has 96 bits, so the quotient is found a bit at a time.
        unsigned bin = 0;
        for (unsigned bit = 1u << 31; bit != 0; bit /= 2) {
            const Length ours = __umul64hi(above, bins), theirs = __umul64hi(bin | bit, width);
            if (theirs < ours || (theirs == ours && (bin | bit) * width <= above * bins)) bin |= bit;
        }
        return bin;
    }
}

// Each block counts `share` values, in shared memory if the bins fit there.
__global__ void __launch_bounds__(HISTOGRAM_BLOCK)
    histogram(unsigned* counts, unsigned bins, const T* values, Length length, Length share, T lower, T upper) {
    constexpr unsigned SHARED_BINS = 2048;
    __shared__ unsigned own[SHARED_BINS];
    const unsigned own_bins = bins <= SHARED_BINS ? bins : 0;
    for (unsigned bin = threadIdx.x; bin < own_bins; bin += HISTOGRAM_BLOCK) own[bin] = 0;
    __syncthreads();
    const Index start = blockIdx.x * Index(share), count = lesser<Index>(share, Index(length) - start);
    for (Index i = threadIdx.x; i < count; i += HISTOGRAM_BLOCK) {
        const unsigned bin = bin_of(values[start + i], lower, upper, bins);
        if (bin < own_bins) atomicAdd(&own[bin], 1);
        else if (bin < bins) atomicAdd(&counts[bin], 1);
    }
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < own_bins; bin += HISTOGRAM_BLOCK) {
        if (own[bin] != 0) atomicAdd(&counts[bin], own[bin]);
    }
}
