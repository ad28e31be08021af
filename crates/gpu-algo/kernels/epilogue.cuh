// What a matrix product does with each sum. `Activation` in gemm.rs gives the numbers.
#pragma once
#include "common.cuh"

enum Activation : unsigned { identity, relu, gelu, sigmoid, hyperbolic };

template <class X> __device__ X activate(X x, Activation activation) {
    if constexpr (std::is_floating_point<X>::value) {
        if (activation == gelu) return X(0.5) * x * (1 + erf(x * X(0.70710678118654752)));
        if (activation == sigmoid) return 1 / (1 + exp(-x));
        if (activation == hyperbolic) return tanh(x);
    }
    return activation == relu && x <= 0 ? 0 : x;
}
