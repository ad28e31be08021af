// One pass of a stable radix sort, by 8 bits. Each block counts the digits of its `share` of the keys, those
// counts are scanned, and each block then moves its keys. No block waits for another.
//
// Where one may, the digits of every pass are counted once beforehand. A block then has one tile, and learns from the
// tiles before it where its keys go, so a pass reads the keys only once.
//
// `T` and `U` are unsigned integers as wide as the keys and the values.
#include "dense.cuh"

constexpr unsigned DIGITS = 256;
constexpr unsigned SORT_WARPS = SORT_BLOCK / 32;

// Makes keys compare as unsigned integers: `flip` is applied to all, and `negative_flip` to those whose top bit is set.
struct Order {
    T flip, negative_flip;
    __device__ T extra(T key) const { return (0 - (key >> (8 * sizeof(T) - 1))) & negative_flip; }
    __device__ T encode(T key) const { return key ^ extra(key) ^ flip; }
    __device__ T decode(T code) const { return code ^ flip ^ extra(code ^ flip); }
};

__device__ unsigned digit_of(T code, unsigned shift) { return unsigned(code >> shift) % DIGITS; }

// `counts` has a row for each digit, with a place for each block.
__global__ void __launch_bounds__(SORT_BLOCK) count_digits(
    unsigned* counts, const T* keys, unsigned length, unsigned share, unsigned shift, T flip, T negative_flip) {
    const Order order = {flip, negative_flip};
    unsigned start = blockIdx.x * share;
    const unsigned end = start + lesser(share, length - start);
#if SORT_BLOCK == 1
    // Two tables, so that a run of one digit is not one chain of loads and stores.
    unsigned own[2 * DIGITS] = {};
    for (; start < end; ++start) ++own[start % 2 * DIGITS + digit_of(order.encode(keys[start]), shift)];
    for (unsigned digit = 0; digit < DIGITS; ++digit)
        counts[digit * gridDim.x + blockIdx.x] = own[digit] + own[DIGITS + digit];
#else
    __shared__ unsigned own[DIGITS];
    if (threadIdx.x < DIGITS) own[threadIdx.x] = 0;
    __syncthreads();
    for (; end - start >= SORT_BLOCK * SORT_ITEMS; start += SORT_BLOCK * SORT_ITEMS) {
        T loaded[SORT_ITEMS];
#pragma unroll
        for (unsigned k = 0; k < SORT_ITEMS; ++k) loaded[k] = keys[Index(start) + k * SORT_BLOCK + threadIdx.x];
#pragma unroll
        for (unsigned k = 0; k < SORT_ITEMS; ++k) atomicAdd(&own[digit_of(order.encode(loaded[k]), shift)], 1);
    }
    for (unsigned i = threadIdx.x; i < end - start; i += SORT_BLOCK)
        atomicAdd(&own[digit_of(order.encode(keys[start + i]), shift)], 1);
    __syncthreads();
    if (threadIdx.x < DIGITS) counts[threadIdx.x * gridDim.x + blockIdx.x] = own[threadIdx.x];
#endif
}

#if SORT_BLOCK == 1

template <bool HAS_VALUES, bool LOOKS_BACK>
__global__ void move_keys(
    T* keys_out, U* values_out, const T* keys, const U* values, const unsigned* places, unsigned*, unsigned length,
    unsigned share, unsigned shift, T flip, T negative_flip) {
    const Order order = {flip, negative_flip};
    const unsigned start = blockIdx.x * share, end = start + lesser(share, length - start);
    unsigned next[DIGITS];
    for (unsigned digit = 0; digit < DIGITS; ++digit) next[digit] = places[digit * gridDim.x + blockIdx.x];
    for (Index i = start; i < end; ++i) {
        const T key = keys[i];
        const unsigned place = lesser(next[digit_of(order.encode(key), shift)]++, length - 1);
        keys_out[place] = key;
        if constexpr (HAS_VALUES) values_out[place] = values[i];
    }
}

#else

// The lanes that have the same digit.
__device__ unsigned peers_of(unsigned digit) {
#if SORT_VOTES
    unsigned peers = ALL_LANES;
#pragma unroll
    for (unsigned bit = 1; bit < DIGITS; bit *= 2) {
        const bool is_set = digit & bit;
        const unsigned voters = __ballot_sync(ALL_LANES, is_set);
        peers &= is_set ? voters : ~voters;
    }
    return peers;
#else
    return __match_any_sync(ALL_LANES, digit);
#endif
}

// `totals` is zeroed, and has a row of digits for each pass.
__global__ void __launch_bounds__(SORT_BLOCK)
    count_all_digits(unsigned* totals, const T* keys, unsigned length, unsigned share, T flip, T negative_flip) {
    constexpr unsigned PASSES = sizeof(T), ITEMS = 8;
    __shared__ unsigned own[PASSES * DIGITS];
    for (unsigned i = threadIdx.x; i < PASSES * DIGITS; i += SORT_BLOCK) own[i] = 0;
    __syncthreads();

    const Order order = {flip, negative_flip};
    const auto count = [&](T key) {
#pragma unroll
        for (unsigned pass = 0; pass < PASSES; ++pass)
            atomicAdd(&own[pass * DIGITS + digit_of(order.encode(key), 8 * pass)], 1);
    };
    unsigned start = blockIdx.x * share;
    const unsigned end = start + lesser(share, length - start);
    for (; end - start >= SORT_BLOCK * ITEMS; start += SORT_BLOCK * ITEMS) {
        T loaded[ITEMS];
#pragma unroll
        for (unsigned k = 0; k < ITEMS; ++k) loaded[k] = keys[Index(start) + k * SORT_BLOCK + threadIdx.x];
#pragma unroll
        for (unsigned k = 0; k < ITEMS; ++k) count(loaded[k]);
    }
    for (unsigned i = threadIdx.x; i < end - start; i += SORT_BLOCK) count(keys[start + i]);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < PASSES * DIGITS; i += SORT_BLOCK) atomicAdd(&totals[i], own[i]);
}

// A tile's state for a digit: how many keys it has, and then where those of the next tile go.
constexpr unsigned HAS_COUNT = 1u << 30, HAS_END = 2u << 30;

// Where a tile's keys of one digit go. The first tile's state is always an end.
__device__ unsigned look_back(const volatile unsigned* state) {
    unsigned place = 0, found;
    do {
        state -= DIGITS;
        do found = *state;
        while (found == 0);
        place += found % HAS_COUNT;
    } while (found < HAS_END);
    return place;
}

// The sum of what the threads of the lesser digits have. The whole block calls it.
__device__ unsigned sum_before(unsigned own, unsigned* of_warps) {
    const unsigned warp = threadIdx.x / 32;
    unsigned sum = warp_inclusive<Sum<unsigned> >(own);
    if (threadIdx.x < DIGITS && threadIdx.x % 32 == 31) of_warps[warp] = sum;
    __syncthreads();
    for (unsigned other = 0; other < DIGITS / 32; ++other) sum += other < warp ? of_warps[other] : 0;
    return sum - own;
}

// Sorts a tile at a time in shared memory, so that each digit's keys are written side by side.
//
// With `LOOKS_BACK`, `places` has each digit's total, and `states` is zeroed: a row for each tile, and then a counter.
// Tiles are handed out as blocks start, so each waits only for ones that are running.
template <bool HAS_VALUES, bool LOOKS_BACK>
__global__ void __launch_bounds__(SORT_BLOCK, SORT_RESIDENT) move_keys(
    T* keys_out, U* values_out, const T* keys, const U* values, const unsigned* places, unsigned* states,
    unsigned length, unsigned share, unsigned shift, T flip, T negative_flip) {
    typedef typename std::conditional<(HAS_VALUES && sizeof(U) > sizeof(T)), U, T>::type Widest;
    constexpr unsigned ITEMS = SORT_ITEMS * 4 / sizeof(Widest), TILE = SORT_BLOCK * ITEMS;
    __shared__ Widest staged[TILE];
    __shared__ unsigned ranks[SORT_WARPS][DIGITS], of_warps[DIGITS / 32], moves[DIGITS];

    const Order order = {flip, negative_flip};
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, own_first = warp * 32 * ITEMS + lane;
    const bool has_digit = threadIdx.x < DIGITS;
    unsigned index = blockIdx.x, next = 0;
    if constexpr (LOOKS_BACK) {
        if (threadIdx.x == 0) moves[0] = lesser(atomicAdd(states + gridDim.x * DIGITS, 1), gridDim.x - 1);
        __syncthreads();
        index = moves[0];
        if (index == 0) next = sum_before(has_digit ? places[threadIdx.x] : 0, of_warps);
    } else if (has_digit) {
        next = places[threadIdx.x * gridDim.x + index];
    }
    Index start = index * share;
#pragma unroll 1
    for (unsigned left = lesser<unsigned>(share, length - start); left > 0; left -= lesser(left, TILE), start += TILE) {
        // What is past the end sorts last.
        T codes[ITEMS];
#pragma unroll
        for (unsigned k = 0; k < ITEMS; ++k) {
            codes[k] = order.decode(~T(0));
            if (own_first + k * 32 < left) codes[k] = keys[start + own_first + k * 32];
        }
        for (unsigned digit = lane; digit < DIGITS; digit += 32) ranks[warp][digit] = 0;
        __syncwarp();

        unsigned slots[ITEMS];
#pragma unroll
        for (unsigned k = 0; k < ITEMS; ++k) codes[k] = order.encode(codes[k]);
        if (LOOKS_BACK && !HAS_VALUES && shift == 0 && left >= TILE) {
            // Keys alone have no order to keep before their first pass.
#pragma unroll
            for (unsigned k = 0; k < ITEMS; ++k) slots[k] = atomicAdd(&ranks[warp][digit_of(codes[k], shift)], 1);
        } else {
#pragma unroll
            for (unsigned k = 0; k < ITEMS; ++k) {
                const unsigned digit = digit_of(codes[k], shift), peers = peers_of(digit);
                slots[k] = ranks[warp][digit] + __popc(peers & ((1u << lane) - 1));
                __syncwarp();
                if (peers >> lane == 1) ranks[warp][digit] = slots[k] + 1;
                __syncwarp();
            }
        }
        __syncthreads();

        unsigned total = 0;
        if (has_digit) {
            for (unsigned other = 0; other < SORT_WARPS; ++other) total += ranks[other][threadIdx.x];
        }
        const auto publish = [&](unsigned state) {
            const_cast<volatile unsigned*>(states)[index * DIGITS + threadIdx.x] = state;
        };
        if constexpr (LOOKS_BACK) {
            if (has_digit && index > 0) publish(HAS_COUNT | total);
        }
        const unsigned first = sum_before(total, of_warps);
        if (has_digit) {
            for (unsigned other = 0, slot = first; other < SORT_WARPS; ++other) {
                const unsigned count = ranks[other][threadIdx.x];
                ranks[other][threadIdx.x] = slot;
                slot += count;
            }
        }
        __syncthreads();
#pragma unroll
        for (unsigned k = 0; k < ITEMS; ++k) {
            slots[k] += ranks[warp][digit_of(codes[k], shift)];
            staged[slots[k]] = codes[k];
        }
        if (has_digit) {
            if constexpr (LOOKS_BACK) {
                if (index > 0) next = look_back(states + index * DIGITS + threadIdx.x);
                publish(HAS_END | (next + total));
            }
            moves[threadIdx.x] = next - first;
            next += total;
        }
        __syncthreads();

        unsigned targets[ITEMS];
#pragma unroll
        for (unsigned k = 0; k < ITEMS; ++k) {
            const unsigned slot = k * SORT_BLOCK + threadIdx.x;
            const T code = T(staged[slot]);
            targets[k] = slot < left ? moves[digit_of(code, shift)] + slot : NONE;
            if (targets[k] < length) keys_out[targets[k]] = order.decode(code);
        }
        if constexpr (HAS_VALUES) {
            __syncthreads();
#pragma unroll
            for (unsigned k = 0; k < ITEMS; ++k) {
                if (own_first + k * 32 < left) staged[slots[k]] = values[start + own_first + k * 32];
            }
            __syncthreads();
#pragma unroll
            for (unsigned k = 0; k < ITEMS; ++k) {
                if (targets[k] < length) values_out[targets[k]] = U(staged[k * SORT_BLOCK + threadIdx.x]);
            }
        }
        if constexpr (LOOKS_BACK) break;
    }
}

#endif
