// Arrays, which hold the texels of textures. One is an allocation whose rows have no gaps.
#pragma once

#define cudaArrayDefault 0x00
#define cudaArrayLayered 0x01
#define cudaArraySurfaceLoadStore 0x02
#define cudaArrayCubemap 0x04
#define cudaArrayTextureGather 0x08

enum cudaChannelFormatKind {
    cudaChannelFormatKindSigned,
    cudaChannelFormatKindUnsigned,
    cudaChannelFormatKindFloat,
    cudaChannelFormatKindNone
};

struct cudaChannelFormatDesc {
    int x, y, z, w;
    cudaChannelFormatKind f;
};

struct cudaArray {
    char* __texels;
    cudaChannelFormatDesc __format;
    cudaExtent __extent;
    unsigned __flags;
};
typedef cudaArray* cudaArray_t;
typedef const cudaArray* cudaArray_const_t;

struct cudaMemcpy3DParms {
    cudaArray_t srcArray;
    cudaPos srcPos;
    cudaPitchedPtr srcPtr;
    cudaArray_t dstArray;
    cudaPos dstPos;
    cudaPitchedPtr dstPtr;
    cudaExtent extent;
    cudaMemcpyKind kind;
};

inline cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

namespace __gpu_cc {

// The type of a texel's channels.
template <class T> auto channel_of(const T* texel, int) -> decltype(texel->x);
template <class T> T channel_of(const T*, long);

inline size_t texel_bytes(const cudaChannelFormatDesc& format) {
    return (format.x + format.y + format.z + format.w) / 8;
}
inline size_t at_least_one(size_t size) { return size ? size : 1; }

inline cudaPitchedPtr pitched(cudaArray_const_t array) {
    const cudaExtent extent = array->__extent;
    return {array->__texels, extent.width * texel_bytes(array->__format), extent.width, at_least_one(extent.height)};
}

// In an array, `at.x` counts texels.
inline rows rows_at(cudaArray_const_t array, cudaPitchedPtr memory, cudaPos at) {
    if (array) {
        memory = pitched(array);
        at.x *= texel_bytes(array->__format);
    }
    return {
        (char*)memory.ptr + at.x + (at.y + at.z * memory.ysize) * memory.pitch, memory.pitch,
        memory.pitch * memory.ysize};
}

inline char* byte_at(cudaArray_const_t array, size_t x, size_t y) {
    return array->__texels + x + y * pitched(array).pitch;
}

}  // namespace __gpu_cc

template <class T> inline cudaChannelFormatDesc cudaCreateChannelDesc() {
    typedef decltype(__gpu_cc::channel_of((const T*)0, 0)) Channel;
    const int bits = 8 * sizeof(Channel), count = sizeof(T) / sizeof(Channel);
    const bool is_float = Channel(0.5) != Channel(0), is_signed = Channel(-1) < Channel(1);
    const cudaChannelFormatKind kind = is_float    ? cudaChannelFormatKindFloat
                                       : is_signed ? cudaChannelFormatKindSigned
                                                   : cudaChannelFormatKindUnsigned;
    return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? bits : 0, kind};
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }

inline cudaError_t cudaMalloc3DArray(
    cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent, unsigned flags = 0) {
    if (!array || !format) return __gpu_cc::fail(cudaErrorInvalidValue);
    const size_t rows = __gpu_cc::at_least_one(extent.height) * __gpu_cc::at_least_one(extent.depth);
    char* texels;
    __GPU_CC_TRY(cudaMalloc(&texels, extent.width * rows * __gpu_cc::texel_bytes(*format)));
    return __gpu_cc::give(array, new cudaArray{texels, *format, extent, flags});
}
inline cudaError_t cudaMallocArray(
    cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height = 0, unsigned flags = 0) {
    return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}
inline cudaError_t cudaFreeArray(cudaArray_t array) {
    if (!array) return cudaSuccess;
    __GPU_CC_TRY(cudaFree(array->__texels));
    delete array;
    return cudaSuccess;
}
inline cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t array) {
    return __gpu_cc::give(format, array->__format);
}

inline cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream = 0) {
    if (!copy) return __gpu_cc::fail(cudaErrorInvalidValue);
    cudaExtent extent = copy->extent;
    if (cudaArray_t array = copy->srcArray ? copy->srcArray : copy->dstArray)
        extent.width *= __gpu_cc::texel_bytes(array->__format);
    const __gpu_cc::rows to = __gpu_cc::rows_at(copy->dstArray, copy->dstPtr, copy->dstPos);
    return __gpu_cc_copy(to, __gpu_cc::rows_at(copy->srcArray, copy->srcPtr, copy->srcPos), extent, copy->kind, stream);
}
inline cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) { return cudaMemcpy3DAsync(copy); }

inline cudaError_t cudaMemcpy2DToArrayAsync(
    cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height,
    cudaMemcpyKind kind, cudaStream_t stream = 0) {
    return cudaMemcpy2DAsync(
        __gpu_cc::byte_at(to, x, y), __gpu_cc::pitched(to).pitch, from, pitch, width, height, kind, stream);
}
inline cudaError_t cudaMemcpy2DToArray(
    cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height,
    cudaMemcpyKind kind) {
    return cudaMemcpy2DToArrayAsync(to, x, y, from, pitch, width, height, kind);
}
inline cudaError_t cudaMemcpy2DFromArray(
    void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height,
    cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, pitch, __gpu_cc::byte_at(from, x, y), __gpu_cc::pitched(from).pitch, width, height, kind);
}
inline cudaError_t cudaMemcpyToArray(
    cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy(__gpu_cc::byte_at(to, x, y), from, bytes, kind);
}
inline cudaError_t cudaMemcpyFromArray(
    void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy(to, __gpu_cc::byte_at(from, x, y), bytes, kind);
}
