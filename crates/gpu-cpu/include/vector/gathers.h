// Loads and stores whose lanes are far apart. A lane that is not in the mask touches nothing.
namespace {
namespace __gpu {

// A call costs little beside these, and a copy at each use would take long to compile.
#define __GPU_SHARED __attribute__((noinline))

using Quad = Native<u32, 4>::type;

// A register of the groups of four lanes that `quad` gives.
template <class Make> __GPU_INLINE I of_quads(Make quad) {
    I v;
#if __GPU_LANES == 16
    __asm__("vinserti32x4 $1, %2, %g1, %0" : "=v"(v) : "v"(quad(0)), __GPU_EITHER(quad(1)));
    __asm__("vinserti32x4 $2, %1, %0, %0" : "+v"(v) : __GPU_EITHER(quad(2)));
    __asm__("vinserti32x4 $3, %1, %0, %0" : "+v"(v) : __GPU_EITHER(quad(3)));
#elif __GPU_LANES == 8
    __asm__("vinserti128 $1, %2, %t1, %0" : "=x"(v) : "x"(quad(0)), __GPU_EITHER(quad(1)));
#else
    v = quad(0);
#endif
    return v;
}
#define __GPU_LAMBDA(...) [&](__VA_ARGS__) __attribute__((always_inline))

template <class E, class Address> __GPU_INLINE Register<E> read_lanes(Address address) {
    if constexpr (sizeof(E) == 8) {
        const auto half = __GPU_LAMBDA(u32 first) {
            return Half<u64>(of_quads(__GPU_LAMBDA(u32 quad) {
                return Quad(
                    Native<u64, 2>::type{load<E>(address(first + 2 * quad)), load<E>(address(first + 2 * quad + 1))});
            }));
        };
        return {half(0), half(lanes / 2)};
    } else {
        return of_quads(__GPU_LAMBDA(u32 quad) {
#if __GPU_LANES > 4
            Quad v = {};
#define __GPU_INSERT(lane) \
    if constexpr (sizeof(E) == 4) \
        __asm__("vpinsrd $" #lane ", %1, %0, %0" : "+x"(v) : "m"(*(E*)address(4 * quad + lane))); \
    else if constexpr (sizeof(E) == 2) \
        __asm__("vpinsrw $2*" #lane ", %1, %0, %0" : "+x"(v) : "m"(*(E*)address(4 * quad + lane))); \
    else __asm__("vpinsrb $4*" #lane ", %1, %0, %0" : "+x"(v) : "m"(*(E*)address(4 * quad + lane)));
            __GPU_INSERT(0)
            __GPU_INSERT(1)
            __GPU_INSERT(2)
            __GPU_INSERT(3)
            return v;
#else
            return Quad{load<E>(address(4 * quad)), load<E>(address(4 * quad + 1)), load<E>(address(4 * quad + 2)), load<E>(address(4 * quad + 3))};
#endif
        });
    }
}

// The addresses `base + index * scale`, for signed indices. Lanes that are off repeat one that is on.
template <int scale> struct Spread {
    u64 base;
    Cells<u32> indices;
    __GPU_INLINE Spread(u64 base, I index, M m) : base(base), indices(select(m, index, first_of(index, m))) {
        // Indices reach the loads sooner through memory than by being extracted.
        __asm__("" : "+m"(indices));
    }
    __GPU_INLINE u64 operator[](u32 lane) { return base + i64(int(indices[lane])) * scale; }
};

template <class E, int scale> __GPU_INLINE Register<E> gather_here(u64 base, I index, M m) {
    if (!any(m)) return Register<E>{};
    Spread<scale> at(base, index, m);
    return read_lanes<E>(__GPU_LAMBDA(u32 lane) { return at[lane]; });
}
template <class E, int scale> __GPU_SHARED Register<E> gather_there(u64 base, I index, M m) {
    return gather_here<E, scale>(base, index, m);
}

// With AVX2 the processor's own gather beats separate loads by a fifth, as measured on Zen 3. With AVX-512 it is twice
// as slow on AMD's, and on Intel's before those with FP16. It makes that up where there is a mask to apply.
#if __GPU_LANES == 8
#define __GPU_PREFERS_LOADS(m) false
template <int scale> __GPU_INLINE I gather_by_instruction(u64 base, I index, M m) {
#ifdef __clang__
    return I(__builtin_ia32_gatherd_d256(S{}, (const int*)base, S(index), m, scale));
#else
    return I(__builtin_ia32_gathersiv8si(S{}, (const int*)base, S(index), m, scale));
#endif
}
#elif __GPU_LANES == 16
#ifdef __AVX512FP16__
#define __GPU_PREFERS_LOADS(m) false
#else
#define __GPU_PREFERS_LOADS(m) __builtin_constant_p(m)
#endif
template <int scale> __GPU_INLINE I gather_by_instruction(u64 base, I index, M m) {
    return I(__builtin_ia32_gathersiv16si(S{}, AnyPointer{base}, S(index), m, scale));
}
#endif

#if __GPU_LANES > 4
// A byte or two are shifted out of the aligned word that they are in, which is on their own page.
template <class E, int scale> __GPU_INLINE I gather_in_words(u64 base, I index, M m) {
    constexpr int steps_in_word = 4 / scale;
    const I bytes = (index & (steps_in_word - 1)) * scale + u32(base & 3);
    const I word = uns(sig(index) >> __builtin_ctz(steps_in_word)) + (bytes >> 2);
    return gather_by_instruction<4>(base & ~3ull, word, m) >> 8 * (bytes & 3) & E(-1);
}
#define __GPU_TRY_INSTRUCTION \
    if (!__GPU_PREFERS_LOADS(m)) { \
        if constexpr (8 % scale == 0 && sizeof(E) == 4) return gather_by_instruction<scale>(base, index, m); \
        if constexpr (4 % scale == 0 && sizeof(E) == 1) return gather_in_words<E, scale>(base, index, m); \
        if constexpr (4 % scale == 0 && sizeof(E) == 2) \
            if (scale > 1 && base % 2 == 0) return gather_in_words<E, scale>(base, index, m); \
    }
#else
#define __GPU_TRY_INSTRUCTION
#endif

template <class E, int scale> __GPU_INLINE Register<E> gather(u64 base, I index, M m) {
    __GPU_TRY_INSTRUCTION
    return gather_there<E, scale>(base, index, m);
}
template <class E> __GPU_INLINE Register<E> gather(L addresses, M m) {
    Cells<u64> at = select(m, addresses, splat(u64(nothing)));
    __asm__("" : "+m"(at));
    return read_lanes<E>(__GPU_LAMBDA(u32 lane) { return at[lane]; });
}

// Two consecutive words of each lane.
struct Pair {
    I x, y;
};
template <int scale> __GPU_INLINE Pair gather_pair(u64 base, I index, M m) {
    const L both = gather_here<u64, scale>(base, index, m);
    return {convert<u32>(both), convert<u32>(both >> 32)};
}

// Four consecutive words of each lane.
struct Four {
    I x, y, z, w;
};

#if __GPU_LANES == 16
#define __GPU_IN_QUADS(a, b, c, d) \
    a, b, c, d, a + 4, b + 4, c + 4, d + 4, a + 8, b + 8, c + 8, d + 8, a + 12, b + 12, c + 12, d + 12
#elif __GPU_LANES == 8
#define __GPU_IN_QUADS(a, b, c, d) a, b, c, d, a + 4, b + 4, c + 4, d + 4
#else
#define __GPU_IN_QUADS(a, b, c, d) a, b, c, d
#endif
// Transposes each square of four lanes of four registers.
__GPU_INLINE Four transposed(I a, I b, I c, I d) {
#define __GPU_PAIRS(a, b, first) shuffle(a, b, __GPU_IN_QUADS(first, lanes + first, first + 1, lanes + first + 1))
#define __GPU_HALVES(a, b, first) shuffle(a, b, __GPU_IN_QUADS(first, first + 1, lanes + first, lanes + first + 1))
    const I p = __GPU_PAIRS(a, b, 0), q = __GPU_PAIRS(a, b, 2), r = __GPU_PAIRS(c, d, 0), s = __GPU_PAIRS(c, d, 2);
    return {__GPU_HALVES(p, r, 0), __GPU_HALVES(p, r, 2), __GPU_HALVES(q, s, 0), __GPU_HALVES(q, s, 2)};
}

// The four words at each of four offsets from `base`, or of as many as a register holds.
__GPU_INLINE I read_quads(u64 base, i64 a, i64 b = 0, i64 c = 0, i64 d = 0) {
    return of_quads(__GPU_LAMBDA(u32 quad) {
        return AT(Quad, base, quad == 0 ? a : quad == 1 ? b : quad == 2 ? c : d);
    });
}

template <int scale> __GPU_INLINE Four gather_four_here(u64 base, I index, M m) {
    Spread<scale> at(any(m) ? base : u64(nothing), any(m) ? index : I{}, m);
    const auto row = __GPU_LAMBDA(u32 lane) {
        return of_quads(__GPU_LAMBDA(u32 quad) { return load<Quad>(at[4 * quad + lane]); });
    };
    return transposed(row(0), row(1), row(2), row(3));
}
template <int scale> __GPU_SHARED Four gather_four(u64 base, I index, M m) {
    return gather_four_here<scale>(base, index, m);
}

#define for_lanes(m, ...) \
    if (all(m)) for_every_lane __VA_ARGS__; \
    else for_each_lane(bits_of(m)) __VA_ARGS__

template <class E, int scale> __GPU_SHARED void scatter(u64 base, I index, Register<E> v, M m) {
    Spread<scale> at(base, index, mask_if(true));
    Cells<decltype(E() + 0u)> values = v;
    for_lanes(m, store(at[lane], E(values[lane])));
}
template <int scale> __GPU_SHARED void scatter_four(u64 base, I index, I x, I y, I z, I w, M m) {
    Spread<scale> at(base, index, mask_if(true));
    Four rows = transposed(x, y, z, w);
    for_lanes(m, store(at[lane], load<Quad>(u64(&rows) + lane % 4 * sizeof(I) + lane / 4 * sizeof(Quad))));
}

// Whether the lanes of the mask are `step` apart. `start` is then where lane 0 would be.
template <int scale> __GPU_INLINE bool is_run(u64 base, I index, M m, u32 step, u64& start) {
    const I shifted = index - lane_numbers * step, first = first_of(shifted, m);
    start = base + i64(int(first[0])) * scale;
    // Past this index the later lanes would have wrapped.
    return !any(ne(shifted, first) & m) && int(first[0]) < 0x7fffff00;
}
__GPU_INLINE bool is_run(L addresses, M m, u32 step, u64& start) {
    L shifted = addresses - convert<u64>(lane_numbers * step);
    start = Cells<u64>(shifted)[__builtin_ctz(bits_of(m))];
    return !any(ne(shifted, splat(start)) & m);
}

// A gather that first looks whether the lanes read consecutive elements, or all the same one.
template <class E, int scale> __GPU_SHARED Register<E> fetch_apart(u64 base, I index, M m) {
    u64 start;
    if (is_run<scale>(base, index, m, 0, start) && any(m)) return splat(load<E>(start) + 0u);
    return gather_here<E, scale>(base, index, m);
}
template <class E, int scale> __GPU_INLINE Register<E> fetch(u64 base, I index, M m) {
    u64 start;
    if (sizeof(E) % scale == 0 && is_run<scale>(base, index, m, sizeof(E) / scale, start)) return read<E>(start, m);
    __GPU_TRY_INSTRUCTION
    return fetch_apart<E, scale>(base, index, m);
}
template <class E> __GPU_SHARED Register<E> fetch(L addresses, M m) {
    u64 start;
    if (!any(m)) return Register<E>{};
    if (is_run(addresses, m, sizeof(E), start)) return read<E>(start, m);
    if (is_run(addresses, m, 0, start)) return splat(load<E>(start) + 0u);
    return gather<E>(addresses, m);
}

// A scatter that first looks whether the lanes write consecutive elements.
template <class E, int scale> __GPU_SHARED void put(u64 base, I index, Register<E> v, M m) {
    u64 start;
    if (!any(m)) return;
    if (sizeof(E) % scale == 0 && is_run<scale>(base, index, m, sizeof(E) / scale, start)) return write<E>(start, v, m);
    scatter<E, scale>(base, index, v, m);
}
template <class E> __GPU_SHARED void put(L addresses, Register<E> v, M m) {
    u64 start;
    if (!any(m)) return;
    if (is_run(addresses, m, sizeof(E), start)) return write<E>(start, v, m);
    Cells<u64> at = addresses;
    Cells<decltype(E() + 0u)> values = v;
    for_each_lane(bits_of(m)) store(at[lane], E(values[lane]));
}

}  // namespace __gpu
}  // namespace
