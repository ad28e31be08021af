// cuBLAS for real numbers. Each routine is written once, and gets its names with S, D and H at the end of this file.
#ifndef CUBLAS_API_H_
#define CUBLAS_API_H_
#include <vector>

#include <gpu_cc/blas.h>

#define CUBLAS_VER_MAJOR 12
#define CUBLAS_VER_MINOR 8
#define CUBLAS_VERSION 120800

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    void* result;
    if (cudaMalloc(&result, sizeof(double))) return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = new cublasContext{0, CUBLAS_POINTER_MODE_HOST, CUBLAS_DEFAULT_MATH, result};
    return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    cudaFree(handle->__result);
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

#define __GPU_CC_SETTING(Name, Type, member) \
    inline cublasStatus_t cublasSet##Name(cublasHandle_t handle, Type value) { \
        return handle ? (handle->member = value, CUBLAS_STATUS_SUCCESS) : CUBLAS_STATUS_NOT_INITIALIZED; \
    } \
    inline cublasStatus_t cublasGet##Name(cublasHandle_t handle, Type* value) { \
        return handle ? (*value = handle->member, CUBLAS_STATUS_SUCCESS) : CUBLAS_STATUS_NOT_INITIALIZED; \
    }
__GPU_CC_SETTING(Stream, cudaStream_t, __stream)
__GPU_CC_SETTING(PointerMode, cublasPointerMode_t, __pointer_mode)
// A mode only allows less precision, so none has an effect.
__GPU_CC_SETTING(MathMode, cublasMath_t, __math)
inline cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) { return CUBLAS_STATUS_SUCCESS; }

inline const char* cublasGetStatusName(cublasStatus_t status) {
    switch (status) {
        case CUBLAS_STATUS_SUCCESS:
            return "CUBLAS_STATUS_SUCCESS";
        case CUBLAS_STATUS_NOT_INITIALIZED:
            return "CUBLAS_STATUS_NOT_INITIALIZED";
        case CUBLAS_STATUS_ALLOC_FAILED:
            return "CUBLAS_STATUS_ALLOC_FAILED";
        case CUBLAS_STATUS_INVALID_VALUE:
            return "CUBLAS_STATUS_INVALID_VALUE";
        case CUBLAS_STATUS_NOT_SUPPORTED:
            return "CUBLAS_STATUS_NOT_SUPPORTED";
        default:
            return "CUBLAS_STATUS_EXECUTION_FAILED";
    }
}
inline const char* cublasGetStatusString(cublasStatus_t status) { return cublasGetStatusName(status); }

inline cublasStatus_t cublasSetMatrix(
    int rows, int columns, int size, const void* from, int from_leading, void* to, int to_leading) {
    const size_t bytes = size;
    return __gpu_cc::blas_status(
        cudaMemcpy2D(to, to_leading * bytes, from, from_leading * bytes, rows * bytes, columns, cudaMemcpyDefault));
}
inline cublasStatus_t cublasSetVector(int count, int size, const void* from, int from_step, void* to, int to_step) {
    return cublasSetMatrix(1, count, size, from, from_step, to, to_step);
}
static constexpr auto& cublasGetMatrix = cublasSetMatrix;
static constexpr auto& cublasGetVector = cublasSetVector;

template <class Computed>
inline cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, const void* alpha,
    const void* a, cudaDataType a_type, int lda, long long a_stride, const void* b, cudaDataType b_type, int ldb,
    long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc, long long c_stride, int count,
    Computed computed, cublasGemmAlgo_t) {
    using namespace __gpu_cc;
    if (lda < (of_a == CUBLAS_OP_N ? m : k) || ldb < (of_b == CUBLAS_OP_N ? k : n) || ldc < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    // The transpose of a product is that of the transposes, in the other order.
    const matrices left = transpose_of(of_b, b, b_type, ldb, b_stride),
                   right = transpose_of(of_a, a, a_type, lda, a_stride);
    return product(
        handle, {handle, type_of(computed), alpha, beta}, transpose_of(CUBLAS_OP_N, c, c_type, ldc, c_stride), left,
        right, n, m, k, count);
}
template <class Computed>
inline cublasStatus_t cublasGemmEx(
    cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, const void* alpha,
    const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
    cudaDataType c_type, int ldc, Computed computed, cublasGemmAlgo_t algorithm) {
    return cublasGemmStridedBatchedEx(
        handle, of_a, of_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, computed,
        algorithm);
}
template <class Computed>
inline cublasStatus_t cublasGemmBatchedEx(
    cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, const void* alpha,
    const void* const* a, cudaDataType a_type, int lda, const void* const* b, cudaDataType b_type, int ldb,
    const void* beta, void* const* c, cudaDataType c_type, int ldc, int count, Computed computed,
    cublasGemmAlgo_t algorithm) {
    if (count < 0) return CUBLAS_STATUS_INVALID_VALUE;
    const void* const lists[] = {a, b, c};
    std::vector<void*> at[3];
    for (int operand = 0; operand < 3; operand++) {
        at[operand].resize(count);
        if (cudaMemcpy(at[operand].data(), lists[operand], count * sizeof(void*), cudaMemcpyDefault))
            return CUBLAS_STATUS_EXECUTION_FAILED;
    }
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    for (int i = 0; i < count && !status; i++) {
        status = cublasGemmEx(
            handle, of_a, of_b, m, n, k, alpha, at[0][i], a_type, lda, at[1][i], b_type, ldb, beta, at[2][i], c_type,
            ldc, computed, algorithm);
    }
    return status;
}
inline cublasStatus_t cublasSgemmEx(
    cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, const float* alpha,
    const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb, const float* beta,
    void* c, cudaDataType c_type, int ldc) {
    return cublasGemmEx(
        handle, of_a, of_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, CUDA_R_32F,
        CUBLAS_GEMM_DEFAULT);
}
inline cublasStatus_t cublasDotEx(
    cublasHandle_t handle, int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type,
    int incy, void* result, cudaDataType result_type, cudaDataType) {
    using namespace __gpu_cc;
    return __gpu_cc::reduce(
        handle, dot, n, __gpu_cc::vector(x, x_type, n, incx), __gpu_cc::vector(y, y_type, n, incy), result,
        result_type);
}

namespace __gpu_cc {

template <class T> struct blas {
    static cudaDataType type() { return type_of((const T*)0); }
    static matrices of(const T* x, int n, int step) { return vector(x, type(), n, step); }

    static cublasStatus_t gemmStridedBatched(
        cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, const T* alpha,
        const T* a, int lda, long long a_stride, const T* b, int ldb, long long b_stride, const T* beta, T* c, int ldc,
        long long c_stride, int count) {
        return cublasGemmStridedBatchedEx(
            handle, of_a, of_b, m, n, k, alpha, a, type(), lda, a_stride, b, type(), ldb, b_stride, beta, c, type(),
            ldc, c_stride, count, type(), CUBLAS_GEMM_DEFAULT);
    }
    static cublasStatus_t gemm(
        cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, const T* alpha,
        const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {
        return gemmStridedBatched(handle, of_a, of_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
    }
    static cublasStatus_t gemmBatched(
        cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, const T* alpha,
        const T* const* a, int lda, const T* const* b, int ldb, const T* beta, T* const* c, int ldc, int count) {
        return cublasGemmBatchedEx(
            handle, of_a, of_b, m, n, k, alpha, (const void* const*)a, type(), lda, (const void* const*)b, type(), ldb,
            beta, (void* const*)c, type(), ldc, count, type(), CUBLAS_GEMM_DEFAULT);
    }
    static cublasStatus_t geam(
        cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, const T* alpha, const T* a,
        int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {
        const factors scale(handle, type(), alpha, beta);
        if (scale.status) return scale.status;
        const matrices to = transpose_of(CUBLAS_OP_N, c, type(), ldc);
        matrices terms[] = {transpose_of(of_a, a, type(), lda), transpose_of(of_b, b, type(), ldb)};
        double weights[] = {scale.alpha, scale.beta};
        // A term that is also the result has to be read first, and one with no weight need not exist.
        const int first = scale.alpha == 0 || (c == b && scale.beta != 0);
        if (weights[first] == 0) return product(handle, scale, to, to, to, n, m, 0);
        const cublasStatus_t status = combine(handle, to, terms[first], m, n, weights[first], 0);
        return status || weights[!first] == 0 ? status : combine(handle, to, terms[!first], m, n, weights[!first], 1);
    }

    static cublasStatus_t gemv(
        cublasHandle_t handle, cublasOperation_t of_a, int m, int n, const T* alpha, const T* a, int lda, const T* x,
        int incx, const T* beta, T* y, int incy) {
        if (lda < m || incx == 0 || incy == 0) return CUBLAS_STATUS_INVALID_VALUE;
        if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
        const int outputs = of_a == CUBLAS_OP_N ? m : n, inputs = of_a == CUBLAS_OP_N ? n : m;
        return product(
            handle, {handle, type(), alpha, beta}, of(y, outputs, incy), of(x, inputs, incx),
            transpose_of(of_a, a, type(), lda), 1, outputs, inputs);
    }
    static cublasStatus_t ger(
        cublasHandle_t handle, int m, int n, const T* alpha, const T* x, int incx, const T* y, int incy, T* a,
        int lda) {
        if (lda < m || incx == 0 || incy == 0) return CUBLAS_STATUS_INVALID_VALUE;
        return product(
            handle, {handle, type(), alpha, 0}, transpose_of(CUBLAS_OP_N, a, type(), lda), of(y, n, incy),
            of(x, m, incx), n, m, 1);
    }

    static cublasStatus_t axpy(cublasHandle_t handle, int n, const T* alpha, const T* x, int incx, T* y, int incy) {
        const factors scale(handle, type(), alpha, 0);
        return scale.status ? scale.status : combine(handle, of(y, n, incy), of(x, n, incx), n, 1, scale.alpha, 1);
    }
    static cublasStatus_t scal(cublasHandle_t handle, int n, const T* alpha, T* x, int incx) {
        const factors scale(handle, type(), alpha, 0);
        return scale.status || incx <= 0 ? scale.status
                                         : combine(handle, of(x, n, incx), of(x, n, incx), n, 1, scale.alpha, 0);
    }
    static cublasStatus_t copy(cublasHandle_t handle, int n, const T* x, int incx, T* y, int incy) {
        return combine(handle, of(y, n, incy), of(x, n, incx), n, 1, 1, 0);
    }
    static cublasStatus_t swap(cublasHandle_t handle, int n, T* x, int incx, T* y, int incy) {
        T* spare;
        if (!handle || n <= 0) return handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
        if (cudaMallocAsync(&spare, n * sizeof(T), handle->__stream)) return CUBLAS_STATUS_ALLOC_FAILED;
        cublasStatus_t status = copy(handle, n, x, incx, spare, 1);
        if (!status) status = copy(handle, n, y, incy, x, incx);
        if (!status) status = copy(handle, n, spare, 1, y, incy);
        cudaFreeAsync(spare, handle->__stream);
        return status;
    }
    static cublasStatus_t dot(cublasHandle_t handle, int n, const T* x, int incx, const T* y, int incy, T* result) {
        return cublasDotEx(handle, n, x, type(), incx, y, type(), incy, result, type(), type());
    }
    template <reduction Kind, class Result = T>
    static cublasStatus_t reduced(cublasHandle_t handle, int n, const T* x, int incx, Result* result) {
        return reduce(
            handle, Kind, n, of(x, n, incx), of(x, n, incx), result, Kind >= place_of_greatest ? CUDA_R_32I : type());
    }
};

}  // namespace __gpu_cc

#define __GPU_CC_PRODUCTS(letter, T) \
    static constexpr auto& cublas##letter##gemm = __gpu_cc::blas<T>::gemm; \
    static constexpr auto& cublas##letter##gemmBatched = __gpu_cc::blas<T>::gemmBatched; \
    static constexpr auto& cublas##letter##gemmStridedBatched = __gpu_cc::blas<T>::gemmStridedBatched;
#define __GPU_CC_ROUTINES(letter, small, T) \
    __GPU_CC_PRODUCTS(letter, T) \
    static constexpr auto& cublas##letter##geam = __gpu_cc::blas<T>::geam; \
    static constexpr auto& cublas##letter##gemv = __gpu_cc::blas<T>::gemv; \
    static constexpr auto& cublas##letter##ger = __gpu_cc::blas<T>::ger; \
    static constexpr auto& cublas##letter##axpy = __gpu_cc::blas<T>::axpy; \
    static constexpr auto& cublas##letter##scal = __gpu_cc::blas<T>::scal; \
    static constexpr auto& cublas##letter##copy = __gpu_cc::blas<T>::copy; \
    static constexpr auto& cublas##letter##swap = __gpu_cc::blas<T>::swap; \
    static constexpr auto& cublas##letter##dot = __gpu_cc::blas<T>::dot; \
    static constexpr auto& cublas##letter##nrm2 = __gpu_cc::blas<T>::reduced<__gpu_cc::norm>; \
    static constexpr auto& cublas##letter##asum = __gpu_cc::blas<T>::reduced<__gpu_cc::sum_of_magnitudes>; \
    static constexpr auto& cublasI##small##amax = __gpu_cc::blas<T>::reduced<__gpu_cc::place_of_greatest, int>; \
    static constexpr auto& cublasI##small##amin = __gpu_cc::blas<T>::reduced<__gpu_cc::place_of_least, int>;
__GPU_CC_ROUTINES(S, s, float)
__GPU_CC_ROUTINES(D, d, double)
__GPU_CC_PRODUCTS(H, __half)
#endif
