// cuBLAS's types, and the three operations of the runtime library that all its calls come down to.
#pragma once
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef enum {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_INTERNAL_ERROR = 14,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUBLAS_STATUS_LICENSE_ERROR = 16,
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum {
    CUBLAS_DEFAULT_MATH,
    CUBLAS_TENSOR_OP_MATH,
    CUBLAS_PEDANTIC_MATH,
    CUBLAS_TF32_TENSOR_OP_MATH
} cublasMath_t;
typedef enum { CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 } cublasGemmAlgo_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64,
    CUBLAS_COMPUTE_16F_PEDANTIC = 65,
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_32F_PEDANTIC = 69,
    CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_64F_PEDANTIC = 71,
    CUBLAS_COMPUTE_32I = 72,
    CUBLAS_COMPUTE_32I_PEDANTIC = 73,
    CUBLAS_COMPUTE_32F_FAST_16F = 74,
    CUBLAS_COMPUTE_32F_FAST_16BF = 75,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
} cublasComputeType_t;
typedef cudaDataType cublasDataType_t;

typedef struct cublasContext {
    cudaStream_t __stream;
    cublasPointerMode_t __pointer_mode;
    cublasMath_t __math;
    // Where a result waits on its way to the host.
    void* __result;
}* cublasHandle_t;

namespace __gpu_cc {

// The strides count elements: to the next column, the next row and the next matrix.
struct matrices {
    const void* address;
    long long column, row, matrix, first;
    cudaDataType type;
};
enum reduction { dot, norm, sum_of_magnitudes, place_of_greatest, place_of_least };

extern "C" {
// c = alpha * a * b + beta * c. The operands are c, a and b, and the sizes m, n, k and the number of matrices.
cudaError_t __gpu_cc_product(const matrices* operands, const size_t* sizes, double alpha, double beta, cudaStream_t);
// to = alpha * from + beta * to.
cudaError_t __gpu_cc_combine(
    matrices to, matrices from, size_t columns, size_t rows, double alpha, double beta, cudaStream_t);
cudaError_t __gpu_cc_reduce(reduction, const matrices* operands, size_t count, cudaStream_t);
}

inline cublasStatus_t blas_status(cudaError_t error) {
    switch (error) {
        case cudaSuccess:
            return CUBLAS_STATUS_SUCCESS;
        case cudaErrorInvalidValue:
            return CUBLAS_STATUS_INVALID_VALUE;
        case cudaErrorMemoryAllocation:
            return CUBLAS_STATUS_ALLOC_FAILED;
        case cudaErrorNotSupported:
            return CUBLAS_STATUS_NOT_SUPPORTED;
        default:
            return CUBLAS_STATUS_EXECUTION_FAILED;
    }
}

// BLAS keeps a matrix column by column, and the runtime library row by row, which makes this its transpose.
inline matrices transpose_of(
    cublasOperation_t operation, const void* address, cudaDataType type, int leading, long long stride = 0) {
    return operation == CUBLAS_OP_N ? matrices{address, 1, leading, stride, 0, type}
                                    : matrices{address, leading, 1, stride, 0, type};
}

// It serves as one row or as one column.
inline matrices vector(const void* address, cudaDataType type, int count, int step) {
    return {address, step, step, 0, step < 0 ? (1ll - count) * step : 0, type};
}

inline size_t bytes_of(cudaDataType type) {
    return type == CUDA_R_64F ? 8 : type == CUDA_R_16F || type == CUDA_R_16BF ? 2 : 4;
}

// The factors of a call, which are read from where the handle says. A null one is 1.
struct factors {
    double alpha = 1, beta = 1;
    cublasStatus_t status = CUBLAS_STATUS_NOT_INITIALIZED;

    factors(cublasHandle_t handle, cudaDataType type, const void* first, const void* second) {
        if (!handle) return;
        const cudaError_t error = read(handle, type, first, &alpha);
        status = blas_status(error ? error : read(handle, type, second, &beta));
    }

    static cudaError_t read(cublasHandle_t handle, cudaDataType type, const void* from, double* value) {
        if (!from) return cudaSuccess;
        union {
            double wide;
            float single;
            int integer;
            unsigned short half;
        } own;
        if (handle->__pointer_mode == CUBLAS_POINTER_MODE_HOST) memcpy(&own, from, bytes_of(type));
        else __GPU_CC_TRY(cudaMemcpy(&own, from, bytes_of(type), cudaMemcpyDeviceToHost));
        *value = type == CUDA_R_64F   ? own.wide
                 : type == CUDA_R_32I ? own.integer
                 : type == CUDA_R_16F ? double(__gpu_half_to_float(own.half))
                                      : double(own.single);
        return cudaSuccess;
    }
};

inline cublasStatus_t product(
    cublasHandle_t handle, factors scale, matrices c, matrices a, matrices b, int m, int n, int k, int count = 1) {
    if (scale.status) return scale.status;
    if (m < 0 || n < 0 || k < 0 || count < 0) return CUBLAS_STATUS_INVALID_VALUE;
    const matrices operands[] = {c, a, b};
    const size_t sizes[] = {size_t(m), size_t(n), size_t(k), size_t(count)};
    return blas_status(__gpu_cc_product(operands, sizes, scale.alpha, scale.beta, handle->__stream));
}

inline cublasStatus_t combine(
    cublasHandle_t handle, matrices to, matrices from, int columns, int rows, double alpha, double beta) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (columns <= 0 || rows <= 0) return CUBLAS_STATUS_SUCCESS;
    return blas_status(__gpu_cc_combine(to, from, columns, rows, alpha, beta, handle->__stream));
}

inline cublasStatus_t reduce(
    cublasHandle_t handle, reduction kind, int count, matrices x, matrices y, void* result, cudaDataType type) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    const bool is_for_host = handle->__pointer_mode == CUBLAS_POINTER_MODE_HOST;
    void* out = is_for_host ? handle->__result : result;
    const matrices operands[] = {vector(out, type, 1, 1), x, y};
    const bool is_empty = count <= 0 || (kind != dot && x.column <= 0);
    cudaError_t error = is_empty ? cudaMemsetAsync(out, 0, bytes_of(type), handle->__stream)
                                 : __gpu_cc_reduce(kind, operands, count, handle->__stream);
    if (!error && is_for_host)
        error = cudaMemcpyAsync(result, out, bytes_of(type), cudaMemcpyDeviceToHost, handle->__stream);
    return blas_status(error);
}

inline cudaDataType type_of(const float*) { return CUDA_R_32F; }
inline cudaDataType type_of(const double*) { return CUDA_R_64F; }
inline cudaDataType type_of(const __half*) { return CUDA_R_16F; }
// That of a call's factors.
inline cudaDataType type_of(cudaDataType computed) { return computed; }
inline cudaDataType type_of(cublasComputeType_t computed) {
    switch (computed & ~1) {
        case CUBLAS_COMPUTE_16F:
            return CUDA_R_16F;
        case CUBLAS_COMPUTE_64F:
            return CUDA_R_64F;
        case CUBLAS_COMPUTE_32I:
            return CUDA_R_32I;
        default:
            return CUDA_R_32F;
    }
}

}  // namespace __gpu_cc
