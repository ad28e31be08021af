// The elementwise functions, under the names that `strided/function.rs` gives them. None traps, whatever its arguments.
#pragma once
#include "common.cuh"

namespace op {

template <class X> constexpr bool is_float = std::is_floating_point<X>::value;

// Integers are calculated unsigned, where overflow is defined.
template <class X>
using Wrapping = typename std::conditional<
    is_float<X>, X, typename std::conditional<sizeof(X) == 8, unsigned long long, unsigned>::type>::type;

template <class X> __device__ bool is_nan(X x) {
    if constexpr (is_float<X>) return x != x;
    else return false;
}

template <class To, class X> __device__ To cast(X x) {
    // The classes are the 16-bit floats.
    if constexpr (std::is_class<X>::value) return cast<To>(float(x));
    else if constexpr (std::is_class<To>::value) return To(float(x));
    else if constexpr (std::is_same<To, bool>::value) return x != 0;
    else if constexpr (is_float<X> && !is_float<To> && sizeof(To) < 4) return To(int(x));
    else return To(x);
}

template <class To, class X> __device__ To bitcast(X x) {
    if constexpr (sizeof(X) == 1) return To(x);
    To to;
    memcpy(&to, &x, sizeof to);
    return to;
}

template <class X> __device__ X copy(X x) { return x; }
template <class X> __device__ X add(X a, X b) { return X(Wrapping<X>(a) + Wrapping<X>(b)); }
template <class X> __device__ X subtract(X a, X b) { return X(Wrapping<X>(a) - Wrapping<X>(b)); }
template <class X> __device__ X multiply(X a, X b) { return X(Wrapping<X>(a) * Wrapping<X>(b)); }
template <class X> __device__ X negate(X x) { return X(-Wrapping<X>(x)); }

// Unlike CUDA's own, these two give NaN if either argument is one.
template <class X> __device__ X min(X a, X b) { return is_nan(a) | is_nan(b) ? add(a, b) : a < b ? a : b; }
template <class X> __device__ X max(X a, X b) { return is_nan(a) | is_nan(b) ? add(a, b) : a > b ? a : b; }

template <class X> __device__ X sign(X x) { return is_nan(x) ? x : X((x > 0) - (x < 0)); }
template <class X> __device__ X select(bool which, X a, X b) { return which ? a : b; }

template <class X> __device__ X abs(X x) {
    if constexpr (is_float<X>) return fabs(x);
    else return x < 0 ? negate(x) : x;
}

template <class X> __device__ bool is_minus_one(X x) { return X(-1) < 0 && x == X(-1); }

template <class X> __device__ X divide(X a, X b) {
    if constexpr (is_float<X>) return a / b;
    else return b == 0 ? X(0) : is_minus_one(b) ? negate(a) : X(a / b);
}

// With the dividend's sign.
template <class X> __device__ X remainder(X a, X b) {
    if constexpr (is_float<X>) return fmod(a, b);
    else return b == 0 || is_minus_one(b) ? X(0) : X(a % b);
}

// With the divisor's sign.
template <class X> __device__ X modulo(X a, X b) {
    const X rest = remainder(a, b);
    if constexpr (is_float<X>) {
        if (rest == 0) return copysign(X(0), b);
    }
    return rest != 0 && (rest < 0) != (b < 0) ? add(rest, b) : rest;
}

template <class X> __device__ X power(X base, X exponent) {
    if constexpr (is_float<X>) return pow(base, exponent);
    else {
        if (exponent < 0 && base != 1 && !is_minus_one(base)) return 0;
        X result = 1;
        for (Wrapping<X> bits = exponent; bits != 0; bits /= 2, base = multiply(base, base)) {
            if (bits % 2) result = multiply(result, base);
        }
        return result;
    }
}

// A float cannot hold a large exponent's parity, nor a large power's digits.
template <class X, class Exponent> __device__ X mixed_power(X base, Exponent exponent) {
    if constexpr (is_float<X>) {
        const X size = pow(fabs(base), X(exponent));
        return exponent & 1 ? copysign(size, base) : size;
    } else if (exponent == trunc(exponent)) {
        return power<Long>(base, exponent);
    } else {
        return Long(pow(double(base), double(exponent)));
    }
}

template <class X> __device__ bool equal(X a, X b) { return a == b; }
template <class X> __device__ bool less(X a, X b) { return a < b; }
template <class X> __device__ bool less_equal(X a, X b) { return a <= b; }
template <class X> __device__ X bit_and(X a, X b) { return X(a & b); }
template <class X> __device__ X bit_or(X a, X b) { return X(a | b); }
template <class X> __device__ X bit_xor(X a, X b) { return X(a ^ b); }

template <class X> __device__ bool is_bit(X count) { return Wrapping<X>(count) < 8 * sizeof(X); }
template <class X> __device__ X shift_left(X a, X count) { return is_bit(count) ? X(Wrapping<X>(a) << count) : X(0); }
template <class X> __device__ X shift_right(X a, X count) { return is_bit(count) ? X(a >> count) : X(-(a < 0)); }

// Every bit of the result depends on every bit of `x`, and no two arguments give the same.
__device__ inline unsigned scrambled(unsigned x) {
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    return x ^ x >> 16;
}

__device__ inline float random(unsigned counter, unsigned key) {
    const unsigned bits = scrambled(scrambled(counter + scrambled(key)) ^ key);
    return (float(bits >> 9) + 0.5f) * 0x1p-23f;
}

// The place of an index that may count from the end, or -1 if it has none.
template <class X> __device__ int wrap_index(X index, X size) {
    return index < -size || index >= size ? -1 : int(index < 0 ? index + size : index);
}

template <class X> __device__ X floor(X x) { return ::floor(x); }
template <class X> __device__ X ceil(X x) { return ::ceil(x); }
template <class X> __device__ X round(X x) { return rint(x); }
template <class X> __device__ X sqrt(X x) { return ::sqrt(x); }
template <class X> __device__ X sigmoid(X x) { return 1 / (1 + exp(-x)); }
template <class X> __device__ X softplus(X x) { return max(x, X(0)) + log1p(exp(-fabs(x))); }

}  // namespace op
