// The operators of reductions and scans.
//
// A fold has a `Value`, an `identity` and an associative `combine`. `lift` makes a value of an element and its index,
// and `conclude` makes the result of the total and the number of elements.
#pragma once
#include "functions.cuh"

// What a minimum or a maximum does with a NaN.
enum class Nans { skip, propagate };

// A fold whose values are the elements themselves.
template <class X> struct PlainFold {
    typedef X Value;
    static constexpr bool commutes = true;
    static __device__ X lift(X x, unsigned) { return x; }
    static __device__ X conclude(X total, unsigned) { return total; }
};

template <class X> struct Sum : PlainFold<X> {
    static __device__ X identity() { return 0; }
    static __device__ X combine(X a, X b) { return op::add(a, b); }
};

template <class X> struct Mean : Sum<X> {
    static __device__ X conclude(X total, unsigned count) { return op::divide(total, X(count)); }
};

template <class X> struct Product : PlainFold<X> {
    static __device__ X identity() { return 1; }
    static __device__ X combine(X a, X b) { return op::multiply(a, b); }
};

template <class X, Nans NANS = Nans::skip> struct Min : PlainFold<X> {
    static __device__ X identity() {
        if constexpr (op::is_float<X>) return std::numeric_limits<X>::infinity();
        else return std::numeric_limits<X>::max();
    }

    static __device__ X combine(X a, X b) {
        if constexpr (NANS == Nans::skip) return min(a, b);
        else return op::min(a, b);
    }
};

template <class X, Nans NANS = Nans::skip> struct Max : PlainFold<X> {
    static __device__ X identity() {
        if constexpr (op::is_float<X>) return -std::numeric_limits<X>::infinity();
        else return std::numeric_limits<X>::min();
    }

    static __device__ X combine(X a, X b) {
        if constexpr (NANS == Nans::skip) return max(a, b);
        else return op::max(a, b);
    }
};

template <class X> struct LogSumExp : PlainFold<X> {
    static __device__ X identity() { return Max<X>::identity(); }

    static __device__ X combine(X a, X b) {
        const X peak = op::max(a, b);
        // Equal infinities have no difference.
        return peak + log1p(exp(a == b ? X(0) : -fabs(a - b)));
    }
};

// The index of the minimum or the maximum, or `NONE`. Of equal elements it takes the first, or else the last.
template <class X, bool IS_MAX, Nans NANS = Nans::skip, bool TAKES_LAST = false> struct ArgExtreme {
    struct Value {
        Widened<X> element;
        unsigned index;
    };

    static __device__ Value identity() { return {IS_MAX ? Max<X>::identity() : Min<X>::identity(), NONE}; }

    static __device__ Value lift(X x, unsigned index) {
        return NANS == Nans::skip && op::is_nan(x) ? identity() : Value{x, index};
    }

    static __device__ bool beats(Widened<X> a, Widened<X> b) {
        const bool is_only_nan = NANS == Nans::propagate && op::is_nan(a) & !op::is_nan(b);
        return is_only_nan | (IS_MAX ? b < a : a < b);
    }

    static __device__ Value combine(Value a, Value b) {
        // `NONE` loses every tie: it is the greatest unsigned, and as an int it is -1.
        const bool wins_tie = TAKES_LAST ? int(b.index) > int(a.index) : b.index < a.index;
        return beats(b.element, a.element) || (!beats(a.element, b.element) && wins_tie) ? b : a;
    }

    static __device__ Long conclude(Value best, unsigned) { return int(best.index); }
};
