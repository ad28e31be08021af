// The epilogue of a product of dense matrices: `C = activation(alpha * sum + beta * C + bias)`.
#pragma once
#include "dense.cuh"
#include "product/product.cuh"

// `Activation` in gemm.rs gives the numbers.
enum Activation : unsigned { identity, relu, gelu, sigmoid, hyperbolic };

template <class X> __device__ X activate(X x, Activation activation) {
    if constexpr (std::is_floating_point<X>::value) {
        if (activation == gelu) return X(0.5) * x * (1 + erf(x * X(0.70710678118654752)));
        if (activation == sigmoid) return 1 / (1 + exp(-x));
        if (activation == hyperbolic) return tanh(x);
    }
    return activation == relu && x <= 0 ? 0 : x;
}

// With `IS_ALIGNED`, every row of C is whole quads.
template <bool IS_ALIGNED> struct GemmEpilogue {
    T* c;
    const T* bias;
    unsigned columns;
    T alpha, beta;
    Activation activation;

    __device__ T finish(T sum, T old, unsigned column) const {
        return activate<T>(alpha * sum + beta * old + (bias ? bias[Index(column)] : 0), activation);
    }

    // With a beta of 0, C is not read: it may hold NaNs.
    __device__ void store(unsigned row, unsigned column, T sum) const {
        T* to = c + Index(row) * columns + column;
        *to = finish(sum, beta != 0 ? *to : 0, column);
    }

    __device__ void store(unsigned row, unsigned column, Quad<T> sums) const {
        if constexpr (IS_ALIGNED) {
            Quad<T>* to = reinterpret_cast<Quad<T>*>(c + Index(row) * columns + column);
            Quad<T> results = {};
            if (beta != 0) results = *to;
#pragma unroll
            for (unsigned k = 0; k < 4; ++k) results.at[k] = finish(sums.at[k], results.at[k], column + k);
            *to = results;
        } else {
#pragma unroll
            for (unsigned k = 0; k < 4; ++k) {
                if (column + k < columns) store(row, column + k, sums.at[k]);
            }
        }
    }
};
