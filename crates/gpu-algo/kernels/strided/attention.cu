// Attention, with a block for each query.
//
// A warp takes 32 keys at a time. Its lanes lie along a head while they multiply, and each then holds one key's score.
#include "strided/attention.cuh"

// The keys whose loads are in flight together.
constexpr int UNROLLING = ATTENTION_UNROLLING;

// A lane's share of a head: every 32nd element.
template <unsigned WIDTH> struct Head {
    static constexpr unsigned PARTS = (WIDTH + 31) / 32;
    float at[PARTS];

    static __device__ unsigned index(unsigned part) { return 32 * part + threadIdx.x % 32; }
    static __device__ bool has(unsigned part) { return WIDTH % 32 == 0 || index(part) < WIDTH; }

    template <class Storage> static __device__ Head read(const Storage* from) {
        Head head;
#pragma unroll
        for (unsigned part = 0; part < PARTS; ++part) head.at[part] = has(part) ? float(from[index(part)]) : 0;
        return head;
    }
};
typedef Head<KEY_WIDTH> KeyHead;
typedef Head<VALUE_WIDTH> ValueHead;

// The weight of a score, relative to that of the peak. A masked score has none, even where all are masked.
__device__ inline float weight_of(float score, float peak) {
    return score == Peak::identity() ? 0 : expf(score - peak);
}

// The softmax of some keys, and their values' sum under it, both relative to the peak.
struct Running {
    float peak = Peak::identity(), total = 0;
    ValueHead sums = {};

    __device__ void raise_peak(float other) {
        const float raised = Peak::combine(peak, other);
        const float factor = weight_of(peak, raised);
        peak = raised;
        total *= factor;
#pragma unroll
        for (unsigned part = 0; part < ValueHead::PARTS; ++part) sums.at[part] *= factor;
    }

    __device__ void add(float weight, const ValueHead& value) {
#pragma unroll
        for (unsigned part = 0; part < ValueHead::PARTS; ++part) sums.at[part] += weight * value.at[part];
    }
};

// Gives the first warp what all have.
__device__ inline void join_warps(Running& own) {
    __shared__ float peaks[ATTENTION_WARPS], totals[ATTENTION_WARPS], sums[ATTENTION_WARPS][VALUE_WIDTH];
    const unsigned warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0) {
        peaks[warp] = own.peak;
        totals[warp] = own.total;
    }
#pragma unroll
    for (unsigned part = 0; part < ValueHead::PARTS; ++part) {
        if (ValueHead::has(part)) sums[warp][ValueHead::index(part)] = own.sums.at[part];
    }
    __syncthreads();
    if (warp > 0) return;
    float peak = own.peak;
    for (unsigned other = 1; other < ATTENTION_WARPS; ++other) peak = Peak::combine(peak, peaks[other]);
    own.raise_peak(peak);
    for (unsigned other = 1; other < ATTENTION_WARPS; ++other) {
        const float weight = weight_of(peaks[other], peak);
        own.total += weight * totals[other];
        own.add(weight, ValueHead::read(sums[other]));
    }
}

__global__ void __launch_bounds__(32 * ATTENTION_WARPS)
    attend(Space batches, Space rows, Space keys, float scale, Offsets start, Words words, PARAMETERS) {
    if (block_index() >= batches.len * rows.len) return;
    const Offsets corner = locate(rows, block_index() % rows.len, locate(batches, block_index() / rows.len, start));
    const KeyRange range(keys.len, corner);
    const unsigned lane = threadIdx.x % 32;
    const KeyHead query = KeyHead::read(QUERY_DATA + corner.at[QUERY]);
    // Keys past the last repeat it, and get no weight.
    const auto locate_key = [&](unsigned key) { return moved(corner, keys.strides[0], min(key, range.end - 1)); };

    Running own;
#pragma unroll 1
    for (unsigned round = range.first; round < range.end; round += 32 * ATTENTION_WARPS) {
        const unsigned first = round + threadIdx.x / 32 * 32;
        float product = 0;
#pragma unroll UNROLLING
        for (unsigned index = 0; index < 32; ++index) {
            const KeyHead key = KeyHead::read(KEY_DATA + locate_key(first + index).at[KEY]);
            float share = 0;
#pragma unroll
            for (unsigned part = 0; part < KeyHead::PARTS; ++part) share += query.at[part] * key.at[part];
            const float total = warp_total<Sum<float>>(share);
            product = index == lane ? total : product;
        }
        const float real_score = finish(product * scale, locate_key(first + lane), words, ARGUMENTS);
        const float score = first + lane < range.end ? real_score : Peak::identity();
        own.raise_peak(warp_total<Peak>(score));
        const float weight = weight_of(score, own.peak);
        own.total += warp_total<Sum<float>>(weight);
#pragma unroll UNROLLING
        for (unsigned index = 0; index < 32; ++index) {
            const float own_weight = from_lane(weight, index);
            const ValueHead value = ValueHead::read(VALUE_DATA + locate_key(first + index).at[VALUE]);
            // No weight times an infinite value would be NaN.
            if (first + index < range.end) own.add(own_weight, value);
        }
    }

    if constexpr (ATTENTION_WARPS > 1) join_warps(own);
    if (threadIdx.x >= 32) return;
    const float factor = scale_of(own.total, range);
    if (lane == 0) store_share(out + corner.at[0], own.peak, own.total);
#pragma unroll
    for (unsigned part = 0; part < ValueHead::PARTS; ++part) {
        if (ValueHead::has(part)) out[corner.at[0] + ValueHead::index(part)] = OUT(scaled(own.sums.at[part], factor));
    }
}
