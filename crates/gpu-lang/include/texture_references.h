// Texture references, which CUDA had before version 12. One is here a module variable that holds a texture's handle.
#ifdef __GPU_PORTABLE__
#include <gpu/textures.h>
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
#define cudaTextureType1D 0x01
#define cudaTextureType2D 0x02
#define cudaTextureType3D 0x03
#define cudaTextureTypeCubemap 0x0C
#define cudaTextureType1DLayered 0xF1
#define cudaTextureType2DLayered 0xF2
#endif

template <class T, int Shape = 1, int Mode = 0> struct texture {
    cudaTextureObject_t __handle;
};

// With values between 0 and 1, a read gives as many floats as the type has channels.
template <class T, int Mode, class = void> struct __gpu_fetched : std::conditional<Mode == 0, T, float> {};
template <class T> struct __gpu_fetched<T, 1, std::void_t<decltype(T::y)>> {
    using type = std::conditional_t<sizeof(T) == 2 * sizeof(T::y), float2, float4>;
};

#define __GPU_BY_REFERENCE(name) \
    template <class T, int Shape, int Mode, class... Args> \
    __device__ typename __gpu_fetched<T, Mode>::type name(texture<T, Shape, Mode> reference, Args... args) { \
        return name<typename __gpu_fetched<T, Mode>::type>(reference.__handle, args...); \
    }
__GPU_BY_REFERENCE(tex1Dfetch)
__GPU_BY_REFERENCE(tex1D)
__GPU_BY_REFERENCE(tex2D)
__GPU_BY_REFERENCE(tex3D)
__GPU_BY_REFERENCE(texCubemap)
__GPU_BY_REFERENCE(tex1DLayered)
__GPU_BY_REFERENCE(tex2DLayered)
