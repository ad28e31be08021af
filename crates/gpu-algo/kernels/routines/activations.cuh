// The functions that a recurrent layer may have for its gates. Each takes two parameters, which most ignore.
#pragma once
#include "functions.cuh"

namespace activation {

#define ACTIVATION(Name, value) \
    struct Name { \
        static __device__ float apply(float x, float alpha, float beta) { return value; } \
    };
ACTIVATION(Relu, op::max(x, 0.0f))
ACTIVATION(Tanh, tanhf(x))
ACTIVATION(Sigmoid, op::sigmoid(x))
ACTIVATION(Affine, alpha* x + beta)
ACTIVATION(LeakyRelu, x < 0 ? alpha * x : x)
ACTIVATION(ThresholdedRelu, x > alpha ? x : 0)
ACTIVATION(ScaledTanh, alpha* tanhf(beta* x))
ACTIVATION(HardSigmoid, op::min(op::max(alpha* x + beta, 0.0f), 1.0f))
ACTIVATION(Elu, x < 0 ? alpha * expm1f(x) : x)
ACTIVATION(Softsign, x / (1 + fabsf(x)))
ACTIVATION(Softplus, op::softplus(x))
#undef ACTIVATION

}  // namespace activation
