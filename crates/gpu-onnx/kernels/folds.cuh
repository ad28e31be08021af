// Reductions. A block is `LANES` results side by side, each shared among `SLICES` threads.
#pragma once
#include "job.cuh"

// A fold lifts each element and its index to a `Value`, combines those, and concludes from the total and the count.
template <class X> struct Plain {
    typedef X Value;
    static __device__ X lift(X x, unsigned) { return x; }
    static __device__ X conclude(X total, unsigned) { return total; }
};

template <class X> struct Sum : Plain<X> {
    static __device__ X identity() { return 0; }
    static __device__ X combine(X a, X b) { return op::add(a, b); }
};

template <class X> struct Mean : Sum<X> {
    static __device__ X conclude(X total, unsigned count) { return op::divide(total, X(count)); }
};

template <class X> struct Product : Plain<X> {
    static __device__ X identity() { return 1; }
    static __device__ X combine(X a, X b) { return op::multiply(a, b); }
};

template <class X> struct Least : Plain<X> {
    static __device__ X identity() { return op::is_float<X> ? std::numeric_limits<X>::infinity() : std::numeric_limits<X>::max(); }
    static __device__ X combine(X a, X b) { return op::least(a, b); }
};

template <class X> struct Most : Plain<X> {
    static __device__ X identity() { return op::is_float<X> ? X(-std::numeric_limits<X>::infinity()) : std::numeric_limits<X>::min(); }
    static __device__ X combine(X a, X b) { return op::most(a, b); }
};

// The index of the extreme, which is a NaN if there is one.
template <class X, bool IS_MOST, bool IS_LAST> struct Position {
    struct Value { Stored<X> x; int index; };
    static __device__ Value identity() { return {0, -1}; }
    static __device__ Value lift(X x, unsigned index) { return {x, int(index)}; }
    static __device__ Long conclude(Value best, unsigned) { return best.index; }
    static __device__ bool beats(Stored<X> a, Stored<X> b) { return (op::is_nan(a) & !op::is_nan(b)) | (IS_MOST ? op::less(b, a) : op::less(a, b)); }

    static __device__ Value combine(Value a, Value b) {
        const bool wins_tie = IS_LAST ? b.index > a.index : b.index < a.index;
        return a.index < 0 || (b.index >= 0 && (beats(b.x, a.x) || (!beats(a.x, b.x) && wins_tie))) ? b : a;
    }
};

// Calls `visit` with the offsets of this thread's slice of a space, and their indices along a run.
template <class Visit> __device__ void for_own_slice(const Space& space, Offsets start, Visit visit) {
#pragma unroll 1
    for (unsigned run = 0; run < space.runs; ++run) {
        const Offsets corner = locate<1>(space, run, start);
#pragma unroll 4
        for (unsigned first = 0; first < space.sizes[0]; first += SLICES) {
            const unsigned index = first + (SLICES > 1 ? threadIdx.x / LANES : 0);
            if (index < space.sizes[0]) visit(moved(corner, space.strides[0], index), index);
        }
    }
}

// Every thread of the block calls it, and gets the total of its lane. The order is fixed, and so are the bits.
template <class Fold> __device__ typename Fold::Value lane_total(typename Fold::Value own) {
    if constexpr (SLICES > 1) {
        __shared__ typename Fold::Value partial[SLICES * LANES];
        partial[threadIdx.x] = own;
        __syncthreads();
#pragma unroll
        for (unsigned half = SLICES / 2 * LANES; half >= LANES; half /= 2) {
            if (threadIdx.x < half) partial[threadIdx.x] = Fold::combine(partial[threadIdx.x], partial[threadIdx.x + half]);
            __syncthreads();
        }
        own = partial[threadIdx.x % LANES];
        __syncthreads();
    }
    return own;
}
