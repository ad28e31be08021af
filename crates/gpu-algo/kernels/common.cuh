// What every family shares. `settings.h` is generated: it has the tuning, the element types `T` and `U`,
// and the operator.
//
// A family is a kernel template over a job: a struct of static functions that are handed the kernel's
// trailing arguments. Any address that depends on data is checked where it is used, since another thread
// may write a buffer between two launches.
#pragma once
#include <limits>
#include <string.h>
#include <type_traits>

#include "settings.h"

typedef ELEMENT T;
typedef OTHER_ELEMENT U;
typedef unsigned long long Length;
// No WebGPU buffer has 2^32 bytes, and wider indices are slow there.
typedef std::conditional<NARROW_INDICES, unsigned, Length>::type Index;

constexpr unsigned ALL_LANES = 0xffffffffu;
constexpr unsigned NONE = 0xffffffffu;

template <class X> __device__ X lesser(X a, X b) { return b < a ? b : a; }
template <class X> __device__ X greater(X a, X b) { return a < b ? b : a; }

// Moves a value between lanes, a word at a time.
template <class Value, class Move> __device__ Value shuffled(Value value, Move move) {
    unsigned words[sizeof(Value) / 4];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (unsigned k = 0; k < sizeof(Value) / 4; ++k) words[k] = move(words[k]);
    memcpy(&value, words, sizeof value);
    return value;
}

template <class Value> __device__ Value from_lane(Value value, unsigned lane) {
    return shuffled(value, [=](unsigned word) { return __shfl_sync(ALL_LANES, word, lane); });
}

template <class Value> __device__ Value from_below(Value value, unsigned distance) {
    return shuffled(value, [=](unsigned word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}

// Every lane gets the same total, if the fold commutes.
template <class Fold> __device__ typename Fold::Value warp_total(typename Fold::Value value) {
#pragma unroll
    for (unsigned mask = 16; mask > 0; mask /= 2) {
        value = Fold::combine(value, shuffled(value, [=](unsigned word) { return __shfl_xor_sync(ALL_LANES, word, mask); }));
    }
    return value;
}

template <class Fold> __device__ typename Fold::Value warp_inclusive(typename Fold::Value value) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const typename Fold::Value earlier = from_below(value, distance);
        if (threadIdx.x % 32 >= distance) value = Fold::combine(earlier, value);
    }
    return value;
}

// A fold has a `Value`, an `identity` and an associative `combine`.
template <class X> struct Sum {
    typedef X Value;
    static constexpr bool commutes = true;
    static __device__ X identity() { return 0; }
    static __device__ X combine(X a, X b) { return a + b; }
};

template <class X> struct Least {
    typedef X Value;
    static constexpr bool commutes = true;
    static __device__ X identity() {
        if constexpr (std::is_floating_point<X>::value) return std::numeric_limits<X>::infinity();
        else return std::numeric_limits<X>::max();
    }
    // For floats this passes over a NaN.
    static __device__ X combine(X a, X b) { return min(a, b); }
};

template <class X> struct Most {
    typedef X Value;
    static constexpr bool commutes = true;
    static __device__ X identity() {
        if constexpr (std::is_floating_point<X>::value) return -std::numeric_limits<X>::infinity();
        else return std::numeric_limits<X>::min();
    }
    static __device__ X combine(X a, X b) { return max(a, b); }
};

typedef OPERATOR<T> Chosen;

// A job that folds an array as it is.
template <class Fold> struct Elements : Fold {
    static __device__ typename Fold::Value load(Index i, const typename Fold::Value* from) { return from[i]; }
};
