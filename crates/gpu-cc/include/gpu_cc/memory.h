// Allocations, and the copies and fills of linear and pitched memory.
#pragma once

#define cudaHostAllocDefault 0x00
#define cudaHostAllocPortable 0x01
#define cudaHostAllocMapped 0x02
#define cudaHostAllocWriteCombined 0x04
#define cudaHostRegisterDefault 0x00
#define cudaHostRegisterPortable 0x01
#define cudaHostRegisterMapped 0x02
#define cudaHostRegisterReadOnly 0x08
#define cudaMemAttachGlobal 0x01
#define cudaMemAttachHost 0x02
#define cudaMemAttachSingle 0x04

enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1,
    cudaMemAdviseUnsetReadMostly,
    cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation,
    cudaMemAdviseSetAccessedBy,
    cudaMemAdviseUnsetAccessedBy,
};
enum cudaMemLocationType { cudaMemLocationTypeInvalid, cudaMemLocationTypeDevice, cudaMemLocationTypeHost };
enum cudaMemPoolAttr {
    cudaMemPoolReuseFollowEventDependencies = 1,
    cudaMemPoolReuseAllowOpportunistic,
    cudaMemPoolReuseAllowInternalDependencies,
    cudaMemPoolAttrReleaseThreshold,
};
typedef struct CUmemPoolHandle_st* cudaMemPool_t;

struct cudaMemLocation {
    cudaMemLocationType type;
    int id;
};
struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
};

namespace __gpu_cc {
// One side of a copy.
struct rows {
    const volatile void* address;
    size_t pitch, slice_pitch;
};
const size_t pitch_alignment = 512;
}  // namespace __gpu_cc

extern "C" {
cudaError_t cudaMalloc(void** address, size_t bytes);
cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream);
cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned flags = cudaMemAttachGlobal);
cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned flags);
cudaError_t cudaFree(void* address);
cudaError_t cudaFreeAsync(void* address, cudaStream_t stream);
cudaError_t cudaFreeHost(void* address);
cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void* address);
cudaError_t cudaHostGetDevicePointer(void** on_device, void* address, unsigned flags);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address);
cudaError_t cudaGetSymbolAddress(void** address, const void* symbol);
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol);
cudaError_t __gpu_cc_copy(
    __gpu_cc::rows to, __gpu_cc::rows from, cudaExtent extent, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t __gpu_cc_fill(
    __gpu_cc::rows to, unsigned value, unsigned value_bytes, cudaExtent extent, cudaStream_t stream);
}

inline cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) { return {width, height, depth}; }
inline cudaPos make_cudaPos(size_t x, size_t y, size_t z) { return {x, y, z}; }
inline cudaPitchedPtr make_cudaPitchedPtr(void* address, size_t pitch, size_t width, size_t height) {
    return {address, pitch, width, height};
}

template <class T> inline cudaError_t cudaMalloc(T** address, size_t bytes) {
    return cudaMalloc((void**)address, bytes);
}
template <class T> inline cudaError_t cudaMallocAsync(T** address, size_t bytes, cudaStream_t stream) {
    return cudaMallocAsync((void**)address, bytes, stream);
}
template <class T>
inline cudaError_t cudaMallocManaged(T** address, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
    return cudaMallocManaged((void**)address, bytes, flags);
}
template <class T> inline cudaError_t cudaHostAlloc(T** address, size_t bytes, unsigned flags) {
    return cudaHostAlloc((void**)address, bytes, flags);
}
template <class T> inline cudaError_t cudaMallocHost(T** address, size_t bytes, unsigned flags = 0) {
    return cudaHostAlloc((void**)address, bytes, flags);
}
template <class T> inline cudaError_t cudaHostGetDevicePointer(T** on_device, void* address, unsigned flags) {
    return cudaHostGetDevicePointer((void**)on_device, address, flags);
}
template <class T> inline cudaError_t cudaMallocPitch(T** address, size_t* pitch, size_t width, size_t height) {
    const size_t step = __gpu_cc::pitch_alignment;
    size_t bytes;
    __GPU_CC_TRY(__gpu_cc::give(pitch, (width + step - 1) / step * step));
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
        return __gpu_cc::fail(cudaErrorMemoryAllocation);
    return cudaMalloc(address, bytes);
}
inline cudaError_t cudaMalloc3D(cudaPitchedPtr* memory, cudaExtent extent) {
    __GPU_CC_TRY(__gpu_cc::give(memory, make_cudaPitchedPtr(0, 0, extent.width, extent.height)));
    return cudaMallocPitch(&memory->ptr, &memory->pitch, extent.width, extent.height * extent.depth);
}

inline cudaError_t cudaMemcpy2DAsync(
    void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind,
    cudaStream_t stream = 0) {
    return __gpu_cc_copy({to, to_pitch, 0}, {from, from_pitch, 0}, {width, height, 1}, kind, stream);
}
inline cudaError_t cudaMemcpyAsync(
    void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream = 0) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}
inline cudaError_t cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t bytes, cudaStream_t stream = 0) {
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}
inline cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int byte, cudaExtent extent, cudaStream_t stream = 0) {
    return __gpu_cc_fill({to.ptr, to.pitch, to.pitch * to.ysize}, byte, 1, extent, stream);
}
inline cudaError_t cudaMemset2DAsync(
    void* to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream = 0) {
    return __gpu_cc_fill({to, pitch, 0}, byte, 1, {width, height, 1}, stream);
}
inline cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream = 0) {
    return cudaMemset2DAsync(to, bytes, byte, bytes, 1, stream);
}

// A copy that involves the host's memory is over when its call returns, and all other work keeps its order.
inline cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpyAsync(to, from, bytes, kind);
}
inline cudaError_t cudaMemcpy2D(
    void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind) {
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind);
}
inline cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
    return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes);
}
inline cudaError_t cudaMemset(void* to, int byte, size_t bytes) { return cudaMemsetAsync(to, byte, bytes); }
inline cudaError_t cudaMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height) {
    return cudaMemset2DAsync(to, pitch, byte, width, height);
}
inline cudaError_t cudaMemset3D(cudaPitchedPtr to, int byte, cudaExtent extent) {
    return cudaMemset3DAsync(to, byte, extent);
}

// A symbol is given as the variable itself, or else as its address in a `const void*`.
namespace __gpu_cc {
template <class T> inline const void* shadow_of(const T& symbol) { return (const void*)__builtin_addressof(symbol); }
inline const void* shadow_of(const void* const& symbol) { return symbol; }

template <class T> inline cudaError_t in_symbol(char** address, const T& symbol, size_t offset) {
    __GPU_CC_TRY(cudaGetSymbolAddress((void**)address, shadow_of(symbol)));
    *address += offset;
    return cudaSuccess;
}
}  // namespace __gpu_cc

template <class T> inline cudaError_t cudaGetSymbolAddress(void** address, const T& symbol) {
    return cudaGetSymbolAddress(address, __gpu_cc::shadow_of(symbol));
}
template <class T> inline cudaError_t cudaGetSymbolSize(size_t* bytes, const T& symbol) {
    return cudaGetSymbolSize(bytes, __gpu_cc::shadow_of(symbol));
}
template <class T>
inline cudaError_t cudaMemcpyToSymbolAsync(
    const T& symbol, const void* from, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice,
    cudaStream_t stream = 0) {
    char* to;
    __GPU_CC_TRY(__gpu_cc::in_symbol(&to, symbol, offset));
    return cudaMemcpyAsync(to, from, bytes, kind, stream);
}
template <class T>
inline cudaError_t cudaMemcpyFromSymbolAsync(
    void* to, const T& symbol, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
    cudaStream_t stream = 0) {
    char* from;
    __GPU_CC_TRY(__gpu_cc::in_symbol(&from, symbol, offset));
    return cudaMemcpyAsync(to, from, bytes, kind, stream);
}
template <class T>
inline cudaError_t cudaMemcpyToSymbol(
    const T& symbol, const void* from, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind);
}
template <class T>
inline cudaError_t cudaMemcpyFromSymbol(
    void* to, const T& symbol, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind);
}

// These change only speed. Each device has one pool, which keeps what is freed.
inline cudaError_t cudaMemPrefetchAsync(const void*, size_t, int, cudaStream_t = 0) { return cudaSuccess; }
inline cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation, unsigned, cudaStream_t = 0) {
    return cudaSuccess;
}
inline cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, int) { return cudaSuccess; }
inline cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, cudaMemLocation) { return cudaSuccess; }
inline cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void*, size_t = 0, unsigned = cudaMemAttachSingle) {
    return cudaSuccess;
}
inline cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
    return __gpu_cc::give(pool, size_t(device) + 1);
}
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
inline cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }
