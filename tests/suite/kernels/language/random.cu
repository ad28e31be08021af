// The expected numbers are those of NVIDIA's own curand_kernel.h, of CUDA 13.
#include <curand_kernel.h>
#include "check.h"

template <class State> __device__ bool gives(State state, uint3 whole, float3 real) {
    bool is_right = curand(&state) == whole.x;
    for (int i = 0; i < 5; i++) curand(&state);
    is_right &= curand(&state) == whole.y && curand_uniform(&state) == real.x;
    is_right &= fabsf(curand_normal(&state) - real.y) < 4e-6f && fabsf(curand_normal(&state) - real.z) < 4e-6f;
    skipahead(1000003, &state);
    return is_right && curand(&state) == whole.z;
}

TEST {
    curandState xorwow;
    curand_init(0x123456789abc, 77777 * one, 13, &xorwow);
    CHECK(sizeof xorwow == 48 && gives(xorwow, {3928346239u, 4225512533u, 947684213u}, {0.95007658f, -0.952629209f, 1.02831686f}));
    curandStatePhilox4_32_10_t philox;
    curand_init(0x123456789abc, 77777 * one, 13, &philox);
    CHECK(sizeof philox == 64 && gives(philox, {319382519u, 806232037u, 3643368255u}, {0.525955617f, 0.118382737f, 0.558156431f}));
    const uint4 four = curand4(&philox);
    CHECK(four.x == 319382519u && four.y == 1138610033u && four.z == 1111151203u && four.w == 4268259212u);

    curandDirectionVectors32_t directions;
    for (int i = 0; i < 32; i++) directions[i] = 0x9e3779b9u * (i + one);
    curandStateSobol32 sobol;
    curand_init(directions, 1000, &sobol);
    curand(&sobol);
    CHECK(sizeof sobol == 140 && sizeof(curandStateSobol64) == 536 && curand(&sobol) == 91444177u);
}
