// Barriers, and what the lanes of a warp do together.
#include <gpu/named_barriers.h>

inline void __ptx_bar_warp(unsigned mask) { __syncwarp(mask); }
inline void __ptx_bar_sync(unsigned id, unsigned threads) { __barrier_sync_count(id, threads); }
inline void __ptx_bar_of_block(unsigned) { __syncthreads(); }
inline void __ptx_bar_arrive(unsigned id, unsigned threads) { __gpu_arrive(id, threads); }
inline unsigned __ptx_bar_red_popc(unsigned, bool vote) { return __syncthreads_count(vote); }
inline bool __ptx_bar_red_and(unsigned, bool vote) { return __syncthreads_and(vote); }
inline bool __ptx_bar_red_or(unsigned, bool vote) { return __syncthreads_or(vote); }

// `bounds` holds a mask that cuts the warp into segments, and under it the last lane that may be read.
#define __PTX_SHUFFLE(mode, source_lane, is_within) \
    inline __ptx_both<unsigned> __ptx_shfl_##mode(unsigned value, unsigned operand, unsigned bounds, unsigned mask) { \
        const int lane = __gpu_lane(), b = operand % 32, segment = bounds >> 8 & 31; \
        const int bound = (lane & segment) | (bounds & 31 & ~segment), source = source_lane; \
        return {__gpu_move(mask, value, is_within ? source : lane), is_within}; \
    }
__PTX_SHUFFLE(up, lane - b, source >= bound)
__PTX_SHUFFLE(down, lane + b, source <= bound)
__PTX_SHUFFLE(bfly, lane ^ b, source <= bound)
__PTX_SHUFFLE(idx, (lane & segment) | (b & ~segment), source <= bound)

inline bool __ptx_vote_all(bool vote, unsigned mask) { return __all_sync(mask, vote); }
inline bool __ptx_vote_any(bool vote, unsigned mask) { return __any_sync(mask, vote); }
inline bool __ptx_vote_uni(bool vote, unsigned mask) { return __uni_sync(mask, vote); }
inline unsigned __ptx_vote_ballot(bool vote, unsigned mask) { return __ballot_sync(mask, vote); }
template <class T> inline unsigned __ptx_match_any(T value, unsigned mask) { return __match_any_sync(mask, value); }
template <class T> inline __ptx_both<unsigned> __ptx_match_all(T value, unsigned mask) {
    int all;
    const unsigned lanes = __match_all_sync(mask, value, &all);
    return {lanes, all != 0};
}

#define __PTX_REDUX(name) \
    template <class T> inline T __ptx_redux_##name(T value, unsigned mask) { \
        return __reduce_##name##_sync(mask, value); \
    }
__PTX_REDUX(add)
__PTX_REDUX(min)
__PTX_REDUX(max)
__PTX_REDUX(and)
__PTX_REDUX(or)
__PTX_REDUX(xor)

inline unsigned __ptx_activemask() { return __activemask(); }
inline void __ptx_nanosleep(unsigned time) { __nanosleep(time); }
inline void __ptx_trap() { __trap(); }
