// Moves matrices that lie in any way, for cuBLAS. A vector is a matrix of one row.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// The elements from one column to the next, from one row to the next, and from one matrix to the next.
struct Strides {
    long long column, row, matrix, first;
};

// `to = alpha * from + beta * to`, in the arithmetic of `Real`. With a beta of 0, `to` is not read.
template <class To, class From, class Real>
__global__ void combine(
    To* to, Strides of_to, const From* from, Strides of_from, unsigned columns, unsigned rows, unsigned count,
    Real alpha, Real beta) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= count) return;
    const unsigned column = index % columns, row = index / columns % rows, matrix = index / columns / rows;
    const auto offset = [&](Strides strides) {
        return strides.first + column * strides.column + row * strides.row + matrix * strides.matrix;
    };
    To& result = to[offset(of_to)];
    const Real term = alpha * Real(from[offset(of_from)]);
    result = To(beta == 0 ? term : term + beta * Real(result));
}

template <class T> __global__ void magnitudes(T* x, unsigned count) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) x[index] = fabs(x[index]);
}
