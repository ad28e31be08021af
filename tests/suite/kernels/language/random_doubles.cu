// The expected numbers are those of NVIDIA's own curand_kernel.h, of CUDA 13.
#include <curand_kernel.h>
#include "check.h"

template <class State> __device__ bool gives(int one, double uniform, double normal) {
    State state;
    curand_init(0x123456789abc, 77777 * one, 13 + 1000014, &state);
    return curand_uniform_double(&state) == uniform && fabs(curand_normal_double(&state) - normal) < 1e-14;
}

TEST {
    CHECK(gives<curandState>(one, 0.93536501989551346, -2.0492062458749505));
    CHECK(gives<curandStatePhilox4_32_10_t>(one, 0.19954626099206507, -0.1127363121553842));
}
