// What CUDA gives every kernel. A route supplies only these intrinsics, and the prelude is the rest:
//
//   __gpu_position                      marks the four variables that the route keeps current
//   __gpu_always_inline                 makes an error in a function point at its caller
//   __gpu_bits<To>(from)                the same bytes as another type
//   __gpu_rounded(x)                    x, which may not be fused with the operation that uses it
//   __gpu_half_to_float, __gpu_float_to_half
//   __gpu_barrier(vote)                 __syncthreads, giving the number of votes
//   __gpu_tile_barrier(threads)         the same for an aligned run of whole warps
//   __gpu_warp_barrier(mask), __gpu_shuffle(mask, bits, lane), __gpu_ballot(mask, vote),
//   __gpu_match(mask, bits), __gpu_active_mask()
//   __gpu_retry(is_idle), __gpu_progress()   in, and after, a loop that waits on memory
//   __gpu_atomic_{add,and,or,xor,exchange}(p, v), __gpu_atomic_load(p), __gpu_atomic_cas(p, old, v)
//   __gpu_reload()                      no earlier load may stand in for a later one
//   __gpu_shared_number(p), __gpu_shared_pointer(number)   the address within shared memory, which is 0 outside it
//   __gpu_barrier_words()               32 words of the block's, which start as zeros
//   __gpu_fence(), __gpu_clock(), __gpu_trap(), __gpu_fail("what it did"), __gpu_assert_failed(text, file, line)
//   __gpu_grid_sync(), printf, malloc, free, memcpy, memset
//   the C library's math, as __builtin_*
#include <gpu/vector_types.h>
#include <type_traits>
#ifdef __GPU_LOWERED__
#include <gpu/lowered.h>
#endif

// NVIDIA's headers mark their own declarations with these, and programs copy them.
#define __device_builtin__
#define __device_builtin_texture_type__
#define __device_builtin_surface_type__
#define __cudart_builtin__
#define __inline_hint__
#define __nv_pure__
#define __no_return__
#define CUDARTAPI

__gpu_position uint3 threadIdx, blockIdx;
__gpu_position dim3 blockDim, gridDim;
constexpr int warpSize = 32;
typedef long clock_t;

namespace cuda {
namespace std = ::__gpu_std;
}

inline unsigned __gpu_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
inline unsigned __gpu_lane() { return __gpu_rank() % 32; }

#ifdef __GPU_LOWERED__
inline void __syncthreads() { __ir_barrier(); }
// One core or one workgroup runs a whole block, and sees its own accesses in order.
inline void __threadfence_block() {
#if __GPU_THREADS_RUN_FREE__
    __gpu_fence();
#endif
}
#else
inline void __syncthreads() { __gpu_barrier(false); }
inline void __threadfence_block() { __gpu_fence(); }
#endif
inline int __syncthreads_count(int vote) { return __gpu_barrier(vote != 0); }
inline int __syncthreads_or(int vote) { return __gpu_barrier(vote != 0) != 0; }
inline int __syncthreads_and(int vote) { return __gpu_barrier(vote == 0) == 0; }

inline void __threadfence() { __gpu_fence(); }
inline void __threadfence_system() { __gpu_fence(); }
inline void __nanosleep(unsigned) { __gpu_reload(); }
inline void __trap() { __gpu_trap(); }
inline void __brkpt() { __gpu_trap(); }
inline long long clock64() { return __gpu_clock(); }
inline clock_t clock() { return __gpu_clock(); }

// Cache hints change nothing but speed. The uncached forms must still see another block's store.
#define __GPU_CACHED_LOAD(name) \
    template <class T> inline T name(const T* address) { return *address; }
#ifdef __GPU_LOWERED__
#define __GPU_FRESH_LOAD(name) \
    template <class T> inline T name(const T* address) { return __gpu_fresh(address); }
#else
#define __GPU_FRESH_LOAD(name) \
    template <class T> inline T name(const T* address) { \
        __gpu_reload(); \
        return *address; \
    }
#endif
#define __GPU_STORE(name) \
    template <class T> inline void name(T* address, typename std::type_identity<T>::type value) { *address = value; }
__GPU_CACHED_LOAD(__ldg)
__GPU_CACHED_LOAD(__ldca)
__GPU_CACHED_LOAD(__ldcs)
__GPU_CACHED_LOAD(__ldlu)
__GPU_FRESH_LOAD(__ldcg)
__GPU_FRESH_LOAD(__ldcv)
__GPU_STORE(__stwb)
__GPU_STORE(__stcg)
__GPU_STORE(__stcs)
__GPU_STORE(__stwt)

#include <gpu/atomics.h>
#include <gpu/conversions.h>
#include <gpu/integer.h>
#include <gpu/math_functions.h>
#include <gpu/special_functions.h>
#include <gpu/warp.h>
