// The driver API's arrays and texture objects.
#pragma once

#define CU_TRSF_READ_AS_INTEGER 0x01
#define CU_TRSF_NORMALIZED_COORDINATES 0x02

typedef cudaTextureObject_t CUtexObject;
enum CUaddress_mode {
    CU_TR_ADDRESS_MODE_WRAP,
    CU_TR_ADDRESS_MODE_CLAMP,
    CU_TR_ADDRESS_MODE_MIRROR,
    CU_TR_ADDRESS_MODE_BORDER
};
enum CUfilter_mode { CU_TR_FILTER_MODE_POINT, CU_TR_FILTER_MODE_LINEAR };
enum CUresourcetype { CU_RESOURCE_TYPE_ARRAY };
enum CUarray_format {
    CU_AD_FORMAT_UNSIGNED_INT8 = 0x01,
    CU_AD_FORMAT_UNSIGNED_INT16 = 0x02,
    CU_AD_FORMAT_UNSIGNED_INT32 = 0x03,
    CU_AD_FORMAT_SIGNED_INT8 = 0x08,
    CU_AD_FORMAT_SIGNED_INT16 = 0x09,
    CU_AD_FORMAT_SIGNED_INT32 = 0x0a,
    CU_AD_FORMAT_HALF = 0x10,
    CU_AD_FORMAT_FLOAT = 0x20,
};

struct CUDA_ARRAY_DESCRIPTOR {
    size_t Width, Height;
    CUarray_format Format;
    unsigned NumChannels;
};
struct CUDA_RESOURCE_DESC {
    CUresourcetype resType;
    union {
        struct {
            CUarray hArray;
        } array;
    } res;
    unsigned flags;
};
struct CUDA_TEXTURE_DESC {
    CUaddress_mode addressMode[3];
    CUfilter_mode filterMode;
    unsigned flags;
    float borderColor[4];
};

namespace __gpu_cc {
inline cudaChannelFormatDesc format_of(CUarray_format format, unsigned channels) {
    cudaChannelFormatDesc one = {0, 0, 0, 0, cudaChannelFormatKindNone};
    switch (format) {
        case CU_AD_FORMAT_UNSIGNED_INT8:
            one = cudaCreateChannelDesc<uint8_t>();
            break;
        case CU_AD_FORMAT_UNSIGNED_INT16:
            one = cudaCreateChannelDesc<uint16_t>();
            break;
        case CU_AD_FORMAT_UNSIGNED_INT32:
            one = cudaCreateChannelDesc<uint32_t>();
            break;
        case CU_AD_FORMAT_SIGNED_INT8:
            one = cudaCreateChannelDesc<int8_t>();
            break;
        case CU_AD_FORMAT_SIGNED_INT16:
            one = cudaCreateChannelDesc<int16_t>();
            break;
        case CU_AD_FORMAT_SIGNED_INT32:
            one = cudaCreateChannelDesc<int32_t>();
            break;
        case CU_AD_FORMAT_HALF:
            one = cudaCreateChannelDescHalf();
            break;
        case CU_AD_FORMAT_FLOAT:
            one = cudaCreateChannelDesc<float>();
            break;
    }
    return {one.x, channels > 1 ? one.x : 0, channels > 2 ? one.x : 0, channels > 3 ? one.x : 0, one.f};
}
}  // namespace __gpu_cc

__GPU_CC_DRIVER(cuArrayDestroy(CUarray array), cudaFreeArray(array))
__GPU_CC_DRIVER(cuTexObjectDestroy(CUtexObject handle), cudaDestroyTextureObject(handle))

inline CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* description) {
    if (!description) return CUDA_ERROR_INVALID_VALUE;
    const cudaChannelFormatDesc format = __gpu_cc::format_of(description->Format, description->NumChannels);
    return __gpu_cc::result(cudaMallocArray(array, &format, description->Width, description->Height));
}

inline CUresult cuTexObjectCreate(
    CUtexObject* handle, const CUDA_RESOURCE_DESC* resource, const CUDA_TEXTURE_DESC* sampling, decltype(nullptr)) {
    if (!resource || !sampling || !resource->res.array.hArray) return CUDA_ERROR_INVALID_VALUE;
    cudaResourceDesc own_resource = {};
    own_resource.res.array.array = resource->res.array.hArray;
    cudaTextureDesc own = {};
    memcpy(own.addressMode, sampling->addressMode, sizeof own.addressMode);
    memcpy(own.borderColor, sampling->borderColor, sizeof own.borderColor);
    own.filterMode = cudaTextureFilterMode(sampling->filterMode);
    own.normalizedCoords = (sampling->flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
    // Here, unlike in the runtime API, narrow integers are read as floats unless a flag says otherwise.
    const cudaChannelFormatDesc format = resource->res.array.hArray->__format;
    const bool is_narrow = format.f != cudaChannelFormatKindFloat && format.x <= 16;
    if (is_narrow && !(sampling->flags & CU_TRSF_READ_AS_INTEGER)) own.readMode = cudaReadModeNormalizedFloat;
    return __gpu_cc::result(cudaCreateTextureObject(handle, &own_resource, &own, nullptr));
}
