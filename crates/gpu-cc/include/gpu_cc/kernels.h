// What a program may ask about a kernel, which is known by the address of its stub or by its handle.
#pragma once

enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
    cudaFuncAttributePreferredSharedMemoryCarveout = 9
};
enum cudaSharedCarveout {
    cudaSharedmemCarveoutDefault = -1,
    cudaSharedmemCarveoutMaxL1 = 0,
    cudaSharedmemCarveoutMaxShared = 100
};

struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes;
    int preferredShmemCarveout;
};

extern "C" {
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    int* blocks, const void* kernel, int threads, size_t shared_bytes);
cudaError_t __gpu_cc_kernel_limits(const void* kernel, int* max_threads, size_t* shared_bytes);
}

namespace __gpu_cc {
inline cudaError_t own_attribute(int* value, cudaDeviceAttr attribute) {
    int device;
    __GPU_CC_TRY(cudaGetDevice(&device));
    return cudaDeviceGetAttribute(value, attribute, device);
}
}  // namespace __gpu_cc

template <class Kernel> inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* kernel) {
    __GPU_CC_TRY(__gpu_cc::give(attributes, cudaFuncAttributes()));
    __GPU_CC_TRY(
        __gpu_cc_kernel_limits((const void*)kernel, &attributes->maxThreadsPerBlock, &attributes->sharedSizeBytes));
    int major, minor, shared_bytes;
    __GPU_CC_TRY(__gpu_cc::own_attribute(&major, cudaDevAttrComputeCapabilityMajor));
    __GPU_CC_TRY(__gpu_cc::own_attribute(&minor, cudaDevAttrComputeCapabilityMinor));
    __GPU_CC_TRY(__gpu_cc::own_attribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin));
    attributes->ptxVersion = attributes->binaryVersion = 10 * major + minor;
    attributes->maxDynamicSharedSizeBytes = shared_bytes - int(attributes->sharedSizeBytes);
    attributes->preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return cudaSuccess;
}
// A launch gets as much shared memory as it asks for, if the device has it.
template <class Kernel>
inline cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    cudaFuncAttributes attributes;
    __GPU_CC_TRY(cudaFuncGetAttributes(&attributes, kernel));
    return value <= attributes.maxDynamicSharedSizeBytes ? cudaSuccess : __gpu_cc::fail(cudaErrorInvalidValue);
}
template <class Kernel> inline cudaError_t cudaFuncSetCacheConfig(Kernel*, cudaFuncCache) { return cudaSuccess; }
template <class Kernel> inline cudaError_t cudaFuncSetSharedMemConfig(Kernel*, cudaSharedMemConfig) {
    return cudaSuccess;
}

template <class Kernel>
inline cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    int* blocks, Kernel* kernel, int threads, size_t shared_bytes) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads, shared_bytes);
}

// The largest of the blocks that keep the most threads busy.
template <class Kernel, class SharedBytes>
inline cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(
    int* grid, int* block, Kernel* kernel, SharedBytes shared_bytes, int limit = 0) {
    cudaFuncAttributes attributes;
    int units, best_blocks = 0, best_threads = 0;
    __GPU_CC_TRY(cudaFuncGetAttributes(&attributes, kernel));
    __GPU_CC_TRY(__gpu_cc::own_attribute(&units, cudaDevAttrMultiProcessorCount));
    const int most = limit > 0 && limit < attributes.maxThreadsPerBlock ? limit : attributes.maxThreadsPerBlock;
    for (int threads = most; threads > 0; threads = (threads - 1) / 32 * 32) {
        int blocks;
        __GPU_CC_TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes(threads)));
        if (blocks * threads <= best_blocks * best_threads) continue;
        best_blocks = blocks;
        best_threads = threads;
    }
    __GPU_CC_TRY(__gpu_cc::give(grid, best_blocks * units));
    return __gpu_cc::give(block, best_threads);
}
template <class Kernel>
inline cudaError_t cudaOccupancyMaxPotentialBlockSize(
    int* grid, int* block, Kernel* kernel, size_t shared_bytes = 0, int limit = 0) {
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(
        grid, block, kernel, [=](int) { return shared_bytes; }, limit);
}
