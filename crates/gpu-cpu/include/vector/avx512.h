// Masks, comparisons and masked memory for AVX-512, where a mask is one bit for each lane.
namespace {
namespace __gpu {

using Q = Half<i64>;

__GPU_INLINE u32 bits_of(M m) {
#ifndef __clang__
    // g++ 12 and 13 merge this widening into a comparison, then spill 16 bits of the result and reload 32.
    if (!__builtin_constant_p(m)) __asm__("" : "+r"(m));
#endif
    return m;
}
__GPU_INLINE M mask_of(u32 bits) { return bits; }
__GPU_INLINE M mask_if(bool on) { return -on; }
__GPU_INLINE bool any(M m) { return m != 0; }
__GPU_INLINE bool any(M a, M b) { return !__builtin_ia32_kortestzhi(a, b); }
__GPU_INLINE bool all(M m) { return m == 0xffff; }

#ifdef __clang__
// Clang 19 merges a selection with the logic before it into a masked vpternlog, and gets its table wrong
// if an operand is a constant in memory.
template <class V> __GPU_INLINE V unmerged(V x) {
    __asm__("" : "+v"(x));
    return x;
}
__GPU_INLINE I select(M m, I a, I b) { return I(__builtin_ia32_selectd_512(m, S(unmerged(a)), S(unmerged(b)))); }
__GPU_INLINE F select(M m, F a, F b) { return __builtin_ia32_selectps_512(m, unmerged(a), unmerged(b)); }
__GPU_INLINE Half<u64> select_half(u8 m, Half<u64> a, Half<u64> b) {
    return Half<u64>(__builtin_ia32_selectq_512(m, Q(unmerged(a)), Q(unmerged(b))));
}
#else
__GPU_INLINE I select(M m, I a, I b) { return I(__builtin_ia32_movdqa32_512_mask(S(a), S(b), m)); }
__GPU_INLINE F select(M m, F a, F b) { return __builtin_ia32_movaps512_mask(a, b, m); }
__GPU_INLINE Half<u64> select_half(u8 m, Half<u64> a, Half<u64> b) {
    return Half<u64>(__builtin_ia32_movdqa64_512_mask(Q(a), Q(b), m));
}
#endif
__GPU_INLINE L select(M m, L a, L b) { return {select_half(m, a.low, b.low), select_half(m >> 8, a.high, b.high)}; }

#define __GPU_COMPARE_INTEGERS(name, prefix, code) \
    __GPU_INLINE M name(I a, I b) { return __builtin_ia32_##prefix##d512_mask(S(a), S(b), code, -1); } \
    __GPU_INLINE M name(L a, L b) { \
        return __builtin_ia32_kunpckhi( \
            __builtin_ia32_##prefix##q512_mask(Q(a.high), Q(b.high), code, -1), \
            __builtin_ia32_##prefix##q512_mask(Q(a.low), Q(b.low), code, -1)); \
    }
#define __GPU_COMPARE(name, code) \
    __GPU_COMPARE_INTEGERS(name, cmp, code) \
    __GPU_INLINE M name(F a, F b) { return __builtin_ia32_cmpps512_mask(a, b, code, -1, 4); } \
    __GPU_INLINE M name(D a, D b) { \
        return __builtin_ia32_kunpckhi( \
            __builtin_ia32_cmppd512_mask(a.high, b.high, code, -1, 4), \
            __builtin_ia32_cmppd512_mask(a.low, b.low, code, -1, 4)); \
    }
__GPU_COMPARE(eq, 0)
__GPU_COMPARE(lt, 1)
__GPU_COMPARE(le, 2)
__GPU_COMPARE(ne, 4)
__GPU_COMPARE_INTEGERS(ult, ucmp, 1)
__GPU_COMPARE_INTEGERS(ule, ucmp, 2)

// The lanes in which `a & b` is not zero.
#ifdef __clang__
__GPU_INLINE M overlap(I a, I b) { return ne(a & b, I{}); }
#else
__GPU_INLINE M overlap(I a, I b) { return __builtin_ia32_ptestmd512(S(a), S(b), -1); }
#endif

template <class E> __GPU_INLINE I widen(Whole<E> narrow) {
    I wide;
    if constexpr (sizeof(E) == 1) __asm__("vpmovzxbd %1, %0" : "=v"(wide) : "v"(narrow));
    else __asm__("vpmovzxwd %1, %0" : "=v"(wide) : "v"(narrow));
    return wide;
}
template <class E> __GPU_INLINE Whole<E> narrow(I wide) {
    Whole<E> narrow;
    if constexpr (sizeof(E) == 1) __asm__("vpmovdb %1, %0" : "=v"(narrow) : "v"(wide));
    else __asm__("vpmovdw %1, %0" : "=v"(narrow) : "v"(wide));
    return narrow;
}

// The two compilers declare the pointers of these builtins differently.
struct AnyPointer {
    u64 address;
    template <class T> __GPU_INLINE operator T*() const { return (T*)address; }
};

// Consecutive elements, of which only those in the mask are touched.
template <class E> __GPU_INLINE Register<E> read(u64 address, M m) {
    AnyPointer at{address}, next{address + 64};
    if constexpr (sizeof(E) == 1) return widen<E>(Whole<E>(__builtin_ia32_loaddquqi128_mask(at, Whole<char>{}, m)));
    else if constexpr (sizeof(E) == 2)
        return widen<E>(Whole<E>(__builtin_ia32_loaddquhi256_mask(at, Whole<short>{}, m)));
    else if constexpr (sizeof(E) == 4) return I(__builtin_ia32_loaddqusi512_mask(at, S{}, m));
    else
        return cast<L>(
            Two<Q>{__builtin_ia32_loaddqudi512_mask(at, Q{}, m), __builtin_ia32_loaddqudi512_mask(next, Q{}, m >> 8)});
}
template <class E> __GPU_INLINE void write(u64 address, Register<E> v, M m) {
    AnyPointer at{address}, next{address + 64};
    if constexpr (sizeof(E) == 1) __builtin_ia32_storedquqi128_mask(at, Whole<char>(narrow<E>(v)), m);
    else if constexpr (sizeof(E) == 2) __builtin_ia32_storedquhi256_mask(at, Whole<short>(narrow<E>(v)), m);
    else if constexpr (sizeof(E) == 4) __builtin_ia32_storedqusi512_mask(at, S(v), m);
    else __builtin_ia32_storedqudi512_mask(at, Q(v.low), m), __builtin_ia32_storedqudi512_mask(next, Q(v.high), m >> 8);
}

// The lanes of `a` and then `b` that the low bits of `index` name.
__GPU_INLINE I permute(I a, I b, I index) {
    __asm__("vpermi2d %2, %1, %0" : "+v"(index) : "v"(a), "v"(b));
    return index;
}

// What the first lane of the mask holds, in every lane.
__GPU_INLINE I first_of(I v, M m) {
    __asm__("vpermd %0, %1, %0" : "+v"(v) : "v"(splat(u32(__builtin_ctz(bits_of(m) | 0x8000)))));
    return v;
}

}  // namespace __gpu
}  // namespace
