// cuBLAS and cuRAND.
#include <cublas_v2.h>
#include <curand.h>

#include "expect.h"

void blas() {
    cublasHandle_t handle;
    OK(cublasCreate(&handle));
    const float one = 1, two = 2, zero = 0;
    // A is [1 3 5; 2 4 6], in columns that are three apart.
    OnDevice<float> a({1, 2, 99, 3, 4, 99, 5, 6}), c({1, 1, 1, 1}), x({1, 0, -2}), y({10, 20});
    OK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 3, &one, a.items, 3, a.items, 3, &two, c.items, 2));
    EXPECT(c.is({37, 46, 46, 58}));
    OK(cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, &two, a.items, 3, &one, c.items, 2, c.items, 2));
    EXPECT(c.is({39, 52, 50, 66}));
    OK(cublasSgemv(handle, CUBLAS_OP_N, 2, 3, &one, a.items, 3, x.items, 1, &one, y.items, 1));
    EXPECT(y.is({1, 10}));
    OK(cublasSgemv(handle, CUBLAS_OP_T, 2, 3, &one, a.items, 3, y.items, -1, &zero, x.items, 1));
    EXPECT(x.is({12, 34, 56}));
    OK(cublasSger(handle, 2, 2, &one, y.items, 1, x.items, 2, c.items, 2));
    EXPECT(c.is({51, 172, 106, 626}));
    OK(cublasSaxpy(handle, 2, &two, y.items, 1, x.items, 2));
    EXPECT(x.is({14, 34, 76}));

    float result;
    int place;
    OK(cublasSdot(handle, 2, y.items, 1, a.items, 3, &result));
    EXPECT(result == 31);
    OK(cublasIsamax(handle, 3, x.items, 1, &place));
    EXPECT(place == 3);
    EXPECT(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a.items, 1, a.items, 3, &two, c.items, 2) == CUBLAS_STATUS_INVALID_VALUE);
    OK(cublasDestroy(handle));
}

// The first numbers of NVIDIA's default generator for this seed, as its manual's example prints them.
void random_numbers() {
    curandGenerator_t generator;
    OnDevice<float> numbers({0, 0, 0, 0});
    float first[4];
    OK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
    OK(curandSetPseudoRandomGeneratorSeed(generator, 1234));
    OK(curandGenerateUniform(generator, numbers.items, 4));
    OK(cudaMemcpy(first, numbers.items, sizeof first, cudaMemcpyDeviceToHost));
    const float wanted[] = {0.1455f, 0.8202f, 0.5504f, 0.2948f};
    for (int i = 0; i < 4; i++) EXPECT(fabsf(first[i] - wanted[i]) < 1e-4f);
    OK(curandDestroyGenerator(generator));
}

int main(int count, char**) {
    blas();
    // Seeding thousands of sequences is too much for an interpreter.
    if (count == 1) random_numbers();
    return passed();
}
