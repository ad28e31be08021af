// Warp shuffles, votes, matches and reductions.
inline void __syncwarp(unsigned mask = 0xffffffff) { __gpu_warp_barrier(mask); }
inline unsigned __activemask() { return __gpu_active_mask(); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return __gpu_ballot(mask, vote != 0); }
inline int __any_sync(unsigned mask, int vote) { return __gpu_ballot(mask, vote != 0) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __gpu_ballot(mask, vote == 0) == 0; }
inline int __uni_sync(unsigned mask, int vote) { return __all_sync(mask, vote) | !__any_sync(mask, vote); }

#ifndef __GPU_LOWERED__
// Moves a value of any size from `lane`, eight bytes at a time.
template <class T> inline T __gpu_move(unsigned mask, T value, unsigned lane) {
    for (size_t at = 0; at < sizeof(T); at += 8) {
        const size_t bytes = sizeof(T) - at < 8 ? sizeof(T) - at : 8;
        unsigned long long bits = 0;
        memcpy(&bits, (char*)&value + at, bytes);
        bits = __gpu_shuffle(mask, bits, lane);
        memcpy((char*)&value + at, &bits, bytes);
    }
    return value;
}
#endif

// The source lanes of PTX's shfl.sync: only five bits of the operand count, and a lane whose source
// is past its segment keeps its own value.
inline unsigned __gpu_lane_at(int source, int width) { return (__gpu_lane() & -width) | (source & (width - 1)); }
inline unsigned __gpu_lane_up(unsigned delta, int width) {
    const unsigned lane = __gpu_lane();
    return (lane & (width - 1)) >= delta % 32 ? lane - delta % 32 : lane;
}
inline unsigned __gpu_lane_within(unsigned source, int width) {
    const unsigned lane = __gpu_lane();
    return source <= (lane | (width - 1)) ? source : lane;
}

#define __GPU_SHUFFLES(T) \
    inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) { \
        return __gpu_move(mask, value, __gpu_lane_at(source, width)); \
    } \
    inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) { \
        return __gpu_move(mask, value, __gpu_lane_up(delta, width)); \
    } \
    inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) { \
        return __gpu_move(mask, value, __gpu_lane_within(__gpu_lane() + delta % 32, width)); \
    } \
    inline T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) { \
        return __gpu_move(mask, value, __gpu_lane_within(__gpu_lane() ^ (flip & 31), width)); \
    }
#define __GPU_WARP_VALUE(T, Bits) \
    __GPU_SHUFFLES(T) \
    inline unsigned __match_any_sync(unsigned mask, T value) { return __gpu_match(mask, __gpu_bits<Bits>(value)); } \
    inline unsigned __match_all_sync(unsigned mask, T value, int* all) { \
        const unsigned present = __gpu_ballot(mask, true); \
        *all = __gpu_match(mask, __gpu_bits<Bits>(value)) == present; \
        return *all ? present : 0; \
    }
__GPU_WARP_VALUE(int, unsigned)
__GPU_WARP_VALUE(unsigned, unsigned)
__GPU_WARP_VALUE(float, unsigned)
__GPU_WARP_VALUE(long, unsigned long long)
__GPU_WARP_VALUE(unsigned long, unsigned long long)
__GPU_WARP_VALUE(long long, unsigned long long)
__GPU_WARP_VALUE(unsigned long long, unsigned long long)
__GPU_WARP_VALUE(double, unsigned long long)

// Combines the values of the lanes of `mask` that are present. Each aligned group of lanes folds in
// its neighbour, through the neighbour's first lane, so any mask takes five steps.
template <class T, class Op> inline T __gpu_fold(unsigned mask, T value, Op op) {
    const unsigned present = __gpu_ballot(mask, true), lane = __gpu_lane();
    for (unsigned size = 1; size < 32; size *= 2) {
        const unsigned neighbours = present & ((1u << size) - 1) << ((lane ^ size) & -size);
        const T other = __gpu_move(mask, value, neighbours ? __ffs(neighbours) - 1 : lane);
        if (neighbours) value = lane & size ? op(other, value) : op(value, other);
    }
    return value;
}

#define __GPU_REDUCE(name, T, ...) \
    inline T __reduce_##name##_sync(unsigned mask, T value) { \
        return __gpu_fold(mask, value, [](T a, T b) { return T(__VA_ARGS__); }); \
    }
__GPU_REDUCE(add, int, unsigned(a) + b)
__GPU_REDUCE(min, int, a < b ? a : b)
__GPU_REDUCE(max, int, a > b ? a : b)
__GPU_REDUCE(add, unsigned, a + b)
__GPU_REDUCE(min, unsigned, a < b ? a : b)
__GPU_REDUCE(max, unsigned, a > b ? a : b)
__GPU_REDUCE(and, unsigned, a& b)
__GPU_REDUCE(or, unsigned, a | b)
__GPU_REDUCE(xor, unsigned, a ^ b)
