// cuRAND's generators that fill the device's memory.
#ifndef CURAND_H_
#define CURAND_H_
#include <cuda_runtime.h>

typedef enum curandStatus {
    CURAND_STATUS_SUCCESS = 0,
    CURAND_STATUS_VERSION_MISMATCH = 100,
    CURAND_STATUS_NOT_INITIALIZED,
    CURAND_STATUS_ALLOCATION_FAILED,
    CURAND_STATUS_TYPE_ERROR,
    CURAND_STATUS_OUT_OF_RANGE,
    CURAND_STATUS_LENGTH_NOT_MULTIPLE,
    CURAND_STATUS_DOUBLE_PRECISION_REQUIRED,
    CURAND_STATUS_LAUNCH_FAILURE = 201,
    CURAND_STATUS_PREEXISTING_FAILURE,
    CURAND_STATUS_INITIALIZATION_FAILED,
    CURAND_STATUS_ARCH_MISMATCH,
    CURAND_STATUS_INTERNAL_ERROR = 999,
} curandStatus_t;

typedef enum curandRngType {
    CURAND_RNG_PSEUDO_DEFAULT = 100,
    CURAND_RNG_PSEUDO_XORWOW = 101,
    CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161,
} curandRngType_t;

// As the runtime library reads it.
typedef struct curandGenerator_st {
    unsigned long long __seed, __offset;
    void* __states;
    int __is_philox;
}* curandGenerator_t;

namespace __gpu_cc {

enum distribution { bits, uniform, normal, log_normal };
extern "C" cudaError_t __gpu_cc_generate(
    curandGenerator_t, void* out, size_t count, cudaDataType, distribution, double mean, double deviation);

inline curandStatus_t generate(
    curandGenerator_t generator, void* out, size_t count, cudaDataType type, distribution kind, double mean = 0,
    double deviation = 0) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (kind >= normal && count % 2 != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    const bool has_failed = count > 0 && __gpu_cc_generate(generator, out, count, type, kind, mean, deviation);
    return has_failed ? CURAND_STATUS_LAUNCH_FAILURE : CURAND_STATUS_SUCCESS;
}

// The next draw seeds the states anew.
inline curandStatus_t restart(curandGenerator_t generator) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (generator->__states) cudaFree(generator->__states);
    generator->__states = 0;
    return CURAND_STATUS_SUCCESS;
}

}  // namespace __gpu_cc

inline curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t type) {
    *generator = new curandGenerator_st{0, 0, 0, type == CURAND_RNG_PSEUDO_PHILOX4_32_10};
    return CURAND_STATUS_SUCCESS;
}
inline curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
    const curandStatus_t status = __gpu_cc::restart(generator);
    delete generator;
    return status;
}
inline curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
    if (generator) generator->__seed = seed;
    return __gpu_cc::restart(generator);
}
inline curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
    if (generator) generator->__offset = offset;
    return __gpu_cc::restart(generator);
}
// All streams share one queue.
inline curandStatus_t curandSetStream(curandGenerator_t, cudaStream_t) { return CURAND_STATUS_SUCCESS; }

inline curandStatus_t curandGenerate(curandGenerator_t generator, unsigned* out, size_t count) {
    return __gpu_cc::generate(generator, out, count, CUDA_R_32U, __gpu_cc::bits);
}
#define __GPU_CC_GENERATORS(Real, type, suffix) \
    inline curandStatus_t curandGenerateUniform##suffix(curandGenerator_t generator, Real* out, size_t count) { \
        return __gpu_cc::generate(generator, out, count, type, __gpu_cc::uniform); \
    } \
    inline curandStatus_t curandGenerateNormal##suffix( \
        curandGenerator_t generator, Real* out, size_t count, Real mean, Real deviation) { \
        return __gpu_cc::generate(generator, out, count, type, __gpu_cc::normal, mean, deviation); \
    } \
    inline curandStatus_t curandGenerateLogNormal##suffix( \
        curandGenerator_t generator, Real* out, size_t count, Real mean, Real deviation) { \
        return __gpu_cc::generate(generator, out, count, type, __gpu_cc::log_normal, mean, deviation); \
    }
__GPU_CC_GENERATORS(float, CUDA_R_32F, )
__GPU_CC_GENERATORS(double, CUDA_R_64F, Double)
#endif
