// The driver API's error codes. Each has the number of its like in the runtime API.
#pragma once

#define __GPU_CC_RESULTS(X) \
    X(CUDA_SUCCESS, 0) \
    X(CUDA_ERROR_INVALID_VALUE, 1) \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CUDA_ERROR_NOT_INITIALIZED, 3) \
    X(CUDA_ERROR_DEINITIALIZED, 4) \
    X(CUDA_ERROR_NO_DEVICE, 100) \
    X(CUDA_ERROR_INVALID_DEVICE, 101) \
    X(CUDA_ERROR_INVALID_IMAGE, 200) \
    X(CUDA_ERROR_INVALID_CONTEXT, 201) \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209) \
    X(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, 217) \
    X(CUDA_ERROR_INVALID_PTX, 218) \
    X(CUDA_ERROR_INVALID_SOURCE, 300) \
    X(CUDA_ERROR_FILE_NOT_FOUND, 301) \
    X(CUDA_ERROR_INVALID_HANDLE, 400) \
    X(CUDA_ERROR_ILLEGAL_STATE, 401) \
    X(CUDA_ERROR_NOT_FOUND, 500) \
    X(CUDA_ERROR_NOT_READY, 600) \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
    X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701) \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
    X(CUDA_ERROR_ASSERT, 710) \
    X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712) \
    X(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, 713) \
    X(CUDA_ERROR_LAUNCH_FAILED, 719) \
    X(CUDA_ERROR_NOT_PERMITTED, 800) \
    X(CUDA_ERROR_NOT_SUPPORTED, 801) \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900) \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906) \
    X(CUDA_ERROR_UNKNOWN, 999)

#define __GPU_CC_RESULT(name, number) name = number,
typedef enum cudaError_enum { __GPU_CC_RESULTS(__GPU_CC_RESULT) } CUresult;

#ifdef __cplusplus
inline CUresult cuGetErrorName(CUresult result, const char** name) {
#define __GPU_CC_RESULT_NAME(own, number) \
    if (result == number) return *name = #own, CUDA_SUCCESS;
    __GPU_CC_RESULTS(__GPU_CC_RESULT_NAME)
    *name = 0;
    return CUDA_ERROR_INVALID_VALUE;
}
inline CUresult cuGetErrorString(CUresult result, const char** text) {
    if (const CUresult failure = cuGetErrorName(result, text)) return failure;
    if (cudaGetErrorString(cudaError_t(result)) != cudaGetErrorString(cudaErrorApiFailureBase))
        *text = cudaGetErrorString(cudaError_t(result));
    return CUDA_SUCCESS;
}

namespace __gpu_cc {
// A call of the driver's does not leave a last error.
inline CUresult result(cudaError_t error) {
    if (error == cudaSuccess || error == cudaErrorNotReady) return CUresult(error);
    cudaGetLastError();
    // The runtime tells apart many kinds of wrong argument, and numbers them up to here.
    const bool is_argument = error > cudaErrorCudartUnloading && error < cudaErrorNoDevice;
    if (error == cudaErrorInvalidDeviceFunction) return CUDA_ERROR_INVALID_HANDLE;
    return is_argument ? CUDA_ERROR_INVALID_VALUE : CUresult(error);
}
}  // namespace __gpu_cc

// Defines a function of the driver's as a call of the runtime's.
#define __GPU_CC_DRIVER(declaration, ...) \
    inline CUresult declaration { return __gpu_cc::result(__VA_ARGS__); }
#endif
