// The IR's operations, by their own names, for checked kernels. None of them is ever undefined.
// Under our own front end each is one operation again.
#include <type_traits>

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;
#define OP __device__ __forceinline__
#ifdef __GPU_LOWERED__
#define EITHER(lowered, other) lowered
#else
#define EITHER(lowered, other) other
#endif

template <u64 SIZE, u64 ALIGN> struct alignas(ALIGN) Bytes {
    using Unit = typename std::conditional<ALIGN % 4 == 0, u32, unsigned char>::type;
    Unit units[SIZE / sizeof(Unit)];
};
template <class T> using Signed = typename std::conditional<sizeof(T) == 8, i64, int>::type;
template <class T> constexpr bool is_float = std::is_floating_point<T>::value;

template <class To, class From> OP To Bitcast(From x) {
    if constexpr (std::is_pointer<To>::value || std::is_pointer<From>::value) return (To)x;
#ifdef __GPU_LOWERED__
    else return __builtin_bit_cast(To, x);
#else
    else if constexpr (sizeof(To) == 4 && is_float<To>) return __uint_as_float(x);
    else if constexpr (sizeof(To) == 4) return __float_as_uint(x);
    else if constexpr (is_float<To>) return __longlong_as_double(x);
    else return __double_as_longlong(x);
#endif
}

// A value that no compiler may load a second time, when another thread could have changed it since its test.
OP u32 pinned(u32 x) {
#if defined(__CUDACC_RTC__) || !defined(__GPU_LOWERED__)
    asm("" : "+r"(x));
#elif !__GPU_ON_GPU__
    x = Bitcast<u32>(__ir_rounded(Bitcast<float>(x)));
#endif
    return x;
}
OP u64 pinned(u64 x) {
#ifdef __CUDACC_RTC__
    asm("" : "+l"(x));
#elif !defined(__GPU_LOWERED__)
    asm("" : "+r"(x));
#elif !__GPU_ON_GPU__
    x = Bitcast<u64>(__ir_rounded(Bitcast<double>(x)));
#endif
    return x;
}
OP char* pinned(char* x) { return EITHER(x, (char*)pinned(u64(x))); }

OP u32 raised(u32 fault, bool is_safe, u32 flag) { return is_safe ? fault : max(fault, flag); }

template <class T, u64 ALIGN> struct alignas(ALIGN) Aligned { T value; };
template <class T, u64 ALIGN> OP T& at(char* address) {
    if constexpr (ALIGN == sizeof(T)) return *(T*)address;
    else return EITHER(((Aligned<T, ALIGN>*)address)->value, *(T*)__builtin_assume_aligned(address, ALIGN));
}
template <class T, u64> OP volatile T& volatile_at(char* address) { return *(volatile T*)address; }

template <i64 STRIDE, class Index> OP char* Element(char* base, Index index) {
    if constexpr (STRIDE > 0 && STRIDE < 1 << 24) return (char*)((Bytes<STRIDE, 1>*)base + index);
    else return base + i64(u64(i64(index)) * u64(STRIDE));
}

#define UNARY(name, ...) template <class To, class T> OP To name(T x) { return __VA_ARGS__; }
#define MATH(name, lowered, single, twice) UNARY(name, EITHER(__ir_##lowered(x), sizeof(T) == 4 ? T(single(x)) : T(twice(x))))
template <class To, class T> OP To Not(T x) {
    if constexpr (std::is_same<T, bool>::value) return !x;
    else return ~x;
}
UNARY(Neg, -x)
// ptxas 13 drops an integer's negation under two minimums or maximums, unless it cannot see that this is one.
template <class T> OP T Negated(T x, u32 zero) {
#ifdef __CUDACC_RTC__
    return zero - x;
#else
    return -x;
#endif
}
MATH(Abs, abs, fabsf, fabs)
MATH(Sqrt, sqrt, sqrtf, sqrt)
MATH(Rsqrt, rsqrt, rsqrtf, rsqrt)
MATH(Floor, floor, floorf, floor)
MATH(Ceil, ceil, ceilf, ceil)
MATH(Trunc, trunc, truncf, trunc)
MATH(Rint, rint, rintf, rint)
#ifdef __GPU_LOWERED__
UNARY(NativeExp2, __ir_native_exp2(x))
UNARY(NativeLog2, __ir_native_log2(x))
UNARY(NativeSin, __ir_native_sin(x))
UNARY(NativeCos, __ir_native_cos(x))
#endif
#ifdef __CUDACC_RTC__
// Adding -0 changes no float, and the sum's explicit rounding is never fused.
UNARY(Rounded, sizeof(T) == 4 ? T(__fadd_rn(x, -0.0f)) : T(__dadd_rn(x, -0.0)))
template <class> OP float HalfToFloat(u32 x) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"((unsigned short)x));
    return result;
}
template <class> OP u32 FloatToHalf(float x) {
    unsigned short result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));
    return result;
}
#else
UNARY(Rounded, __gpu_rounded(x))
UNARY(HalfToFloat, EITHER(__ir_half_to_float, __gpu_half_to_float)(x))
UNARY(FloatToHalf, EITHER(__ir_float_to_half, __gpu_float_to_half)(x))
#endif
UNARY(CountOnes, __popc(x))
UNARY(LeadingZeros, __clz(x))
UNARY(ReverseBits, __brev(x))
UNARY(ZeroExtend, To(x))
UNARY(SignExtend, To(int(x)))
UNARY(Truncate, To(x))
UNARY(SignedToFloat, To(Signed<T>(x)))
UNARY(UnsignedToFloat, To(x))
UNARY(FloatToFloat, To(x))
#define SATURATE(narrow, wide)                                                                          \
    sizeof(T) == 4 ? (sizeof(To) == 4 ? To(__float2##narrow##_rz(x)) : To(__float2##wide##_rz(x)))     \
                   : (sizeof(To) == 4 ? To(__double2##narrow##_rz(x)) : To(__double2##wide##_rz(x)))
UNARY(FloatToSigned, EITHER(To(Signed<To>(x)), SATURATE(int, ll)))
UNARY(FloatToUnsigned, EITHER(To(x), SATURATE(uint, ull)))

#define BINARY(name, ...) template <class T> OP T name(T a, T b) { return __VA_ARGS__; }
#define BY_KIND(name, of_floats, of_integers)                 \
    template <class T> OP T name(T a, T b) {                  \
        if constexpr (is_float<T>) return of_floats;          \
        else return of_integers;                              \
    }
#define SHIFT(name, ...) template <class T> OP T name(T a, u32 by) { constexpr u32 BITS = 8 * sizeof(T); return __VA_ARGS__; }
BINARY(Add, a + b)
BINARY(Sub, a - b)
BINARY(Mul, a * b)
BY_KIND(Div, a / b, b == 0 ? ~T() : b == ~T() ? -a : T(Signed<T>(a) / Signed<T>(b)))
BINARY(Rem, b == 0 ? ~T() : b == ~T() ? 0 : T(Signed<T>(a) % Signed<T>(b)))
BINARY(UnsignedDiv, b == 0 ? ~T() : a / b)
BINARY(UnsignedRem, b == 0 ? ~T() : a % b)
BINARY(UnsignedMulHigh, __umulhi(a, b))
BINARY(DotPairs, __dp2a_lo(int(a), int(b), 0))
BY_KIND(Min, EITHER(__ir_min, min)(a, b), T(min(Signed<T>(a), Signed<T>(b))))
BY_KIND(Max, EITHER(__ir_max, max)(a, b), T(max(Signed<T>(a), Signed<T>(b))))
BINARY(UnsignedMin, min(a, b))
BINARY(UnsignedMax, max(a, b))
BINARY(And, a & b)
BINARY(Or, a | b)
BINARY(Xor, a ^ b)
SHIFT(ShiftLeft, EITHER(a << by, by < BITS ? a << by : 0))
SHIFT(UnsignedShiftRight, EITHER(a >> by, by < BITS ? a >> by : 0))
SHIFT(ShiftRight, T(Signed<T>(a) >> EITHER(by, min(by, BITS - 1))))
template <class T> OP T MulAdd(T a, T b, T c) { return EITHER(__ir_fma, fma)(a, b, c); }

#define COMPARE(name, sign) template <class T> OP bool name(T a, T b) { return a sign b; }
#define COMPARE_SIGNED(name, sign)                                         \
    template <class T> OP bool name(T a, T b) {                            \
        if constexpr (std::is_integral<T>::value) return Signed<T>(a) sign Signed<T>(b); \
        else return a sign b;                                              \
    }
COMPARE(Equal, ==)
COMPARE(NotEqual, !=)
COMPARE(UnsignedLess, <)
COMPARE(UnsignedLessEqual, <=)
COMPARE_SIGNED(Less, <)
COMPARE_SIGNED(LessEqual, <=)

#define ATOMIC(name, function, As) template <class T> OP T Atomic##name(char* address, T x) { return function((As*)address, As(x)); }
ATOMIC(Add, atomicAdd, T)
ATOMIC(And, atomicAnd, T)
ATOMIC(Or, atomicOr, T)
ATOMIC(Xor, atomicXor, T)
ATOMIC(Min, atomicMin, Signed<T>)
ATOMIC(Max, atomicMax, Signed<T>)
ATOMIC(UnsignedMin, atomicMin, T)
ATOMIC(UnsignedMax, atomicMax, T)
ATOMIC(Exchange, atomicExch, T)
template <class T> OP T AtomicLoad(char* address) { return EITHER(__ir_atomic_load((T*)address), *(volatile T*)address); }
template <class T> OP T CompareExchange(char* address, u64 expected, u64 x) { return atomicCAS((T*)address, T(expected), T(x)); }

#ifdef __CUDACC_RTC__
// Unlike __syncthreads, these are defined when a warp's lanes come apart. The two kinds may not share a barrier.
OP void Barrier() { asm volatile("barrier.sync 0;" ::: "memory"); }
OP u32 BarrierCount(bool vote) {
    u32 count;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.popc.u32 %0, 1, p; }" : "=r"(count) : "r"(u32(vote)) : "memory");
    return count;
}
// A lane that its own mask leaves out is an illegal instruction.
OP u32 with_own(u32 mask) {
    u32 own;
    asm("mov.u32 %0, %%lanemask_eq;" : "=r"(own));
    return mask == ~0u ? mask : mask | own;
}
#else
OP void Barrier() { __syncthreads(); }
OP u32 BarrierCount(bool vote) { return __syncthreads_count(vote); }
OP u32 with_own(u32 mask) { return mask; }
#endif
OP void WarpBarrier(u32 mask) { __syncwarp(with_own(mask)); }
OP u32 Shuffle(u32 mask, u32 x, u32 lane) { return EITHER(__ir_shuffle, __shfl_sync)(with_own(mask), x, lane); }
OP u32 Ballot(u32 mask, bool vote) { return __ballot_sync(with_own(mask), vote); }
OP u32 Match(u32 mask, u32 x) { return __match_any_sync(with_own(mask), x); }
