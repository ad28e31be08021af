// The texture references of CUDA before version 12.
#pragma once

// Binding one makes a texture object, and stores its handle in the device's variable.
struct textureReference {
    int normalized;
    cudaTextureFilterMode filterMode;
    cudaTextureAddressMode addressMode[3];
    cudaChannelFormatDesc channelDesc;
    cudaTextureReadMode __read_mode;
    mutable cudaTextureObject_t __handle;
};

template <class T, int Shape = cudaTextureType1D, cudaTextureReadMode Mode = cudaReadModeElementType>
struct texture : textureReference {
    texture(
        int is_normalized = 0, cudaTextureFilterMode filter = cudaFilterModePoint,
        cudaTextureAddressMode addressing = cudaAddressModeClamp)
        : textureReference{is_normalized, filter, {addressing, addressing, addressing}, cudaCreateChannelDesc<T>(),
                           Mode,          0} {}
};

namespace __gpu_cc {

// The functions take a reference and a format either by value or by pointer.
template <class T> struct either {
    const T* given;
    either(const T& value) : given(&value) {}
    either(const T* pointer) : given(pointer) {}
    const T* operator->() const { return given; }
};

inline cudaError_t unbind(either<textureReference> reference) {
    const cudaTextureObject_t handle = reference->__handle;
    reference->__handle = 0;
    return cudaDestroyTextureObject(handle);
}

inline cudaError_t bind(size_t* offset, either<textureReference> reference, const cudaResourceDesc& resource) {
    cudaTextureDesc sampling = {{}, reference->filterMode, reference->__read_mode, {}, reference->normalized};
    memcpy(sampling.addressMode, reference->addressMode, sizeof sampling.addressMode);
    if (offset) *offset = 0;
    __GPU_CC_TRY(unbind(reference));
    __GPU_CC_TRY(create_texture(&reference->__handle, &resource, &sampling, false));
    return cudaMemcpyToSymbol(*reference.given, &reference->__handle, sizeof reference->__handle);
}

}  // namespace __gpu_cc

inline cudaError_t cudaUnbindTexture(__gpu_cc::either<textureReference> reference) {
    return __gpu_cc::unbind(reference);
}

inline cudaError_t cudaBindTexture(
    size_t* offset, __gpu_cc::either<textureReference> reference, const void* memory,
    __gpu_cc::either<cudaChannelFormatDesc> format, size_t bytes = UINT_MAX) {
    cudaResourceDesc resource = {cudaResourceTypeLinear, {}};
    resource.res.linear = {const_cast<void*>(memory), *format.given, bytes};
    return __gpu_cc::bind(offset, reference, resource);
}
inline cudaError_t cudaBindTexture(
    size_t* offset, const textureReference& reference, const void* memory, size_t bytes = UINT_MAX) {
    return cudaBindTexture(offset, reference, memory, reference.channelDesc, bytes);
}
inline cudaError_t cudaBindTexture2D(
    size_t* offset, __gpu_cc::either<textureReference> reference, const void* memory,
    __gpu_cc::either<cudaChannelFormatDesc> format, size_t width, size_t height, size_t pitch) {
    cudaResourceDesc resource = {cudaResourceTypePitch2D, {}};
    resource.res.pitch2D = {const_cast<void*>(memory), *format.given, width, height, pitch};
    return __gpu_cc::bind(offset, reference, resource);
}
inline cudaError_t cudaBindTexture2D(
    size_t* offset, const textureReference& reference, const void* memory, size_t width, size_t height, size_t pitch) {
    return cudaBindTexture2D(offset, reference, memory, reference.channelDesc, width, height, pitch);
}
// The array has its own format.
inline cudaError_t cudaBindTextureToArray(
    __gpu_cc::either<textureReference> reference, cudaArray_const_t array,
    __gpu_cc::either<cudaChannelFormatDesc> = nullptr) {
    return __gpu_cc::bind(0, reference, {cudaResourceTypeArray, {{const_cast<cudaArray_t>(array)}}});
}
