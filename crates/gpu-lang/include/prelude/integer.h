// Integer intrinsics, and the ones that treat a word as packed bytes or halves.
#ifdef __GPU_LOWERED__
inline int __popc(unsigned x) { return __ir_count_ones(x); }
inline int __popcll(unsigned long long x) { return __popc(x) + __popc(x >> 32); }
inline int __ffs(int x) { return 32 - __ir_leading_zeros(x & (0u - x)); }
inline int __ffsll(long long x) { return 64 - __gpu_leading_zeros(x & (0ull - x)); }
inline unsigned __brev(unsigned x) { return __ir_reverse_bits(x); }
#define __GPU_MIN __ir_min
#define __GPU_MAX __ir_max
#else
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}
#define __GPU_MIN(a, b) (a < b ? a : b)
#define __GPU_MAX(a, b) (a > b ? a : b)
#endif
inline int __clz(int x) { return __gpu_leading_zeros(unsigned(x)); }
inline int __clzll(long long x) { return __gpu_leading_zeros((unsigned long long)x); }
inline unsigned long long __brevll(unsigned long long x) {
    return (unsigned long long)__brev(x) << 32 | __brev(x >> 32);
}
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : ~0u;
    const int step = offset > 0 ? 1 : -1;
    for (unsigned bit = base; bit < 32; bit += step)
        if ((mask >> bit & 1) && (offset -= step) == 0) return bit;
    return ~0u;
}

inline unsigned __umulhi(unsigned a, unsigned b) { return __gpu_mul_high(a, b); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __gpu_mul_high(a, b); }
inline int __mulhi(int a, int b) { return __umulhi(a, b) - (a >> 31 & b) - (b >> 31 & a); }
inline long long __mul64hi(long long a, long long b) { return __umul64hi(a, b) - (a >> 63 & b) - (b >> 63 & a); }
inline int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
inline int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
inline unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
inline unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (a > b ? unsigned(a) - b : unsigned(b) - a); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
    return high << (by & 31) | low >> 1 >> (~by & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return low >> (by & 31) | high << 1 << (~by & 31);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
    return by < 32 ? __funnelshift_l(low, high, by) : low;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
    return by < 32 ? __funnelshift_r(low, high, by) : high;
}
inline unsigned __gpu_byte(unsigned low, unsigned high, unsigned selector) {
    return (selector & 4 ? high : low) >> 8 * (selector & 3) & 0xff;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    return __gpu_byte(low, high, selectors) | __gpu_byte(low, high, selectors >> 4) << 8 |
           __gpu_byte(low, high, selectors >> 8) << 16 | __gpu_byte(low, high, selectors >> 12) << 24;
}

inline int abs(int x) { return __GPU_MAX(x, int(0u - x)); }
inline long abs(long x) { return x < 0 ? 0ul - x : x; }
inline long long abs(long long x) { return x < 0 ? 0ull - x : x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }

#define __GPU_MIN_MAX(prefix, Result, A, B) \
    inline Result prefix##min(A a, B b) { return __GPU_MIN((Result)a, (Result)b); } \
    inline Result prefix##max(A a, B b) { return __GPU_MAX((Result)a, (Result)b); }
#define __GPU_MIN_MAX_FAMILY(T) \
    __GPU_MIN_MAX(, T, T, T) \
    __GPU_MIN_MAX(, unsigned T, unsigned T, unsigned T) \
    __GPU_MIN_MAX(, unsigned T, T, unsigned T) \
    __GPU_MIN_MAX(, unsigned T, unsigned T, T)
__GPU_MIN_MAX_FAMILY(int)
__GPU_MIN_MAX_FAMILY(long)
__GPU_MIN_MAX_FAMILY(long long)
__GPU_MIN_MAX(u, unsigned, unsigned, unsigned)
__GPU_MIN_MAX(ll, long long, long long, long long)
__GPU_MIN_MAX(ull, unsigned long long, unsigned long long, unsigned long long)

// The sum of the products of the parts of `a` with the bytes of `b` from `first` on.
template <class A, class B> inline unsigned __gpu_dot(unsigned a, unsigned b, int first, unsigned sum) {
    for (int i = 0; i < int(4 / sizeof(A)); i++) sum += unsigned(A(a >> 8 * sizeof(A) * i)) * B(b >> 8 * (first + i));
    return sum;
}
#ifdef __GPU_LOWERED__
// Processors have an instruction for this one.
template <> inline unsigned __gpu_dot<short, signed char>(unsigned a, unsigned b, int first, unsigned sum) {
    return sum + __ir_dot_pairs(a, b >> 8 * first);
}
#endif
#define __GPU_DOT(name, T, A, B, VectorA, VectorB, first) \
    inline T name(T a, T b, T sum) { return __gpu_dot<A, B>(a, b, first, sum); } \
    inline T name(VectorA a, VectorB b, T sum) { return name(__gpu_bits<T>(a), __gpu_bits<T>(b), sum); }
__GPU_DOT(__dp4a, int, signed char, signed char, char4, char4, 0)
__GPU_DOT(__dp4a, unsigned, unsigned char, unsigned char, uchar4, uchar4, 0)
__GPU_DOT(__dp2a_lo, int, short, signed char, short2, char4, 0)
__GPU_DOT(__dp2a_hi, int, short, signed char, short2, char4, 2)
__GPU_DOT(__dp2a_lo, unsigned, unsigned short, unsigned char, ushort2, uchar4, 0)
__GPU_DOT(__dp2a_hi, unsigned, unsigned short, unsigned char, ushort2, uchar4, 2)

template <class Part> inline int __gpu_saturate(int x) {
    const int range = 1 << 8 * sizeof(Part), low = std::is_signed_v<Part> ? -range / 2 : 0;
    return x < low ? low : x >= low + range ? low + range - 1 : x;
}
template <class Part, bool Summed, class Op> inline unsigned __gpu_packed(unsigned a, unsigned b, Op op) {
    unsigned result = 0;
    for (unsigned at = 0; at < 32; at += 8 * sizeof(Part))
        result += unsigned(std::make_unsigned_t<Part>(op(Part(a >> at), Part(b >> at)))) << (Summed ? 0 : at);
    return result;
}
#define __GPU_PACKED_WIDTH(name, Type, summed, ...) \
    inline unsigned name(unsigned x, unsigned y) { \
        using Part = Type; \
        return __gpu_packed<Part, summed>(x, y, [](int a, int b) { return __VA_ARGS__; }); \
    }
#define __GPU_PACKED(name, sign, summed, ...) \
    __GPU_PACKED_WIDTH(__v##name##2, sign short, summed, __VA_ARGS__) \
    __GPU_PACKED_WIDTH(__v##name##4, sign char, summed, __VA_ARGS__)
#define __GPU_PACKED_BOTH(name, summed, ...) \
    __GPU_PACKED(name##s, signed, summed, __VA_ARGS__) \
    __GPU_PACKED(name##u, unsigned, summed, __VA_ARGS__)
#define __GPU_PACKED_ORDER(name, op) \
    __GPU_PACKED_BOTH(cmp##name, false, -(a op b)) \
    __GPU_PACKED_BOTH(set##name, false, int(a op b))
#define __GPU_PACKED_UNARY(name, binary) \
    inline unsigned __v##name##2(unsigned x) { return __v##binary##2(0, x); } \
    inline unsigned __v##name##4(unsigned x) { return __v##binary##4(0, x); }
__GPU_PACKED(add, signed, false, a + b)
__GPU_PACKED(sub, signed, false, a - b)
__GPU_PACKED(addss, signed, false, __gpu_saturate<Part>(a + b))
__GPU_PACKED(subss, signed, false, __gpu_saturate<Part>(a - b))
__GPU_PACKED(addus, unsigned, false, __gpu_saturate<Part>(a + b))
__GPU_PACKED(subus, unsigned, false, __gpu_saturate<Part>(a - b))
__GPU_PACKED(haddu, unsigned, false, (a + b) / 2)
__GPU_PACKED(cmpeq, unsigned, false, -(a == b))
__GPU_PACKED(cmpne, unsigned, false, -(a != b))
__GPU_PACKED(seteq, unsigned, false, int(a == b))
__GPU_PACKED(setne, unsigned, false, int(a != b))
__GPU_PACKED_BOTH(avg, false, (a + b + (a + b >= 0)) >> 1)
__GPU_PACKED_BOTH(min, false, a < b ? a : b)
__GPU_PACKED_BOTH(max, false, a > b ? a : b)
__GPU_PACKED_BOTH(absdiff, false, a > b ? a - b : b - a)
__GPU_PACKED_BOTH(sad, true, a > b ? a - b : b - a)
__GPU_PACKED_ORDER(lt, <)
__GPU_PACKED_ORDER(le, <=)
__GPU_PACKED_ORDER(gt, >)
__GPU_PACKED_ORDER(ge, >=)
__GPU_PACKED_UNARY(neg, sub)
__GPU_PACKED_UNARY(negss, subss)
__GPU_PACKED_UNARY(abs, absdiffs)
