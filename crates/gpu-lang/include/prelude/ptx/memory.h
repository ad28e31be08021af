// Loads, stores, atomics and asynchronous copies.
#include <gpu/async_copy.h>

template <class T, int Count> inline __ptx_vector<T, Count> __ptx_ld(const char* from) {
    return *(const __ptx_vector<T, Count>*)from;
}
template <class T, int Count> inline void __ptx_st(char* to, __ptx_vector<T, Count> values) {
    *(__ptx_vector<T, Count>*)to = values;
}

template <__ptx_flags Flags> inline void __ptx_fence() {
    if constexpr (bool(Flags & __PTX_CTA)) __threadfence_block();
    else __threadfence();
}
// Makes an access, with the fences that its ordering asks for.
template <__ptx_flags Flags, class Access> inline auto __ptx_ordered(Access access) {
    if constexpr (bool(Flags & __PTX_RELEASE)) __ptx_fence<Flags>();
    const auto result = access();
    if constexpr (bool(Flags & __PTX_ACQUIRE)) __ptx_fence<Flags>();
    return result;
}

// The accesses that another thread may be waiting for, or making at the same time.
#define __PTX_FRESH_LOAD(name, ordering) \
    template <class T, __ptx_flags Flags, int Count> inline auto __ptx_ld_fresh_##name(const char* from) { \
        return __ptx_ordered<Flags | ordering>([from] { \
            __ptx_vector<T, Count> values; \
            for (int i = 0; i < Count; i++) values.at[i] = __ldcv((const T*)from + i); \
            return values; \
        }); \
    }
#define __PTX_FRESH_STORE(name, ordering) \
    template <class T, __ptx_flags Flags, int Count> \
    inline void __ptx_st_fresh_##name(char* to, __ptx_vector<T, Count> values) { \
        if constexpr (bool(ordering)) __ptx_fence<Flags>(); \
        for (int i = 0; i < Count; i++) ((volatile T*)to)[i] = values.at[i]; \
    }
__PTX_FRESH_LOAD(volatile, 0)
__PTX_FRESH_LOAD(cv, 0)
__PTX_FRESH_LOAD(relaxed, 0)
__PTX_FRESH_LOAD(acquire, __PTX_ACQUIRE)
__PTX_FRESH_STORE(volatile, 0)
__PTX_FRESH_STORE(relaxed, 0)
__PTX_FRESH_STORE(release, __PTX_RELEASE)

template <class T> inline T __ptx_atomic_add(T* at, T value) {
    if constexpr (std::is_class_v<T>)
        return __gpu_atomic_update(at, [value](T old) { return __ptx_add_halves<T, 0>(old, value); });
    else if constexpr (std::is_integral_v<T>) return atomicAdd((__ptx_unsigned<T>*)at, __ptx_unsigned<T>(value));
    else return atomicAdd(at, value);
}
#define __PTX_ATOM(name, function) \
    template <class T, __ptx_flags Flags> inline T __ptx_atom_##name(char* at, T value) { \
        return __ptx_ordered<Flags>([=] { return function((T*)at, value); }); \
    }
__PTX_ATOM(add, __ptx_atomic_add)
__PTX_ATOM(inc, atomicInc)
__PTX_ATOM(dec, atomicDec)
__PTX_ATOM(min, atomicMin)
__PTX_ATOM(max, atomicMax)
__PTX_ATOM(and, atomicAnd)
__PTX_ATOM(or, atomicOr)
__PTX_ATOM(xor, atomicXor)
__PTX_ATOM(exch, atomicExch)
template <class T, __ptx_flags Flags> inline T __ptx_atom_cas(char* at, T expected, T value) {
    return __ptx_ordered<Flags>([=] { return atomicCAS((T*)at, expected, value); });
}

inline __ptx_u64 __ptx_cvta_to_shared(__ptx_u64 pointer) { return __cvta_generic_to_shared((void*)pointer); }
inline __ptx_u64 __ptx_cvta_flat(__ptx_u64 address) { return address; }
inline __ptx_u64 __ptx_cvta_from_shared(__ptx_u64 number) { return __ptx_u64(__cvta_shared_to_generic(number)); }
inline bool __ptx_is_shared(__ptx_u64 pointer) { return __isShared((void*)pointer); }
inline void __ptx_prefetch(const char*) {}
inline __ptx_u64 __ptx_createpolicy(float = 1) { return 0; }

// The last operand is how many of the bytes come from the source, or a predicate that says none. The rest are zeros.
template <class Limit = unsigned>
inline void __ptx_cp_async(char* to, const char* from, unsigned bytes, Limit limit = ~0u) {
    const unsigned copied = std::is_same_v<Limit, bool> ? (limit ? 0 : bytes) : min(unsigned(limit), bytes);
#pragma unroll
    for (unsigned at = 0; at < bytes; at += 4) {
        if (at + 4 <= copied) {
            __gpu_start_copy((unsigned*)(to + at), (const unsigned*)(from + at), 4);
            continue;
        }
        unsigned word = 0;
#pragma unroll 1
        for (unsigned byte = at; byte < copied; byte++) word |= unsigned((unsigned char)from[byte]) << byte % 4 * 8;
        *(unsigned*)(to + at) = word;
    }
}
inline void __ptx_commit_group() { __pipeline_commit(); }
inline void __ptx_wait_group(unsigned pending) { __pipeline_wait_prior(pending); }
inline void __ptx_wait_all() { __pipeline_commit(), __pipeline_wait_prior(0); }
