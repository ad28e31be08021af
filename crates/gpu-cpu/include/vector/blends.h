// Masks, comparisons and masked memory for SSE2, AVX2 and NEON, where a mask is a vector of 0 and -1.
namespace {
namespace __gpu {

__GPU_INLINE M mask_of(u32 bits) { return (splat(bits) & 1u << lane_numbers) != 0; }
__GPU_INLINE M mask_if(bool on) { return M(splat(-u32(on))); }

#ifdef __aarch64__
__GPU_INLINE u32 bits_of(M m) {
    I sum = I(m) & 1u << lane_numbers;
    __asm__("addv %s0, %0.4s" : "+w"(sum));
    return sum[0];
}
#elif __GPU_LANES == 8
__GPU_INLINE u32 bits_of(M m) { return __builtin_ia32_movmskps256(F(m)); }
#else
__GPU_INLINE u32 bits_of(M m) { return __builtin_ia32_movmskps(F(m)); }
#endif
__GPU_INLINE bool any(M m) { return bits_of(m) != 0; }
__GPU_INLINE bool any(M a, M b) { return any(a | b); }
__GPU_INLINE bool all(M m) { return bits_of(m) == every_lane; }

#if __GPU_LANES == 8
__GPU_INLINE F select(M m, F a, F b) { return __builtin_ia32_blendvps256(b, a, F(m)); }
__GPU_INLINE I select(M m, I a, I b) { return I(select(m, F(a), F(b))); }
// The same for a mask that is not constant, which g++ would first compare with zero.
__GPU_INLINE F blend(M m, F a, F b) {
    __asm__("vblendvps %3, %2, %1, %0" : "=x"(b) : "x"(b), __GPU_EITHER(a), "x"(m));
    return b;
}
__GPU_INLINE I blend(M m, I a, I b) { return I(blend(m, F(a), F(b))); }
__GPU_INLINE L widen_mask(M m) {
    return {Half<u64>(shuffle(m, m, 0, 0, 1, 1, 2, 2, 3, 3)), Half<u64>(shuffle(m, m, 4, 4, 5, 5, 6, 6, 7, 7))};
}
template <class H> __GPU_INLINE M narrow_mask(H a, H b) { return shuffle(M(a), M(b), 0, 2, 4, 6, 8, 10, 12, 14); }
#else
__GPU_INLINE I select(M m, I a, I b) { return (I(m) & a) | (~I(m) & b); }
__GPU_INLINE F select(M m, F a, F b) { return F(select(m, I(a), I(b))); }
__GPU_INLINE L widen_mask(M m) { return {Half<u64>(shuffle(m, m, 0, 0, 1, 1)), Half<u64>(shuffle(m, m, 2, 2, 3, 3))}; }
template <class H> __GPU_INLINE M narrow_mask(H a, H b) { return shuffle(M(a), M(b), 0, 2, 4, 6); }
#endif
__GPU_INLINE L select(M m, L a, L b) { return (widen_mask(m) & a) | (~widen_mask(m) & b); }

#define __GPU_COMPARE_WIDE(a, op, b) narrow_mask(a.low op b.low, a.high op b.high)
#define __GPU_COMPARE_INTEGERS(name, view, op) \
    __GPU_INLINE M name(I a, I b) { return view(a) op view(b); } \
    __GPU_INLINE M name(L a, L b) { return __GPU_COMPARE_WIDE(view(a), op, view(b)); }
#define __GPU_COMPARE(name, op) \
    __GPU_COMPARE_INTEGERS(name, sig, op) \
    __GPU_INLINE M name(F a, F b) { return a op b; } \
    __GPU_INLINE M name(D a, D b) { return __GPU_COMPARE_WIDE(a, op, b); }
__GPU_COMPARE(eq, ==)
__GPU_COMPARE(lt, <)
__GPU_COMPARE(le, <=)
__GPU_COMPARE(ne, !=)
__GPU_COMPARE_INTEGERS(ult, , <)
__GPU_COMPARE_INTEGERS(ule, , <=)

#if __GPU_LANES == 8
// The two comparisons that the processor has. Left to itself, g++ turns them into ones that it lacks.
__GPU_INLINE M equal(I a, I b) {
    __asm__("vpcmpeqd %2, %1, %0" : "=x"(a) : "x"(a), __GPU_EITHER(b));
    return M(a);
}
__GPU_INLINE M less(I a, I b) {
    __asm__("vpcmpgtd %2, %1, %0" : "=x"(a) : "x"(b), __GPU_EITHER(a));
    return M(a);
}

template <u32 bytes> __GPU_INLINE I rotate_bytes(I x) {
    constexpr u32 order = 0x03020100u << 8 * bytes | 0x03020100u >> (32 - 8 * bytes);
    __asm__("vpshufb %2, %1, %0" : "=x"(x) : "x"(x), __GPU_EITHER(order + lane_numbers % 4 * 0x04040404));
    return x;
}
#endif

// g++ converts in one instruction only between neighbouring sizes.
template <class E> __GPU_INLINE I widen(Whole<E> narrow) {
#if __GPU_LANES == 8
    I wide;
    if constexpr (sizeof(E) == 1) __asm__("vpmovzxbd %1, %0" : "=x"(wide) : "x"(cast<double>(narrow)));
    else __asm__("vpmovzxwd %1, %0" : "=x"(wide) : "x"(narrow));
    return wide;
#else
    return __builtin_convertvector(__builtin_convertvector(narrow, Whole<u16>), I);
#endif
}
template <class E> __GPU_INLINE Whole<E> narrow(I wide) {
#if __GPU_LANES == 8
    // Each half of the register packs its own lanes into its first words.
    using Bytes = Native<char, 32>::type;
    constexpr u32 first = sizeof(E) == 1 ? 0x0c080400 : 0x05040100, second = 0x0d0c0908;
    const I packed = I(__builtin_ia32_pshufb256(Bytes(wide), Bytes(I{first, second, 0, 0, first, second, 0, 0})));
    if constexpr (sizeof(E) == 1) return cast<Whole<E>>(shuffle(low(packed), high(packed), 0, 4));
    else return Whole<E>(shuffle(low(packed), high(packed), 0, 1, 4, 5));
#endif
    return __builtin_convertvector(__builtin_convertvector(wide, Whole<u16>), Whole<E>);
}

template <class E> __attribute__((noinline)) void copy_lanes(u64 to, u64 from, u32 bits) {
    for_each_lane(bits) store(to + sizeof(E) * lane, load<E>(from + sizeof(E) * lane));
}
template <class E> __GPU_INLINE Register<E> read(u64 address);
template <class E> __GPU_INLINE void write(u64 address, Register<E> v);

// Consecutive elements. Those that are not in the mask may read as anything.
template <class E> __GPU_INLINE Register<E> read(u64 address, M m) {
#if __GPU_LANES == 8
    if constexpr (sizeof(E) == 4) return I(__builtin_ia32_maskloadd256((const S*)address, m));
    if constexpr (sizeof(E) == 8) {
        L wide = widen_mask(m);
        return cast<L>(Two<Half<i64>>{
            Half<i64>(read<u32>(address, M(wide.low))), Half<i64>(read<u32>(address + 32, M(wide.high)))});
    }
#endif
    // The lanes that are off cannot fault on a page that one which is on reads.
    constexpr u64 page = 4096;
    const bool is_safe = any(m) && address % page <= page - sizeof(E) * lanes;
    E some[lanes];
    if (__builtin_expect(!is_safe, 0)) copy_lanes<E>(u64(some), address, bits_of(m)), address = u64(some);
    return read<E>(address);
}
template <class E> __GPU_INLINE void write(u64 address, Register<E> v, M m) {
    if (all(m)) return write<E>(address, v);
#if __GPU_LANES == 8
    if constexpr (sizeof(E) == 4) return __builtin_ia32_maskstored256((S*)address, m, S(v));
    if constexpr (sizeof(E) == 8) {
        L wide = widen_mask(m);
        __builtin_ia32_maskstoreq256((Half<i64>*)address, Half<i64>(wide.low), Half<i64>(v.low));
        return __builtin_ia32_maskstoreq256((Half<i64>*)address + 1, Half<i64>(wide.high), Half<i64>(v.high));
    }
#endif
    E some[lanes];
    write<E>(u64(some), v);
    for_each_lane(bits_of(m)) store(address + sizeof(E) * lane, some[lane]);
}

// The same in memory that no other core touches, and that is padded. The lanes that are off store what is there.
__GPU_INLINE void overwrite(u64 address, I v, M m) {
    if (any(m)) store(address, select(m, v, load<I>(address)));
}

#if __GPU_LANES == 8
// The lanes of `a` and then `b` that the low bits of `index` name.
__GPU_INLINE I permute(I a, I b, I index) {
    __asm__("vpermd %0, %1, %0" : "+x"(a) : "x"(index));
    __asm__("vpermd %0, %1, %0" : "+x"(b) : "x"(index));
    return select((index & 8) != 0, b, a);
}
#endif

// What the first lane of the mask holds, in every lane.
__GPU_INLINE I first_of(I v, M m) { return splat(v[__builtin_ctz(bits_of(m) | 1u << (lanes - 1))]); }

}  // namespace __gpu
}  // namespace
