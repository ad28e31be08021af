// The driver API's allocations, copies and fills.
#pragma once

#define CU_MEMHOSTALLOC_PORTABLE 0x01
#define CU_MEMHOSTALLOC_DEVICEMAP 0x02
#define CU_MEMHOSTALLOC_WRITECOMBINED 0x04

typedef unsigned long long CUdeviceptr;
typedef cudaArray_t CUarray;
enum CUmemAttach_flags { CU_MEM_ATTACH_GLOBAL = 1, CU_MEM_ATTACH_HOST = 2, CU_MEM_ATTACH_SINGLE = 4 };
enum CUmemorytype { CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_UNIFIED };

struct CUDA_MEMCPY2D {
    size_t srcXInBytes, srcY;
    CUmemorytype srcMemoryType;
    const void* srcHost;
    CUdeviceptr srcDevice;
    CUarray srcArray;
    size_t srcPitch, dstXInBytes, dstY;
    CUmemorytype dstMemoryType;
    void* dstHost;
    CUdeviceptr dstDevice;
    CUarray dstArray;
    size_t dstPitch, WidthInBytes, Height;
};

namespace __gpu_cc {

// Has the runtime put an address where the driver's type of one is.
template <class Allocate> inline cudaError_t allocate(CUdeviceptr* address, Allocate allocate) {
    void* start;
    __GPU_CC_TRY(allocate(&start));
    return give(address, start);
}

template <class T> inline cudaError_t fill(CUdeviceptr to, T value, size_t count, CUstream stream) {
    return __gpu_cc_fill({(void*)to, 0, 0}, value, sizeof value, {count * sizeof value, 1, 1}, stream);
}

inline rows side_of(
    CUmemorytype type, const void* host, CUdeviceptr device, CUarray array, size_t pitch, size_t x, size_t y) {
    if (type == CU_MEMORYTYPE_ARRAY) return {array ? byte_at(array, x, y) : 0, array ? pitched(array).pitch : 0, 0};
    const char* start = type == CU_MEMORYTYPE_HOST ? (const char*)host : (const char*)device;
    return {start + x + y * pitch, pitch, 0};
}

}  // namespace __gpu_cc

__GPU_CC_DRIVER(cuMemAlloc(CUdeviceptr* address, size_t bytes), __gpu_cc::allocate(address, [=](void** start) {
                    return cudaMalloc(start, bytes);
                }))
__GPU_CC_DRIVER(
    cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags),
    __gpu_cc::allocate(address, [=](void** start) { return cudaMallocManaged(start, bytes, flags); }))
__GPU_CC_DRIVER(
    cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned),
    __gpu_cc::allocate(address, [=](void** start) { return cudaMallocPitch(start, pitch, width, height); }))
__GPU_CC_DRIVER(
    cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned flags),
    __gpu_cc::allocate(address, [=](void** start) { return cudaHostGetDevicePointer(start, host, flags); }))
__GPU_CC_DRIVER(cuMemHostAlloc(void** address, size_t bytes, unsigned flags), cudaHostAlloc(address, bytes, flags))
__GPU_CC_DRIVER(cuMemAllocHost(void** address, size_t bytes), cudaHostAlloc(address, bytes, 0))
__GPU_CC_DRIVER(cuMemFree(CUdeviceptr address), cudaFree((void*)address))
__GPU_CC_DRIVER(cuMemFreeHost(void* address), cudaFreeHost(address))
__GPU_CC_DRIVER(cuMemGetInfo(size_t* free, size_t* total), cudaMemGetInfo(free, total))

#define __GPU_CC_DRIVER_COPY(name, To, From, kind) \
    __GPU_CC_DRIVER( \
        name##Async(To to, From from, size_t bytes, CUstream stream), \
        cudaMemcpyAsync((void*)to, (const void*)from, bytes, kind, stream)) \
    inline CUresult name(To to, From from, size_t bytes) { return name##Async(to, from, bytes, 0); }
__GPU_CC_DRIVER_COPY(cuMemcpy, CUdeviceptr, CUdeviceptr, cudaMemcpyDefault)
__GPU_CC_DRIVER_COPY(cuMemcpyHtoD, CUdeviceptr, const void*, cudaMemcpyHostToDevice)
__GPU_CC_DRIVER_COPY(cuMemcpyDtoH, void*, CUdeviceptr, cudaMemcpyDeviceToHost)
__GPU_CC_DRIVER_COPY(cuMemcpyDtoD, CUdeviceptr, CUdeviceptr, cudaMemcpyDeviceToDevice)

#define __GPU_CC_DRIVER_FILL(name, T) \
    __GPU_CC_DRIVER( \
        name##Async(CUdeviceptr to, T value, size_t count, CUstream stream), __gpu_cc::fill(to, value, count, stream)) \
    inline CUresult name(CUdeviceptr to, T value, size_t count) { return name##Async(to, value, count, 0); }
__GPU_CC_DRIVER_FILL(cuMemsetD8, unsigned char)
__GPU_CC_DRIVER_FILL(cuMemsetD16, unsigned short)
__GPU_CC_DRIVER_FILL(cuMemsetD32, unsigned)

inline CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
    if (!copy) return CUDA_ERROR_INVALID_VALUE;
    const __gpu_cc::rows to = __gpu_cc::side_of(
        copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray, copy->dstPitch, copy->dstXInBytes,
        copy->dstY);
    const __gpu_cc::rows from = __gpu_cc::side_of(
        copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray, copy->srcPitch, copy->srcXInBytes,
        copy->srcY);
    return __gpu_cc::result(__gpu_cc_copy(to, from, {copy->WidthInBytes, copy->Height, 1}, cudaMemcpyDefault, stream));
}
inline CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) { return cuMemcpy2DAsync(copy, 0); }
