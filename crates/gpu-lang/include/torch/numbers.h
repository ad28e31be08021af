// PyTorch's own number types, and the types that it computes in.
namespace c10 {

template <class T, class Result> using __if_integer = std::enable_if_t<std::is_integral_v<T>, Result>;
template <class T, class Result = T> using __if_real = std::enable_if_t<std::is_floating_point_v<T>, Result>;
template <class T> using __if_number = std::enable_if_t<std::is_arithmetic_v<T>, bool>;

// With an integer the result stays short, and with a float or a double it has that type.
#define __GPU_TORCH_ARITHMETIC(Short, op) \
    __device__ inline Short operator op(Short a, Short b) { return float(a) op float(b); } \
    template <class T> __device__ __if_real<T> operator op(Short a, T b) { return float(a) op b; } \
    template <class T> __device__ __if_real<T> operator op(T a, Short b) { return a op float(b); } \
    template <class T> __device__ __if_integer<T, Short> operator op(Short a, T b) { return a op Short(float(b)); } \
    template <class T> __device__ __if_integer<T, Short> operator op(T a, Short b) { return Short(float(a)) op b; } \
    __device__ inline Short& operator op## = (Short & a, Short b) { return a = a op b; } \
    __device__ inline float& operator op## = (float& a, Short b) { return a = a op b; }
#define __GPU_TORCH_RELATION(Short, op) \
    __device__ inline bool operator op(Short a, Short b) { return float(a) op float(b); } \
    template <class T> __device__ __if_number<T> operator op(Short a, T b) { return float(a) op b; } \
    template <class T> __device__ __if_number<T> operator op(T a, Short b) { return a op float(b); }
#define __GPU_TORCH_SHORT_FLOAT(Short, Native, name, is_bfloat) \
    struct Short { \
        unsigned short x; \
        static constexpr bool __is_bfloat = is_bfloat; \
        struct from_bits_t {}; \
        __device__ static constexpr from_bits_t from_bits() { return {}; } \
        Short() = default; \
        __device__ constexpr Short(unsigned short bits, from_bits_t) : x(bits) {} \
        __device__ Short(float value) : Short(__float2##name(value)) {} \
        __device__ Short(const Native& value) : x(__##name##_as_ushort(value)) {} \
        __device__ operator float() const { return __##name##2float(__ushort_as_##name(x)); } \
        __device__ operator Native() const { return __ushort_as_##name(x); } \
    }; \
    __device__ inline Short operator-(Short a) { return -float(a); } \
    __GPU_TORCH_ARITHMETIC(Short, +) \
    __GPU_TORCH_ARITHMETIC(Short, -) \
    __GPU_TORCH_ARITHMETIC(Short, *) \
    __GPU_TORCH_ARITHMETIC(Short, /) \
    __GPU_TORCH_RELATION(Short, ==) \
    __GPU_TORCH_RELATION(Short, !=) \
    __GPU_TORCH_RELATION(Short, <) \
    __GPU_TORCH_RELATION(Short, <=) \
    __GPU_TORCH_RELATION(Short, >) \
    __GPU_TORCH_RELATION(Short, >=)
__GPU_TORCH_SHORT_FLOAT(Half, __half, half, false)
__GPU_TORCH_SHORT_FLOAT(BFloat16, __nv_bfloat16, bfloat16, true)

// In a namespace of their own, their functions hide none of the C library's from code in `at`.
namespace __complex_numbers {
#define __GPU_COMPLEX_DEFAULT \
    __device__ constexpr complex() : __real_part(), __imaginary_part() {}
#include <gpu/complex_numbers.h>
}  // namespace __complex_numbers
using __complex_numbers::complex;

// The numbers are PyTorch's.
enum class ScalarType : signed char {
    Byte,
    Char,
    Short,
    Int,
    Long,
    Half,
    Float,
    Double,
    ComplexHalf,
    ComplexFloat,
    ComplexDouble,
    Bool,
    BFloat16 = 15
};

namespace impl {
template <ScalarType> struct ScalarTypeToCPPType;
template <ScalarType Name> using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<Name>::type;
#define __GPU_TORCH_SCALAR(Name, T) \
    template <> struct ScalarTypeToCPPType<ScalarType::Name> { \
        using type = T; \
        static type t; \
    };
__GPU_TORCH_SCALAR(Byte, uint8_t)
__GPU_TORCH_SCALAR(Char, int8_t)
__GPU_TORCH_SCALAR(Short, int16_t)
__GPU_TORCH_SCALAR(Int, int)
__GPU_TORCH_SCALAR(Long, int64_t)
__GPU_TORCH_SCALAR(Half, Half)
__GPU_TORCH_SCALAR(Float, float)
__GPU_TORCH_SCALAR(Double, double)
__GPU_TORCH_SCALAR(ComplexFloat, complex<float>)
__GPU_TORCH_SCALAR(ComplexDouble, complex<double>)
__GPU_TORCH_SCALAR(Bool, bool)
__GPU_TORCH_SCALAR(BFloat16, BFloat16)
}  // namespace impl

}  // namespace c10

namespace std {

using c10::__complex_numbers::abs;
using c10::__complex_numbers::conj;
using c10::__complex_numbers::exp;
using c10::__complex_numbers::log;
using c10::__complex_numbers::sqrt;

#define __GPU_TORCH_LIMITS(Short, fraction, one, infinite) \
    template <> class numeric_limits<c10::Short> { \
        __device__ static constexpr c10::Short __of(unsigned short bits) { return {bits, c10::Short::from_bits()}; } \
\
    public: \
        static constexpr bool is_specialized = true, is_signed = true, is_integer = false; \
        static constexpr bool has_infinity = true, has_quiet_NaN = true; \
        static constexpr int digits = fraction + 1; \
        __device__ static constexpr c10::Short min() { return __of(1 << fraction); } \
        __device__ static constexpr c10::Short max() { return __of(infinite - 1); } \
        __device__ static constexpr c10::Short lowest() { return __of(0x8000 | (infinite - 1)); } \
        __device__ static constexpr c10::Short epsilon() { return __of(one - (fraction << fraction)); } \
        __device__ static constexpr c10::Short denorm_min() { return __of(1); } \
        __device__ static constexpr c10::Short infinity() { return __of(infinite); } \
        __device__ static constexpr c10::Short quiet_NaN() { return __of(infinite | 1 << (fraction - 1)); } \
    };
__GPU_TORCH_LIMITS(Half, 10, 0x3c00, 0x7c00)
__GPU_TORCH_LIMITS(BFloat16, 7, 0x3f80, 0x7f80)

}  // namespace std

namespace at {

template <class T> constexpr bool __is_short_float = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;
template <class T> using opmath_type = std::conditional_t<__is_short_float<T>, float, T>;

// Integers add up in 64 bits, and on the host floats add up as doubles.
template <class T, bool IsCuda> struct AccumulateType {
    using __real_part = std::conditional_t<!IsCuda && std::is_same_v<T, float>, double, opmath_type<T>>;
    using type = std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t, __real_part>;
};
template <class T, bool IsCuda> using acc_type = typename AccumulateType<T, IsCuda>::type;

template <class T> struct numeric_limits {
    using __limits = std::numeric_limits<T>;
    __device__ static T lowest() { return __limits::lowest(); }
    __device__ static T max() { return __limits::max(); }
    __device__ static T upper_bound() { return __limits::has_infinity ? __limits::infinity() : max(); }
    __device__ static T lower_bound() { return __limits::has_infinity ? T(-upper_bound()) : lowest(); }
};

}  // namespace at
