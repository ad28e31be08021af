// A 16-bit float, included once by cuda_fp16.h and once by cuda_bf16.h, which set the __GPU_ names.
// Arithmetic goes through float, which is wide enough that rounding twice changes nothing.
struct alignas(2) __GPU_SCALAR_RAW {
    unsigned short x;
};

struct alignas(2) __GPU_SCALAR {
    unsigned short __x;
    __GPU_SCALAR()
    = default;
    constexpr __GPU_SCALAR(__GPU_SCALAR_RAW raw) : __x(raw.x) {}
    __GPU_SCALAR(float x) : __x(__gpu_isnan(x) ? 0x7fff : __GPU_NARROW(x)) {}
    __GPU_SCALAR(double x) : __GPU_SCALAR(__gpu_to_float(__gpu_odd, __gpu_real(x)))
    {
    }
    template <class Int, std::enable_if_t<std::is_integral_v<Int> || std::is_enum_v<Int>, int> = 0> __GPU_SCALAR(Int x) : __GPU_SCALAR(__GPU_FROM_INTEGER(+x))
    {
    }
    // The other 16-bit format.
    template <class Other, class = decltype(Other::__x), std::enable_if_t < !std::is_same_v < Other, __GPU_SCALAR
    >, int > = 0 > explicit __GPU_SCALAR(const Other& other) : __GPU_SCALAR(float(other))
    {
    }
    // As templates these two are not the copy operations, so the type stays trivially copyable.
    template <class = void> __GPU_SCALAR(const volatile __GPU_SCALAR& other) : __x(other.__x) {}
    template <class = void> void operator=(const __GPU_SCALAR& other) volatile { __x = other.__x; }

    operator __GPU_SCALAR_RAW() const { return {__x}; }
    operator float() const { return __GPU_WIDEN(__x); }
    // An integer that is narrower than `int` saturates too, which it would not by way of a float.
    template <
        class Int,
        std::enable_if_t<std::is_integral_v<Int> && !std::is_same_v<Int, bool> && (sizeof(Int) < 4), long> = 0>
    operator Int() const {
        return __gpu_to_integer<Int>(__gpu_rz, __GPU_WIDEN(__x));
    }
    template <class Int, std::enable_if_t<std::is_integral_v<Int> && (sizeof(Int) >= 4), int> = 0>
    explicit operator Int() const {
        return __gpu_to_integer<Int>(__gpu_rz, __GPU_WIDEN(__x));
    }
};

inline unsigned short __GPU_NAME(__, _as_ushort)(__GPU_SCALAR x) { return x.__x; }
inline short __GPU_NAME(__, _as_short)(__GPU_SCALAR x) { return x.__x; }
inline __GPU_SCALAR
__GPU_NAME(__ushort_as_, )(unsigned short bits) { return __GPU_SCALAR_RAW{bits}; }
inline __GPU_SCALAR
__GPU_NAME(__short_as_, )(short bits) { return __GPU_SCALAR_RAW{(unsigned short)bits}; }
inline float __GPU_NAME(__, 2float)(__GPU_SCALAR x) { return x; }
inline signed char __GPU_NAME(__, 2char_rz)(__GPU_SCALAR x) { return x; }
inline unsigned char __GPU_NAME(__, 2uchar_rz)(__GPU_SCALAR x) { return x; }
inline __GPU_SCALAR
__GPU_NAME(__float2, )(float x) { return x; }
inline __GPU_SCALAR
__GPU_NAME(__double2, )(double x) { return x; }

#define __GPU_16_INTEGER(mode, name, Int) \
    inline Int __GPU_NAME(__, 2##name##_##mode)(__GPU_SCALAR x) { \
        return __gpu_to_integer<Int>(__gpu_##mode, float(x)); \
    } \
    inline __GPU_SCALAR \
    __GPU_NAME(__##name##2, _##mode)(Int x) { \
        return __gpu_##mode == __gpu_rn ? __GPU_SCALAR(x) : __GPU_NAME(__float2, _##mode)(__gpu_from_integer<float>(__gpu_##mode, x)); \
    }
#define __GPU_16_ROUNDING(mode, ...) \
    inline __GPU_SCALAR \
    __GPU_NAME(__float2, _##mode)(float x) { \
        __GPU_SCALAR \
        nearest = x; \
        const unsigned exact = __gpu_magnitude(x), rounded = __gpu_magnitude(float(nearest)); \
        if (!isnan(x)) nearest.__x += __gpu_correction(__gpu_##mode, signbit(x), exact > rounded, exact < rounded); \
        return nearest; \
    } \
    __GPU_16_INTEGER(mode, short, short) \
    __GPU_16_INTEGER(mode, ushort, unsigned short) \
    __GPU_16_INTEGER(mode, int, int) \
    __GPU_16_INTEGER(mode, uint, unsigned) \
    __GPU_16_INTEGER(mode, ll, long long) \
    __GPU_16_INTEGER(mode, ull, unsigned long long)
__GPU_EACH_ROUNDING(__GPU_16_ROUNDING, )

#define __GPU_16_BINARY(name, ...) \
    inline __GPU_SCALAR \
    name(__GPU_SCALAR x, __GPU_SCALAR y) { \
        const float a = x, b = y; \
        return __VA_ARGS__; \
    }
#define __GPU_16_ARITHMETIC(name, op) \
    __GPU_16_BINARY(__h##name, a op b) \
    __GPU_16_BINARY(__h##name##_rn, a op b) \
    __GPU_16_BINARY(__h##name##_sat, __saturatef(a op b))
__GPU_16_ARITHMETIC(add, +)
__GPU_16_ARITHMETIC(sub, -)
__GPU_16_ARITHMETIC(mul, *)
__GPU_16_BINARY(__hdiv, a / b)
__GPU_16_BINARY(__hmin, fminf(a, b))
__GPU_16_BINARY(__hmax, fmaxf(a, b))
__GPU_16_BINARY(__hmin_nan, isnan(a) ? a : isnan(b) ? b : fminf(a, b))
__GPU_16_BINARY(__hmax_nan, isnan(a) ? a : isnan(b) ? b : fmaxf(a, b))
inline __GPU_SCALAR
__hfma(__GPU_SCALAR a, __GPU_SCALAR b, __GPU_SCALAR c) { return __gpu_odd_fma(a, b, c); }
inline __GPU_SCALAR
__hfma_sat(__GPU_SCALAR a, __GPU_SCALAR b, __GPU_SCALAR c) { return __saturatef(__hfma(a, b, c)); }
inline __GPU_SCALAR
__hfma_relu(__GPU_SCALAR a, __GPU_SCALAR b, __GPU_SCALAR c) { return __hmax_nan(__hfma(a, b, c), __GPU_SCALAR(0.0f)); }

#define __GPU_16_UNARY(name, ...) \
    inline __GPU_SCALAR \
    name(__GPU_SCALAR value) { \
        const float x = value; \
        return __VA_ARGS__; \
    }
#define __GPU_16_MATH(name) __GPU_16_UNARY(h##name, name##f(x))
#define __GPU_16_EACH_MATH(define) \
    define(ceil) define(cos) define(exp) define(exp10) define(exp2) define(floor) define(log) define(log10) \
        define(log2) define(rint) define(rsqrt) define(sin) define(sqrt) define(tanh) define(trunc)
__GPU_16_EACH_MATH(__GPU_16_MATH)
__GPU_16_UNARY(hrcp, 1 / x)
__GPU_16_UNARY(htanh_approx, tanhf(x))
__GPU_16_UNARY(__hneg, -x)
__GPU_16_UNARY(__habs, fabsf(x))
inline bool __hisnan(__GPU_SCALAR x) { return (x.__x & 0x7fff) > __GPU_INFINITY_BITS; }
inline int __hisinf(__GPU_SCALAR x) { return (x.__x & 0x7fff) != __GPU_INFINITY_BITS ? 0 : x.__x >> 15 ? -1 : 1; }

// The plain comparisons are false for NaN, even __hne, and those ending in u are true.
#define __GPU_16_EACH_COMPARISON(define) \
    define(eq, ==) define(ne, !=) define(lt, <) define(le, <=) define(gt, >) define(ge, >=)
#define __GPU_16_COMPARISON(name, op) \
    inline bool __h##name(__GPU_SCALAR a, __GPU_SCALAR b) { \
        return !__hisnan(a) && !__hisnan(b) && float(a) op float(b); \
    } \
    inline bool __h##name##u(__GPU_SCALAR a, __GPU_SCALAR b) { \
        return __hisnan(a) || __hisnan(b) || float(a) op float(b); \
    }
__GPU_16_EACH_COMPARISON(__GPU_16_COMPARISON)

#define __GPU_16_OPERATOR(T, op, function) \
    inline T operator op(const T& a, const T& b) { return function(a, b); } \
    inline T& operator op## = (T & a, const T& b) { return a = function(a, b); }
#define __GPU_16_STEP(T, op, function, one) \
    inline T& operator op(T& x) { return x = function(x, one); } \
    inline T operator op(T& x, int) { \
        const T old = x; \
        x = function(x, one); \
        return old; \
    }
#ifdef __GPU_SCALAR_OPERATORS
__GPU_16_OPERATOR(__GPU_SCALAR, +, __hadd)
__GPU_16_OPERATOR(__GPU_SCALAR, -, __hsub)
__GPU_16_OPERATOR(__GPU_SCALAR, *, __hmul)
__GPU_16_OPERATOR(__GPU_SCALAR, /, __hdiv)
__GPU_16_STEP(__GPU_SCALAR, ++, __hadd, __GPU_SCALAR(1.0f))
__GPU_16_STEP(__GPU_SCALAR, --, __hsub, __GPU_SCALAR(1.0f))
inline __GPU_SCALAR
operator+(const __GPU_SCALAR & x) { return x; }
inline __GPU_SCALAR
operator-(const __GPU_SCALAR & x) { return __hneg(x); }
#define __GPU_16_RELATION(name, op) \
    inline bool operator op(const __GPU_SCALAR& a, const __GPU_SCALAR& b) { return float(a) op float(b); }
__GPU_16_EACH_COMPARISON(__GPU_16_RELATION)
#undef __GPU_SCALAR_OPERATORS
#endif

__GPU_SHUFFLES(__GPU_SCALAR)
inline __GPU_SCALAR
atomicAdd(__GPU_SCALAR* address, __GPU_SCALAR value) {
    return __gpu_atomic_update(address, [value](__GPU_SCALAR old) { return __hadd(old, value); });
}
