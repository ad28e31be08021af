// The intrinsics for dynamic programming, and others that few kernels use.

// Each of these is made of its part's type, whether that fills the word or half of it.
#define __GPU_DPX_TRIPLE(name, Word, Part, ...) \
    inline Word name(Word x, Word y, Word z) { \
        return __gpu_each_part<Part>(x, y, z, [](Part a, Part b, Part c) { return __VA_ARGS__; }); \
    }
template <class Part, class Op> inline unsigned __gpu_each_part(unsigned x, unsigned y, unsigned z, Op op) {
    unsigned result = 0;
    for (unsigned at = 0; at < 32; at += 8 * sizeof(Part))
        result |= unsigned(std::make_unsigned_t<Part>(op(Part(x >> at), Part(y >> at), Part(z >> at)))) << at;
    return result;
}
#define __GPU_DPX(extreme, type, Word, Part) \
    __GPU_DPX_TRIPLE(__vi##extreme##3_##type, Word, Part, extreme(extreme(a, b), c)) \
    __GPU_DPX_TRIPLE(__viadd##extreme##_##type, Word, Part, extreme((Part)(a + b), c))
#define __GPU_DPX_RECTIFIED(extreme, type, Word, Part) \
    __GPU_DPX_TRIPLE(__vi##extreme##3_##type##_relu, Word, Part, max(extreme(extreme(a, b), c), 0)) \
    __GPU_DPX_TRIPLE(__viadd##extreme##_##type##_relu, Word, Part, max(extreme((Part)(a + b), c), 0)) \
    inline Word __vi##extreme##_##type##_relu(Word a, Word b) { return __vi##extreme##3_##type##_relu(a, b, b); }
// These also say whether the first operand is the one chosen.
#define __GPU_DPX_CHOICE(extreme, type, T) \
    inline T __vib##extreme##_##type(T a, T b, bool* is_first) { \
        *is_first = extreme(a, b) == a; \
        return extreme(a, b); \
    }
#define __GPU_DPX_CHOICES(extreme, type) \
    inline unsigned __vib##extreme##_##type(unsigned a, unsigned b, bool* high_is_first, bool* low_is_first) { \
        const unsigned chosen = __vi##extreme##3_##type(a, b, b); \
        *high_is_first = (chosen ^ a) >> 16 == 0; \
        *low_is_first = (chosen ^ a) << 16 == 0; \
        return chosen; \
    }
#define __GPU_DPX_FAMILY(extreme) \
    __GPU_DPX(extreme, s32, int, int) \
    __GPU_DPX(extreme, u32, unsigned, unsigned) \
    __GPU_DPX(extreme, s16x2, unsigned, short) \
    __GPU_DPX(extreme, u16x2, unsigned, unsigned short) \
    __GPU_DPX_RECTIFIED(extreme, s32, int, int) \
    __GPU_DPX_RECTIFIED(extreme, s16x2, unsigned, short) \
    __GPU_DPX_CHOICE(extreme, s32, int) \
    __GPU_DPX_CHOICE(extreme, u32, unsigned) \
    __GPU_DPX_CHOICES(extreme, s16x2) \
    __GPU_DPX_CHOICES(extreme, u16x2)
__GPU_DPX_FAMILY(max)
__GPU_DPX_FAMILY(min)

inline unsigned __vabsss2(unsigned x) { return __vmaxs2(x, __vnegss2(x)); }
inline unsigned __vabsss4(unsigned x) { return __vmaxs4(x, __vnegss4(x)); }
inline unsigned __nv_bswap32(unsigned x) { return __byte_perm(x, 0, 0x0123); }
inline unsigned short __nv_bswap16(unsigned short x) { return x << 8 | x >> 8; }
inline unsigned long long __nv_bswap64(unsigned long long x) {
    return (unsigned long long)__nv_bswap32(x) << 32 | __nv_bswap32(x >> 32);
}
inline double fdivide(double a, double b) { return a / b; }
inline int syncthreads_count(bool vote) { return __syncthreads_count(vote); }
inline bool syncthreads_and(bool vote) { return __syncthreads_and(vote); }
inline bool syncthreads_or(bool vote) { return __syncthreads_or(vote); }
inline void __prof_trigger(int) {}
