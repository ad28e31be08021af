// Choosing a device, and asking about it.
#pragma once
#include <gpu_cc/attributes.h>

#define cudaDeviceScheduleAuto 0x00
#define cudaDeviceScheduleSpin 0x01
#define cudaDeviceScheduleYield 0x02
#define cudaDeviceScheduleBlockingSync 0x04
#define cudaDeviceBlockingSync 0x04
#define cudaDeviceMapHost 0x08
#define cudaDeviceLmemResizeToMax 0x10
#define cudaCpuDeviceId (-1)
#define cudaInvalidDeviceId (-2)

enum cudaComputeMode {
    cudaComputeModeDefault,
    cudaComputeModeExclusive,
    cudaComputeModeProhibited,
    cudaComputeModeExclusiveProcess
};
enum cudaFuncCache {
    cudaFuncCachePreferNone,
    cudaFuncCachePreferShared,
    cudaFuncCachePreferL1,
    cudaFuncCachePreferEqual
};
enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault,
    cudaSharedMemBankSizeFourByte,
    cudaSharedMemBankSizeEightByte
};
enum cudaLimit {
    cudaLimitStackSize,
    cudaLimitPrintfFifoSize,
    cudaLimitMallocHeapSize,
    cudaLimitDevRuntimeSyncDepth,
    cudaLimitDevRuntimePendingLaunchCount,
    cudaLimitMaxL2FetchGranularity,
    cudaLimitPersistingL2CacheSize,
};
typedef enum cudaDataType_t {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_16F = 2,
    CUDA_R_8I = 3,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
    CUDA_R_8U = 8,
    CUDA_R_32I = 10,
    CUDA_R_32U = 12,
    CUDA_R_16BF = 14,
    CUDA_R_64I = 24,
    CUDA_R_64U = 26,
} cudaDataType;

extern "C" {
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaDeviceReset();
cudaError_t __gpu_cc_describe(int device, char (*name)[256], size_t* bytes);
cudaError_t __gpu_cc_set_limit(cudaLimit limit, size_t value);
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    __GPU_CC_TRY(__gpu_cc::give(properties, cudaDeviceProp()));
    __GPU_CC_TRY(__gpu_cc_describe(device, &properties->name, &properties->totalGlobalMem));
    int value;
#define __GPU_CC_READ(name, driver_name, number, property) \
    __GPU_CC_TRY(cudaDeviceGetAttribute(&value, cudaDevAttr##name, device)); \
    properties->property = value;
    __GPU_CC_ATTRIBUTES(__GPU_CC_READ)
    return cudaSuccess;
}

inline cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) { return __gpu_cc::give(device, 0); }
inline cudaError_t cudaRuntimeGetVersion(int* version) { return __gpu_cc::give(version, __GPU_CC_VERSION); }
inline cudaError_t cudaDriverGetVersion(int* version) { return __gpu_cc::give(version, __GPU_CC_VERSION); }
inline cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) { return __gpu_cc_set_limit(limit, value); }
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

// These change only speed.
inline cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaThreadSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }

// Copies go between any two devices, but a kernel cannot use another's memory.
inline cudaError_t cudaDeviceCanAccessPeer(int* can_access, int, int) { return __gpu_cc::give(can_access, 0); }
inline cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) {
    return __gpu_cc::fail(cudaErrorPeerAccessUnsupported, "a kernel cannot use the memory of another device");
}
inline cudaError_t cudaDeviceDisablePeerAccess(int) { return __gpu_cc::fail(cudaErrorPeerAccessNotEnabled); }

// The trace covers the whole run, and has the profiled part as a range.
extern "C" int nvtxRangePushA(const char* name);
extern "C" int nvtxRangePop();
inline cudaError_t cudaProfilerStart() { return nvtxRangePushA("profiled"), cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return nvtxRangePop(), cudaSuccess; }
