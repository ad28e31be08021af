// The epilogue of a product of dense matrices: `C = activation(alpha * sum + beta * C + bias)`.
#pragma once
#include "dense.cuh"
#include "product/product.cuh"

// `T` is the type of C, and `U` that of A and B. The classes are the 16-bit floats.
typedef std::conditional<std::is_class<T>::value, float, T>::type Total;

// `Activation` in gemm/mod.rs gives the numbers.
enum Activation : unsigned { identity, relu, gelu, sigmoid, hyperbolic };

template <class X> __device__ X activate(X x, Activation activation) {
    if constexpr (std::is_floating_point<X>::value) {
        if (activation == gelu) return X(0.5) * x * (1 + erf(x * X(0.70710678118654752)));
        if (activation == sigmoid) return 1 / (1 + exp(-x));
        if (activation == hyperbolic) return tanh(x);
    }
    return activation == relu && x <= 0 ? 0 : x;
}

// With `IS_ALIGNED`, the bias and every row of C are whole quads.
template <bool IS_ALIGNED> struct GemmEpilogue {
    T* c;
    const T* bias;
    unsigned columns;
    Total alpha, beta;
    Activation activation;

    __device__ T finish(Total sum, T old, T shift) const {
        return T(activate<Total>(alpha * sum + beta * Total(old) + Total(shift), activation));
    }

    // With a beta of 0, C is not read: it may hold NaNs.
    __device__ void store(unsigned row, unsigned column, Total sum) const {
        T* to = c + Index(row) * columns + column;
        *to = finish(sum, beta != 0 ? *to : T(), bias ? bias[Index(column)] : T());
    }

    struct Fetched {
        unsigned row, column;
        RawQuad<T> old, shifts;
    };

    __device__ Fetched fetch(unsigned row, unsigned column) const {
        Fetched fetched = {row, column};
        if (IS_ALIGNED && beta != 0)
            fetched.old = *reinterpret_cast<const RawQuad<T>*>(c + Index(row) * columns + column);
        if (IS_ALIGNED && bias) fetched.shifts = *reinterpret_cast<const RawQuad<T>*>(bias + column);
        return fetched;
    }

    __device__ void store(const Fetched& at, Quad<Total> sums) const {
        if constexpr (IS_ALIGNED) {
            Quad<T> results;
#pragma unroll
            for (unsigned k = 0; k < 4; ++k) results.at[k] = finish(sums.at[k], at.old[k], at.shifts[k]);
            *reinterpret_cast<RawQuad<T>*>(c + Index(at.row) * columns + at.column) = raw(results);
        } else {
#pragma unroll
            for (unsigned k = 0; k < 4; ++k) {
                if (at.column + k < columns) store(at.row, at.column + k, sums.at[k]);
            }
        }
    }
};
