// The rest of cuBLAS. The numbers are small integers, so every type gives the exact result in any order.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <math.h>

#include "expect.h"

cublasHandle_t handle;

template <class T> std::vector<T> numbers(size_t count, int seed) {
    std::vector<T> items;
    for (size_t i = 0; i < count; i++) items.push_back(T(float(int((i * i + seed) % 101 % 5) - 2)));
    return items;
}

// Checks a batch of `C = 2 A B + beta C` with padded columns, as `multiply` makes it.
template <class In, class Out, class Factor, class Multiply> void products(Multiply multiply) {
    const int m = 20, n = 9, k = 24, leading = 28, stride = leading * 24, count = 2;
    const auto a = numbers<In>(count * stride, 1), b = numbers<In>(count * stride, 2);
    const auto c = numbers<Out>(count * stride, 3);
    for (int variant = 0; variant < 8; variant++) {
        const bool turns_a = variant & 1, turns_b = variant & 2;
        const float beta = variant & 4 ? -1 : 0;
        auto wanted = c;
        for (int first = 0; first < count * stride; first += stride) {
            for (int place = 0; place < m * n; place++) {
                const int row = place % m, column = place / m;
                float sum = 0;
                for (int i = 0; i < k; i++) {
                    const float left = a[first + (turns_a ? row * leading + i : i * leading + row)];
                    const float right = b[first + (turns_b ? i * leading + column : column * leading + i)];
                    sum += left * right;
                }
                Out& result = wanted[first + column * leading + row];
                result = Out(2 * sum + beta * float(result));
            }
        }
        OnDevice<In> left(a), right(b);
        OnDevice<Out> result(c);
        const Factor factors[] = {Factor(2.0f), Factor(beta)};
        OK(multiply(
            handle, turns_a ? CUBLAS_OP_T : CUBLAS_OP_N, turns_b ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, k, factors, left.items, leading, stride,
            right.items, leading, stride, factors + 1, result.items, leading, stride, count));
        EXPECT(result.is(wanted));
    }
}

auto mixed(cudaDataType in, cudaDataType out, cublasComputeType_t computed) {
    return [=](auto handle, auto of_a, auto of_b, int m, int n, int k, auto alpha, auto a, int leading, int stride, auto b, int, int, auto beta,
               auto c, int, int, int count) {
        return cublasGemmStridedBatchedEx(
            handle, of_a, of_b, m, n, k, alpha, a, in, leading, stride, b, in, leading, stride, beta, c, out, leading, stride, count, computed,
            CUBLAS_GEMM_DEFAULT);
    };
}

void listed_products() {
    OnDevice<float> a({1, 2, 3, 4}), c({NAN, NAN});
    OnDevice<float*> lefts({a.items, a.items + 2}), results({c.items + 1, c.items});
    const float one = 1, zero = 0;
    OK(cublasSgemmBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, 1, 1, 2, &one, lefts.items, 2, lefts.items, 2, &zero, results.items, 1, 2));
    EXPECT(c.is({25, 5}));
}

void vectors() {
    OnDevice<float> x({3, 9, -4, 9, 3}), y({1, 2, 3});
    const float half = 0.5f;
    float result;
    int place;
    OK(cublasSnrm2(handle, 2, x.items, 2, &result));
    EXPECT(result == 5);
    OK(cublasSasum(handle, 3, x.items, 2, &result));
    EXPECT(result == 10);
    OK(cublasIsamin(handle, 5, x.items, 1, &place));
    EXPECT(place == 1);
    OK(cublasIsamax(handle, 5, x.items, 1, &place));
    EXPECT(place == 2);
    OK(cublasIsamax(handle, 0, x.items, 1, &place));
    EXPECT(place == 0);
    OK(cublasSswap(handle, 3, x.items, 2, y.items, -1));
    EXPECT(x.is({3, 9, 2, 9, 1}) && y.is({3, -4, 3}));
    OK(cublasSscal(handle, 2, &half, x.items, 2));
    OK(cublasScopy(handle, 2, x.items, 2, y.items, 1));
    EXPECT(y.is({1.5f, 1, 3}));

    OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    OK(cublasSdot(handle, 2, y.items, 1, y.items, 1, x.items));
    OK(cublasSscal(handle, 3, x.items, y.items, 1));
    EXPECT(y.is({4.875f, 3.25f, 9.75f}));
    OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
}

// A norm is right even where the squares are too large or too small for the type.
template <class T, class Norm> void extreme_norm(Norm norm, int exponent) {
    const T unit = ldexp(1.0, exponent);
    OnDevice<T> x({3 * unit, -4 * unit});
    T result;
    OK(norm(handle, 2, x.items, 1, &result));
    EXPECT(fabs(result / unit - 5) < 1e-5);
}

int main() {
    OK(cublasCreate(&handle));
    products<float, float, float>(cublasSgemmStridedBatched);
    products<double, double, double>(cublasDgemmStridedBatched);
    products<__half, __half, __half>(cublasHgemmStridedBatched);
    products<__half, float, float>(mixed(CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F));
    products<__nv_bfloat16, __nv_bfloat16, float>(mixed(CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F));
    products<signed char, int, int>(mixed(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I));
    listed_products();
    vectors();
    for (int sign : {1, -1}) {
        extreme_norm<float>(cublasSnrm2, sign * 100);
        extreme_norm<double>(cublasDnrm2, sign * 800);
    }
    OK(cublasDestroy(handle));
    return passed();
}
