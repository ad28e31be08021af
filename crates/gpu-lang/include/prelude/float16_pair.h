// Two 16-bit floats side by side. Included after float16_scalar.h, with the same __GPU_ names.
struct alignas(4) __GPU_PAIR_RAW {
    unsigned short x, y;
};

struct alignas(4) __GPU_PAIR {
    __GPU_SCALAR
    x, y;
    __GPU_PAIR() = default;
    constexpr __GPU_PAIR(const __GPU_SCALAR& x, const __GPU_SCALAR& y) : x(x), y(y) {}
    constexpr __GPU_PAIR(__GPU_PAIR_RAW raw) : x(__GPU_SCALAR_RAW{raw.x}), y(__GPU_SCALAR_RAW{raw.y}) {}
    operator __GPU_PAIR_RAW() const { return {x.__x, y.__x}; }
};

inline __GPU_PAIR __GPU_NAME(make_, 2)(__GPU_SCALAR low, __GPU_SCALAR high) { return {low, high}; }
inline __GPU_PAIR __GPU_NAME(__halves2, 2)(__GPU_SCALAR low, __GPU_SCALAR high) { return {low, high}; }
inline __GPU_PAIR __GPU_NAME_TWICE(__, 2, 2)(__GPU_SCALAR both) { return {both, both}; }
inline __GPU_PAIR __GPU_NAME(__float2, 2_rn)(float both) { return {both, both}; }
inline __GPU_PAIR __GPU_NAME(__floats2, 2_rn)(float low, float high) { return {low, high}; }
inline __GPU_PAIR __GPU_NAME(__float22, 2_rn)(float2 v) { return {v.x, v.y}; }
inline float2 __GPU_NAME(__, 22float2)(__GPU_PAIR v) { return {v.x, v.y}; }
inline float __low2float(__GPU_PAIR v) { return v.x; }
inline float __high2float(__GPU_PAIR v) { return v.y; }
inline __GPU_SCALAR
__GPU_NAME(__low2, )(__GPU_PAIR v) { return v.x; }
inline __GPU_SCALAR
__GPU_NAME(__high2, )(__GPU_PAIR v) { return v.y; }
inline __GPU_PAIR __GPU_NAME(__low2, 2)(__GPU_PAIR v) { return {v.x, v.x}; }
inline __GPU_PAIR __GPU_NAME(__high2, 2)(__GPU_PAIR v) { return {v.y, v.y}; }
inline __GPU_PAIR __GPU_NAME(__lows2, 2)(__GPU_PAIR a, __GPU_PAIR b) { return {a.x, b.x}; }
inline __GPU_PAIR __GPU_NAME(__highs2, 2)(__GPU_PAIR a, __GPU_PAIR b) { return {a.y, b.y}; }
inline __GPU_PAIR __lowhigh2highlow(__GPU_PAIR v) { return {v.y, v.x}; }

#define __GPU_PAIR_1(name, scalar) \
    inline __GPU_PAIR name(__GPU_PAIR v) { return {scalar(v.x), scalar(v.y)}; }
#define __GPU_PAIR_2(name, scalar) \
    inline __GPU_PAIR name(__GPU_PAIR a, __GPU_PAIR b) { return {scalar(a.x, b.x), scalar(a.y, b.y)}; }
#define __GPU_PAIR_3(name, scalar) \
    inline __GPU_PAIR name(__GPU_PAIR a, __GPU_PAIR b, __GPU_PAIR c) { \
        return {scalar(a.x, b.x, c.x), scalar(a.y, b.y, c.y)}; \
    }
#define __GPU_PAIR_ARITHMETIC(name) \
    __GPU_PAIR_2(name##2, name) \
    __GPU_PAIR_2(name##2_rn, name) \
    __GPU_PAIR_2(name##2_sat, name##_sat)
#define __GPU_PAIR_MATH(name) __GPU_PAIR_1(h2##name, h##name)
__GPU_PAIR_ARITHMETIC(__hadd)
__GPU_PAIR_ARITHMETIC(__hsub)
__GPU_PAIR_ARITHMETIC(__hmul)
__GPU_PAIR_2(__h2div, __hdiv)
__GPU_PAIR_2(__hmin2, __hmin)
__GPU_PAIR_2(__hmax2, __hmax)
__GPU_PAIR_2(__hmin2_nan, __hmin_nan)
__GPU_PAIR_2(__hmax2_nan, __hmax_nan)
__GPU_PAIR_3(__hfma2, __hfma)
__GPU_PAIR_3(__hfma2_sat, __hfma_sat)
__GPU_PAIR_3(__hfma2_relu, __hfma_relu)
__GPU_PAIR_1(__hneg2, __hneg)
__GPU_PAIR_1(__habs2, __habs)
__GPU_PAIR_1(__hisnan2, __hisnan)
__GPU_16_EACH_MATH(__GPU_PAIR_MATH)
__GPU_PAIR_MATH(rcp)
__GPU_PAIR_MATH(tanh_approx)

// A multiply-add of complex numbers.
inline __GPU_PAIR __hcmadd(__GPU_PAIR a, __GPU_PAIR b, __GPU_PAIR c) {
    return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

#define __GPU_PAIR_TEST(name) \
    __GPU_PAIR_2(__h##name##2, __h##name) \
    inline bool __hb##name##2(__GPU_PAIR a, __GPU_PAIR b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    inline unsigned __h##name##2_mask(__GPU_PAIR a, __GPU_PAIR b) { \
        return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; \
    }
#define __GPU_PAIR_COMPARISON(name, op) __GPU_PAIR_TEST(name) __GPU_PAIR_TEST(name##u)
__GPU_16_EACH_COMPARISON(__GPU_PAIR_COMPARISON)

#ifdef __GPU_PAIR_OPERATORS
__GPU_16_OPERATOR(__GPU_PAIR, +, __hadd2)
__GPU_16_OPERATOR(__GPU_PAIR, -, __hsub2)
__GPU_16_OPERATOR(__GPU_PAIR, *, __hmul2)
__GPU_16_OPERATOR(__GPU_PAIR, /, __h2div)
__GPU_16_STEP(__GPU_PAIR, ++, __hadd2, __GPU_PAIR(1.0f, 1.0f))
__GPU_16_STEP(__GPU_PAIR, --, __hsub2, __GPU_PAIR(1.0f, 1.0f))
inline __GPU_PAIR operator+(const __GPU_PAIR& v) { return v; }
inline __GPU_PAIR operator-(const __GPU_PAIR& v) { return __hneg2(v); }
// Each holds only if it does for both halves, even `!=`.
#define __GPU_PAIR_RELATION(name, op) \
    inline bool operator op(const __GPU_PAIR& a, const __GPU_PAIR& b) { \
        return float(a.x) op float(b.x) && float(a.y) op float(b.y); \
    }
__GPU_16_EACH_COMPARISON(__GPU_PAIR_RELATION)
#undef __GPU_PAIR_OPERATORS
#endif

__GPU_SHUFFLES(__GPU_PAIR)
inline __GPU_PAIR atomicAdd(__GPU_PAIR* address, __GPU_PAIR value) {
    return __gpu_atomic_update(address, [value](__GPU_PAIR old) { return __hadd2(old, value); });
}
