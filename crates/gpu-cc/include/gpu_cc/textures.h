// Texture and surface objects.
#pragma once

#define cudaTextureType1D 0x01
#define cudaTextureType2D 0x02
#define cudaTextureType3D 0x03
#define cudaTextureTypeCubemap 0x0C
#define cudaTextureType1DLayered 0xF1
#define cudaTextureType2DLayered 0xF2

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaResourceType { cudaResourceTypeArray = 0, cudaResourceTypeLinear = 2, cudaResourceTypePitch2D = 3 };

struct cudaResourceDesc {
    cudaResourceType resType;
    union {
        struct {
            cudaArray_t array;
        } array;
        struct {
            void* devPtr;
            cudaChannelFormatDesc desc;
            size_t sizeInBytes;
        } linear;
        struct {
            void* devPtr;
            cudaChannelFormatDesc desc;
            size_t width, height, pitchInBytes;
        } pitch2D;
    } res;
};

struct cudaTextureDesc {
    cudaTextureAddressMode addressMode[3];
    cudaTextureFilterMode filterMode;
    cudaTextureReadMode readMode;
    float borderColor[4];
    int normalizedCoords;
};

namespace __gpu_cc {

// As the runtime library reads it.
struct texture_description {
    enum layouts { plain, layered, cubemap, linear, pitched };
    rows texels;
    cudaExtent sizes;
    cudaChannelFormatDesc format;
    layouts layout;
    cudaTextureAddressMode addressing[3];
    int is_linear, has_normalized_coords, has_normalized_values;
    float border_color[4];
    int is_surface;
};
extern "C" cudaError_t __gpu_cc_create_texture(cudaTextureObject_t* handle, const texture_description* description);

inline cudaError_t create_texture(
    cudaTextureObject_t* handle, const cudaResourceDesc* resource, const cudaTextureDesc* sampling, bool is_surface) {
    if (!resource || !sampling) return fail(cudaErrorInvalidValue);
    texture_description own = {};
    if (resource->resType == cudaResourceTypeArray) {
        cudaArray_const_t array = resource->res.array.array;
        if (!array) return fail(cudaErrorInvalidResourceHandle);
        own.texels = rows_at(array, cudaPitchedPtr(), cudaPos());
        own.sizes = array->__extent;
        own.format = array->__format;
        own.layout = array->__flags & cudaArrayCubemap   ? own.cubemap
                     : array->__flags & cudaArrayLayered ? own.layered
                                                         : own.plain;
    } else if (resource->resType == cudaResourceTypeLinear) {
        const auto& memory = resource->res.linear;
        own.texels = {memory.devPtr, memory.sizeInBytes, 0};
        own.sizes = {memory.sizeInBytes / at_least_one(texel_bytes(memory.desc)), 0, 0};
        own.format = memory.desc;
        own.layout = own.linear;
    } else {
        const auto& memory = resource->res.pitch2D;
        own.texels = {memory.devPtr, memory.pitchInBytes, 0};
        own.sizes = {memory.width, memory.height, 0};
        own.format = memory.desc;
        own.layout = own.pitched;
    }
    memcpy(own.addressing, sampling->addressMode, sizeof own.addressing);
    memcpy(own.border_color, sampling->borderColor, sizeof own.border_color);
    own.is_linear = sampling->filterMode == cudaFilterModeLinear;
    own.has_normalized_coords = sampling->normalizedCoords;
    own.has_normalized_values = sampling->readMode == cudaReadModeNormalizedFloat;
    own.is_surface = is_surface;
    return __gpu_cc_create_texture(handle, &own);
}

}  // namespace __gpu_cc

extern "C" cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle);
inline cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) { return cudaDestroyTextureObject(handle); }
inline cudaError_t cudaCreateTextureObject(
    cudaTextureObject_t* handle, const cudaResourceDesc* resource, const cudaTextureDesc* sampling, decltype(nullptr)) {
    return __gpu_cc::create_texture(handle, resource, sampling, false);
}
inline cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource) {
    const cudaTextureDesc sampling = {};
    return __gpu_cc::create_texture(handle, resource, &sampling, true);
}
