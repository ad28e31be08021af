// The operations of the IR that C++ has no operator for, on scalars and on vectors. None traps.
namespace {
namespace __gpu {

__GPU_INLINE D select(M m, D a, D b) { return cast<D>(select(m, cast<L>(a), cast<L>(b))); }

#define __GPU_SCALAR(T, view) \
    __GPU_INLINE T select(bool on, T a, T b) { return on ? a : b; } \
    __GPU_INLINE bool eq(T a, T b) { return a == b; } \
    __GPU_INLINE bool ne(T a, T b) { return a != b; } \
    __GPU_INLINE bool lt(T a, T b) { return view(a) < view(b); } \
    __GPU_INLINE bool le(T a, T b) { return view(a) <= view(b); } \
    __GPU_INLINE bool ult(T a, T b) { return a < b; } \
    __GPU_INLINE bool ule(T a, T b) { return a <= b; }
__GPU_SCALAR(u32, sig)
__GPU_SCALAR(u64, sig)
__GPU_SCALAR(float, )
__GPU_SCALAR(double, )

// `x` in as many lanes as a `V` has.
template <class V, class T> __GPU_INLINE auto like(T x) {
    if constexpr (sizeof(V) <= 8) return x;
    else return splat(x);
}
template <class V> struct ElementOf {
    using type = V;
};
template <> struct ElementOf<I> {
    using type = u32;
};
template <> struct ElementOf<F> {
    using type = float;
};
template <> struct ElementOf<L> {
    using type = u64;
};
template <> struct ElementOf<D> {
    using type = double;
};
template <class V> using Element = typename ElementOf<V>::type;
template <class V> __GPU_INLINE V number(Element<V> x) { return like<V>(x); }

__GPU_INLINE u32 bits(float x) { return cast<u32>(x); }
__GPU_INLINE u64 bits(double x) { return cast<u64>(x); }
__GPU_INLINE I bits(F x) { return I(x); }
__GPU_INLINE L bits(D x) { return cast<L>(x); }

template <class V, class Function, class... More>
__GPU_INLINE V lane_by_lane(Function function, V first, More... more) {
    Cells<Element<V>> all[] = {first, more...};
    for (u32 lane = 0; lane < lanes; lane++) {
        if constexpr (sizeof...(more) == 0) all[0][lane] = function(all[0][lane]);
        if constexpr (sizeof...(more) == 1) all[0][lane] = function(all[0][lane], all[1][lane]);
        if constexpr (sizeof...(more) == 2) all[0][lane] = function(all[0][lane], all[1][lane], all[2][lane]);
    }
    return all[0].vector();
}
#define __GPU_BY_LANE(name, ...) lane_by_lane([](auto... x) { return name(x...); }, __VA_ARGS__)

// Integers.

template <class V> __GPU_INLINE V min(V a, V b) { return select(lt(a, b), a, b); }
template <class V> __GPU_INLINE V max(V a, V b) { return select(lt(a, b), b, a); }
template <class V> __GPU_INLINE V umin(V a, V b) { return select(ult(a, b), a, b); }
template <class V> __GPU_INLINE V umax(V a, V b) { return select(ult(a, b), b, a); }
__GPU_INLINE I min(I a, I b) { return I(S(a) < S(b) ? S(a) : S(b)); }
__GPU_INLINE I max(I a, I b) { return I(S(a) < S(b) ? S(b) : S(a)); }
__GPU_INLINE I umin(I a, I b) { return a < b ? a : b; }
__GPU_INLINE I umax(I a, I b) { return a < b ? b : a; }

template <class V> constexpr u32 last_bit = 8 * sizeof(Element<V>) - 1;
template <class V, class N> __GPU_INLINE V shl(V a, N n) {
    return select(ule(n, like<V>(last_bit<V>)), a << convert<Element<V>>(n & last_bit<V>), V{});
}
template <class V, class N> __GPU_INLINE V shr(V a, N n) {
    return select(ule(n, like<V>(last_bit<V>)), a >> convert<Element<V>>(n & last_bit<V>), V{});
}
template <class V, class N> __GPU_INLINE V sar(V a, N n) {
    return uns(sig(a) >> sig(convert<Element<V>>(umin(n, like<V>(last_bit<V>)))));
}

template <class T> __GPU_INLINE T udiv(T a, T b) { return b ? a / b : ~T(); }
template <class T> __GPU_INLINE T sdiv(T a, T b) { return b + 1 > 1 ? sig(a) / sig(b) : b ? -a : ~T(); }
// A word that much is divided by, with its reciprocal. A product with that, one up, has the quotient in its high half.
template <bool is_signed> struct Divisor {
    u32 value;
    u64 reciprocal = ~0ull / umax(size(value), 1u);

    static __GPU_INLINE u32 sign(u32 x) { return is_signed ? sig(x) >> 31 : 0; }
    static __GPU_INLINE u32 size(u32 x) { return (x ^ sign(x)) - sign(x); }
    __GPU_INLINE u32 quotient(u32 a) const {
        const u32 whole = (unsigned __int128)reciprocal * (size(a) + 1ull) >> 64;
        return (whole ^ sign(a ^ value)) - sign(a ^ value);
    }
    __GPU_INLINE u32 remainder(u32 a) const { return a - quotient(a) * value; }
};
// A double holds the quotient of two 32-bit numbers closely enough for its whole part to be right.
__GPU_INLINE D unsigned_to_double(I x) {
    return lanes == 16 ? convert<double>(x) : convert<double>(sig(x ^ 0x80000000u)) + 0x1p31;
}
__GPU_INLINE I udiv(I a, I b) {
    const M is_whole = ule(b, splat(1u));
    return select(is_whole, a, uns(convert<int>(unsigned_to_double(a) / unsigned_to_double(umax(b, splat(2u))))));
}
__GPU_INLINE I sdiv(I a, I b) {
    const M is_special = ule(b + 1, splat(1u));
    return select(
        is_special, -a,
        uns(convert<int>(convert<double>(sig(a)) / convert<double>(sig(select(is_special, splat(1u), b))))));
}
__GPU_INLINE L udiv(L a, L b) {
    if (all(ult(a | b, splat(1ull << 32)))) return convert<u64>(udiv(convert<u32>(a), convert<u32>(b)));
    return __GPU_BY_LANE(udiv, a, b);
}
__GPU_INLINE L sdiv(L a, L b) {
    if (all(ult(a | b, splat(1ull << 31)))) return convert<u64>(sdiv(convert<u32>(a), convert<u32>(b)));
    return __GPU_BY_LANE(sdiv, a, b);
}

__GPU_INLINE u32 mul_high(u32 a, u32 b) { return u64(a) * b >> 32; }
__GPU_INLINE I mul_high(I a, I b) {
#if __GPU_LANES > 4
    Half<u64> even, odd;
    __asm__("vpmuludq %2, %1, %0" : "=v"(even) : "v"(a), "v"(b));
    __asm__("vpmuludq %2, %1, %0" : "=v"(odd) : "v"(Half<u64>(a) >> 32), "v"(Half<u64>(b) >> 32));
    return I(even >> 32 | (odd & ~0xffffffffull));
#else
    return convert<u32>(convert<u64>(a) * convert<u64>(b) >> 32);
#endif
}

__GPU_INLINE u32 dot_pairs(u32 a, u32 b) { return short(a) * (signed char)b + short(a >> 16) * (signed char)(b >> 8); }
#if __GPU_LANES > 4
// Each of a lane's two low bytes goes to the top of a half, and is shifted down with its sign.
__GPU_INLINE I bytes_as_halves(I bytes) {
    I halves;
    const I spread = lane_numbers % 4 * 0x04000400 + 0x01800080;
    __asm__("vpshufb %2, %1, %0\n\tvpsraw $8, %0, %0" : "=v"(halves) : "v"(bytes), "vm"(spread));
    return halves;
}
#endif
__GPU_INLINE I dot_pairs(I a, I b) {
#if __GPU_LANES > 4
    I products;
    __asm__("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(a), "v"(bytes_as_halves(b)));
    return products;
#else
    return uns((sig(a << 16) >> 16) * (sig(b << 24) >> 24) + (sig(a) >> 16) * (sig(b << 16) >> 24));
#endif
}
__GPU_INLINE I add_dot_pairs(I sum, I a, I b) {
#if __GPU_LANES > 4 && defined(__AVX512VNNI__) && defined(__AVX512VL__)
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(bytes_as_halves(b)));
    return sum;
#else
    return sum + dot_pairs(a, b);
#endif
}

__GPU_INLINE u32 count_ones(u32 x) { return __builtin_popcount(x); }
__GPU_INLINE I count_ones(I x) {
#if __GPU_LANES == 16 && defined(__AVX512VPOPCNTDQ__)
    __asm__("vpopcntd %0, %0" : "+v"(x));
    return x;
#else
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return (x + (x >> 4) & 0x0f0f0f0f) * 0x01010101 >> 24;
#endif
}
__GPU_INLINE u32 leading_zeros(u32 x) { return x ? __builtin_clz(x) : 32; }
__GPU_INLINE I leading_zeros(I x) {
#if __GPU_LANES == 16
    __asm__("vplzcntd %0, %0" : "+v"(x));
    return x;
#else
    x |= x >> 1, x |= x >> 2, x |= x >> 4, x |= x >> 8, x |= x >> 16;
    return count_ones(~x);
#endif
}
template <class V> __GPU_INLINE V reverse_bits(V x) {
    x = (x >> 1 & 0x55555555) | (x & 0x55555555) << 1;
    x = (x >> 2 & 0x33333333) | (x & 0x33333333) << 2;
    x = (x >> 4 & 0x0f0f0f0f) | (x & 0x0f0f0f0f) << 4;
    x = (x >> 8 & 0x00ff00ff) | (x & 0x00ff00ff) << 8;
    return x >> 16 | x << 16;
}

// Floats.

template <class V> __GPU_INLINE V fabs(V x) { return cast<V>(bits(x) << 1 >> 1); }

#define __GPU_SCALAR_MATH(name) \
    __GPU_INLINE float name(float x) { return __builtin_##name##f(x); } \
    __GPU_INLINE double name(double x) { return __builtin_##name(x); }
__GPU_SCALAR_MATH(sqrt)
__GPU_SCALAR_MATH(floor)
__GPU_SCALAR_MATH(ceil)
__GPU_SCALAR_MATH(trunc)
__GPU_SCALAR_MATH(rint)
__GPU_INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
__GPU_INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

// Inline assembly is spelled alike for both compilers, which their builtins are not.
#ifdef __aarch64__
#define __GPU_REGISTER "w"
#else
#define __GPU_REGISTER "v"
#endif
#define __GPU_ONE(text, x) __asm__(text : "+" __GPU_REGISTER(x))
#define __GPU_THREE(text, x, a, b) __asm__(text : "+" __GPU_REGISTER(x) : __GPU_REGISTER(a), __GPU_REGISTER(b))
#define __GPU_UNARY(name, single, twice) \
    __GPU_INLINE F name(F x) { \
        __GPU_ONE(single, x); \
        return x; \
    } \
    __GPU_INLINE D name(D x) { \
        __GPU_ONE(twice, x.low); \
        __GPU_ONE(twice, x.high); \
        return x; \
    }
#define __GPU_BINARY(name, single, twice) \
    __GPU_INLINE F name(F a, F b) { \
        F x; \
        __asm__(single : "=" __GPU_REGISTER(x) : __GPU_REGISTER(a), __GPU_REGISTER(b)); \
        return x; \
    } \
    __GPU_INLINE D name(D a, D b) { \
        D x; \
        __asm__(twice : "=" __GPU_REGISTER(x.low) : __GPU_REGISTER(a.low), __GPU_REGISTER(b.low)); \
        __asm__(twice : "=" __GPU_REGISTER(x.high) : __GPU_REGISTER(a.high), __GPU_REGISTER(b.high)); \
        return x; \
    }
#define __GPU_FMA(single, twice) \
    __GPU_INLINE F fma(F a, F b, F c) { \
        __GPU_THREE(single, c, a, b); \
        return c; \
    } \
    __GPU_INLINE D fma(D a, D b, D c) { \
        __GPU_THREE(twice, c.low, a.low, b.low); \
        __GPU_THREE(twice, c.high, a.high, b.high); \
        return c; \
    }

#define hold(x) __GPU_ONE("", x)
__GPU_UNARY(rounded, "", "")
__GPU_INLINE float rounded(float x) { return __gpu_rounded(x); }
__GPU_INLINE double rounded(double x) { return __gpu_rounded(x); }

// `a < b ? a : b` and `a > b ? a : b`.
template <class V> __GPU_INLINE V lesser(V a, V b) { return select(lt(a, b), a, b); }
template <class V> __GPU_INLINE V greater(V a, V b) { return select(lt(b, a), a, b); }

#if defined(__aarch64__)
#define __GPU_NEON(name, op) __GPU_UNARY(name, op " %0.4s, %0.4s", op " %0.2d, %0.2d")
__GPU_NEON(sqrt, "fsqrt")
__GPU_NEON(floor, "frintm")
__GPU_NEON(ceil, "frintp")
__GPU_NEON(trunc, "frintz")
__GPU_NEON(rint, "frintn")
__GPU_FMA("fmla %0.4s, %1.4s, %2.4s", "fmla %0.2d, %1.2d, %2.2d")
__GPU_BINARY(fmin, "fminnm %0.4s, %1.4s, %2.4s", "fminnm %0.2d, %1.2d, %2.2d")
__GPU_BINARY(fmax, "fmaxnm %0.4s, %1.4s, %2.4s", "fmaxnm %0.2d, %1.2d, %2.2d")
#elif __GPU_LANES > 4
#if __GPU_LANES == 16
#define __GPU_ROUND(name, mode) __GPU_UNARY(name, "vrndscaleps $" #mode ", %0, %0", "vrndscalepd $" #mode ", %0, %0")
__GPU_BINARY(fmin, "vrangeps $4, %2, %1, %0", "vrangepd $4, %2, %1, %0")
__GPU_BINARY(fmax, "vrangeps $5, %2, %1, %0", "vrangepd $5, %2, %1, %0")
#else
#define __GPU_ROUND(name, mode) __GPU_UNARY(name, "vroundps $" #mode ", %0, %0", "vroundpd $" #mode ", %0, %0")
#endif
__GPU_ROUND(rint, 8)
__GPU_ROUND(floor, 9)
__GPU_ROUND(ceil, 10)
__GPU_ROUND(trunc, 11)
__GPU_UNARY(sqrt, "vsqrtps %0, %0", "vsqrtpd %0, %0")
__GPU_FMA("vfmadd231ps %2, %1, %0", "vfmadd231pd %2, %1, %0")
__GPU_BINARY(lesser, "vminps %2, %1, %0", "vminpd %2, %1, %0")
__GPU_BINARY(greater, "vmaxps %2, %1, %0", "vmaxpd %2, %1, %0")
#else
__GPU_UNARY(sqrt, "sqrtps %0, %0", "sqrtpd %0, %0")
template <class V> __GPU_INLINE V fma(V a, V b, V c) { return __GPU_BY_LANE(fma, a, b, c); }
template <class V> __GPU_INLINE V with_sign(V size, V x) {
    return cast<V>(bits(fabs(size)) | (bits(x) ^ bits(fabs(x))));
}
// Adding the first number that has no fraction rounds the fraction away.
template <class V> __GPU_INLINE V rint(V x) {
    V whole = number<V>(sizeof(Element<V>) == 4 ? 0x1p23 : 0x1p52);
    return select(lt(fabs(x), whole), with_sign(rounded(fabs(x) + whole) - whole, x), x);
}
template <class V> __GPU_INLINE V floor(V x) {
    return with_sign(rint(x) - select(lt(x, rint(x)), number<V>(1), V{}), x);
}
template <class V> __GPU_INLINE V ceil(V x) { return -floor(-x); }
template <class V> __GPU_INLINE V trunc(V x) { return with_sign(floor(fabs(x)), x); }
#endif

// Clang would make `fmax(x * y, x * y)` the product itself, and then fuse that with a sum.
template <class V> __GPU_INLINE V fmin(V a, V b) {
    a = rounded(a);
    return select(ne(a, a), b, cast<V>(bits(lesser(b, a)) | bits(select(eq(a, b), b, V{}))));
}
template <class V> __GPU_INLINE V fmax(V a, V b) {
    a = rounded(a);
    return select(ne(a, a), b, select(eq(a, b), cast<V>(bits(a) & bits(b)), greater(b, a)));
}

template <class V> __GPU_INLINE V rsqrt(V x) { return number<V>(1) / sqrt(x); }
#if __GPU_LANES == 16
// One Newton step from 14 bits. Its error term is NaN for zero and infinity, whose estimates are exact.
__GPU_INLINE F rsqrt(F x) {
    F y;
    __asm__("vrsqrt14ps %1, %0" : "=v"(y) : "v"(x));
    const F error = 1.0f - x * y * y;
    __asm__("vfmadd231ps %2, %1, %0%{%3%}" : "+v"(y) : "v"(0.5f * y), "v"(error), "Yk"(eq(error, error)));
    return y;
}
#endif

template <u32 bytes> struct UnsignedOf {
    using type = u32;
};
template <> struct UnsignedOf<8> {
    using type = u64;
};
// Rounds towards zero and saturates, with a GPU's answers for NaN.
template <class To, class V> __GPU_INLINE auto saturate(V x) {
    using Bits = typename UnsignedOf<sizeof(To)>::type;
    constexpr Bits top = Bits(1) << (8 * sizeof(To) - 1), least = To(-1) < 0 ? top : 0;
    V start = number<V>(To(least)), end = number<V>(Element<V>(top) * (least ? 1 : 2));
    auto converted = convert<To>(select(le(start, x) & lt(x, end), x, V{}));
    auto whole = cast<decltype(like<V>(top))>(converted);
    if (least) whole = select(lt(x, start), like<V>(least), whole);
    whole = select(le(end, x), like<V>(Bits(~least)), whole);
    return sizeof(To) + sizeof(Element<V>) == 8 ? whole : select(ne(x, x), like<V>(top), whole);
}
#if __GPU_LANES == 8
// The instruction gives the least integer for whatever does not fit.
template <> __GPU_INLINE auto saturate<int>(F x) {
    return I((__builtin_ia32_cvttps2dq256(x) ^ le(splat(0x1p31f), x)) & eq(x, x));
}
#endif

__GPU_INLINE float half_to_float(u32 x) { return __gpu_half_to_float(x); }
__GPU_INLINE u32 float_to_half(float x) { return __gpu_float_to_half(x); }
#if __GPU_LANES > 4
__GPU_INLINE F half_to_float(I x) {
    F y;
    __asm__("vcvtph2ps %1, %0" : "=v"(y) : "v"(narrow<u16>(x)));
    return y;
}
__GPU_INLINE I float_to_half(F x) {
    Whole<u16> y;
    __asm__("vcvtps2ph $8, %1, %0" : "=v"(y) : "v"(x));
    return widen<u16>(y);
}
#elif defined(__aarch64__)
__GPU_INLINE F half_to_float(I x) {
    __asm__("xtn %0.4h, %0.4s\n\tfcvtl %0.4s, %0.4h" : "+w"(x));
    return F(x);
}
__GPU_INLINE I float_to_half(F x) {
    __asm__("fcvtn %0.4h, %0.4s\n\tuxtl %0.4s, %0.4h" : "+w"(x));
    return I(x);
}
#else
__GPU_INLINE F half_to_float(I x) {
    return F{half_to_float(x[0]), half_to_float(x[1]), half_to_float(x[2]), half_to_float(x[3])};
}
__GPU_INLINE I float_to_half(F x) {
    return I{float_to_half(x[0]), float_to_half(x[1]), float_to_half(x[2]), float_to_half(x[3])};
}
#endif

}  // namespace __gpu
}  // namespace
