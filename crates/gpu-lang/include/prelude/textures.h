// Textures and surfaces, in software. A handle points at a description, which the texels follow.
#pragma once

// Mirrors `Header` in gpu-core's texture module.
struct alignas(16) __gpu_texture {
    // In texels. Layers, and the faces of a cube, count as depth.
    int extent[3];
    unsigned channels, channel_bytes;
    enum Kind : unsigned { is_unsigned, is_signed, is_float } kind;
    enum Addressing : unsigned { wrap, clamp, mirror, border } addressing[3];
    unsigned is_filtered, has_unit_coordinates, has_unit_values;
    unsigned border_bits[4];
    unsigned padding[112];
};
typedef const __gpu_texture *cudaTextureObject_t, *CUtexObject;
typedef __gpu_texture *cudaSurfaceObject_t, *CUsurfObject;

// A texture's channels as a kernel gets them: four words, which hold floats or integers.
struct __gpu_texel {
    unsigned channel[4];
};

// How many channels a type has, and of what.
template <class T, class = void> struct __gpu_channels {
    using Channel = T;
    static constexpr int count = 1;
};
template <class T> struct __gpu_channels<T, std::void_t<decltype(T::x)>> {
    using Channel = decltype(T::x);
    static constexpr int count = sizeof(T) / sizeof(Channel);
};
template <class T> inline T __gpu_texel_as(__gpu_texel texel) {
    using Channel = typename __gpu_channels<T>::Channel;
    struct {
        Channel at[__gpu_channels<T>::count];
    } parts;
#pragma unroll
    for (int i = 0; i < __gpu_channels<T>::count; i++) {
        if constexpr (std::is_same_v<Channel, float>) parts.at[i] = __gpu_float(texel.channel[i]);
        else parts.at[i] = Channel(texel.channel[i]);
    }
    return __gpu_bits<T>(parts);
}

// The integer that is read as 1.
inline float __gpu_largest_integer(const __gpu_texture* texture) {
    return ~0u >> (32 - 8 * texture->channel_bytes + (texture->kind == __gpu_texture::is_signed));
}

// One channel of the texel with this index. Whole words are loaded, so that no width needs a branch.
inline unsigned __gpu_read_channel(const __gpu_texture* texture, unsigned index, unsigned channel) {
    const unsigned bytes = texture->channel_bytes, offset = (index * texture->channels + channel) * bytes;
    const unsigned word = ((const unsigned*)(texture + 1))[offset / 4];
    if (bytes == 4) return word;
    const unsigned spare = 32 - 8 * bytes, top = word << (spare - offset % 4 * 8);
    if (texture->kind == __gpu_texture::is_float) return __gpu_word(__gpu_half_to_float(top >> 16));
    const bool is_signed = texture->kind == __gpu_texture::is_signed;
    const int value = is_signed ? int(top) >> spare : int(top >> spare);
    if (!texture->has_unit_values) return value;
    return __gpu_word(fmaxf(float(value) / __gpu_largest_integer(texture), -1));
}

// A place on each axis, which is -1 on the border.
template <int Channels> inline __gpu_texel __gpu_read_texel(const __gpu_texture* texture, int x, int y, int z) {
    const bool is_inside = (x | y | z) >= 0;
    const unsigned index = is_inside ? (z * texture->extent[1] + y) * texture->extent[0] + x : 0;
    __gpu_texel texel = {};
#pragma unroll
    for (unsigned channel = 0; channel < Channels; channel++) {
        if (channel >= texture->channels) break;
        const unsigned bits = __gpu_read_channel(texture, index, channel);
        texel.channel[channel] = is_inside ? bits : texture->border_bits[channel];
    }
    return texel;
}

// The arithmetic from here on is the hardware's, as its recorded results show it.

// A coordinate in 512ths of a texel, rounded down. One that repeats is brought into its first period.
inline int __gpu_fixed_point(const __gpu_texture* texture, int axis, float coordinate) {
    const int size = texture->extent[axis];
    const __gpu_texture::Addressing mode = texture->addressing[axis];
    float x = __gpu_isnan(coordinate) ? 0 : coordinate;
    if (!texture->has_unit_coordinates) return int(floorf(fminf(fmaxf(x, -2), size + 2) * 512));

    // A unit coordinate is cut to this many bits before it is scaled.
    const int bits = size > 16384 ? 22 : 21;
    const bool repeats = mode == __gpu_texture::wrap || mode == __gpu_texture::mirror;
    if (repeats) x -= 2 * truncf(x / 2);
    int cut = int(floorf(fminf(fmaxf(x, -2), 2) * (1 << bits)));
    if (repeats) cut &= (1 << (bits + (mode == __gpu_texture::mirror))) - 1;
    // The whole product would not fit a word.
    const int high = (cut >> 11) * size, low = (cut & 2047) * size;
    return (high + (low >> 11)) >> (bits - 11 - 9);
}

// A coordinate as the two texels that it lies between, and the second's weight in 256ths.
struct __gpu_between {
    int place[2];
    int weight;
};
inline __gpu_between __gpu_locate(const __gpu_texture* texture, int axis, float coordinate, bool is_filtered) {
    const int size = texture->extent[axis];
    const __gpu_texture::Addressing mode = texture->addressing[axis];
    const int fixed = __gpu_fixed_point(texture, axis, coordinate);
    // A texel's value is at its centre.
    const int from_centre = ((fixed + 1) >> 1) - 128;
    const int first = is_filtered ? from_centre >> 8 : fixed >> 9;
    __gpu_between between = {{first, first + 1}, from_centre & 255};
#pragma unroll
    for (int& place : between.place) {
        if (mode == __gpu_texture::wrap) place += place < 0 ? size : place >= size ? -size : 0;
        if (mode == __gpu_texture::mirror) place = place < size ? place : 2 * size - 1 - place;
        const bool is_on_border = mode == __gpu_texture::border && unsigned(place) >= unsigned(size);
        place = is_on_border ? -1 : min(max(place, 0), size - 1);
    }
    if (mode == __gpu_texture::clamp && between.place[0] == between.place[1]) between.weight = 0;
    return between;
}

// The weight of a corner in 256ths. The whole is shared out along z, then x, then y, and rounded each time.
inline int __gpu_corner_weight(int corner, int x_weight, int y_weight, int z_weight) {
    const auto part = [](int whole, int weight) { return (whole * weight + 128) >> 8; };
    const bool is_right = corner & 1, is_up = corner & 2;
    const int slice = corner & 4 ? z_weight : 256 - z_weight;
    const int column = is_right ? part(slice, x_weight) : slice - part(slice, x_weight);
    const int on_diagonal = part(column, is_right ? y_weight : 256 - y_weight);
    return is_right == is_up ? on_diagonal : column - on_diagonal;
}

// Integers are blended as they are, to 16 bits, and only then become a float of size up to 1.
inline float __gpu_unit_blend(const __gpu_texture* texture, float blend) {
    const int sum = int(blend * 256);
    const bool is_byte = texture->channel_bytes == 1;
    if (texture->kind == __gpu_texture::is_unsigned) return float(((is_byte ? 257 * sum : sum) + 128) >> 8) / 65535;
    const int widened_byte = sum + (((sum >> 4) + (sum >> 12) + 4) >> 3);
    return float(is_byte ? widened_byte : (sum + 128) >> 8) / 32767;
}

// Reads at `Axes` coordinates in a layer.
template <class T, int Axes>
inline T __gpu_sample(const __gpu_texture* texture, float x, float y, float z, int layer = 0) {
    constexpr int channels = __gpu_channels<T>::count;
    const bool is_filtered = std::is_same_v<typename __gpu_channels<T>::Channel, float> && texture->is_filtered;
    const __gpu_between u = __gpu_locate(texture, 0, x, is_filtered);
    const __gpu_between v = Axes > 1 ? __gpu_locate(texture, 1, y, is_filtered) : __gpu_between{};
    const int depth = min(unsigned(layer), unsigned(texture->extent[2] - 1));
    const __gpu_between w = Axes > 2 ? __gpu_locate(texture, 2, z, is_filtered) : __gpu_between{{depth}};
    if (!is_filtered) return __gpu_texel_as<T>(__gpu_read_texel<channels>(texture, u.place[0], v.place[0], w.place[0]));

    float sums[channels] = {};
#pragma unroll 1
    for (int corner = 0; corner < 1 << Axes; corner++) {
        const auto place = [corner](const __gpu_between& axis, int bit) {
            return corner & bit ? axis.place[1] : axis.place[0];
        };
        const float weight = __gpu_corner_weight(corner, u.weight, v.weight, w.weight) * 0x1p-8f;
        const __gpu_texel texel = __gpu_read_texel<channels>(texture, place(u, 1), place(v, 2), place(w, 4));
#pragma unroll
        for (int i = 0; i < channels; i++) {
            const float value = __gpu_float(texel.channel[i]);
            const float stored = texture->has_unit_values ? rintf(value * __gpu_largest_integer(texture)) : value;
            sums[i] += weight == 0 ? 0 : weight * stored;
        }
    }
    __gpu_texel blend;
#pragma unroll
    for (int i = 0; i < channels; i++) {
        blend.channel[i] = __gpu_word(texture->has_unit_values ? __gpu_unit_blend(texture, sums[i]) : sums[i]);
    }
    return __gpu_texel_as<T>(blend);
}

template <class T> inline T tex1Dfetch(cudaTextureObject_t texture, int x) {
    const bool is_inside = unsigned(x) < unsigned(texture->extent[0]);
    return __gpu_texel_as<T>(__gpu_read_texel<__gpu_channels<T>::count>(texture, is_inside ? x : -1, 0, 0));
}
template <class T> inline T tex1D(cudaTextureObject_t texture, float x) { return __gpu_sample<T, 1>(texture, x, 0, 0); }
template <class T> inline T tex2D(cudaTextureObject_t texture, float x, float y) {
    return __gpu_sample<T, 2>(texture, x, y, 0);
}
template <class T> inline T tex3D(cudaTextureObject_t texture, float x, float y, float z) {
    return __gpu_sample<T, 3>(texture, x, y, z);
}
template <class T> inline T tex1DLayered(cudaTextureObject_t texture, float x, int layer) {
    return __gpu_sample<T, 1>(texture, x, 0, 0, layer);
}
template <class T> inline T tex2DLayered(cudaTextureObject_t texture, float x, float y, int layer) {
    return __gpu_sample<T, 2>(texture, x, y, 0, layer);
}

// The longest part of the direction picks the face, and the other two the place on it.
template <class T> inline T texCubemap(cudaTextureObject_t texture, float x, float y, float z) {
    const int axis = fabsf(z) >= fmaxf(fabsf(x), fabsf(y)) ? 2 : fabsf(y) >= fabsf(x);
    const float longest = axis == 0 ? x : axis == 1 ? y : z;
    const float across = axis == 0 ? -z / x : axis == 1 ? x / fabsf(y) : x / z;
    const float down = axis == 1 ? z / y : -y / fabsf(longest);
    return __gpu_sample<T, 2>(texture, (across + 1) / 2, (down + 1) / 2, 0, 2 * axis + (longest < 0));
}

// One channel of the four texels that a filtered read would blend, anticlockwise from the lower left.
template <class T> inline T tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
    const __gpu_between u = __gpu_locate(texture, 0, x, true), v = __gpu_locate(texture, 1, y, true);
    const auto at = [&](int right, int up) {
        return __gpu_read_texel<4>(texture, u.place[right], v.place[up], 0).channel[channel];
    };
    return __gpu_texel_as<T>({{at(0, 1), at(1, 1), at(1, 0), at(0, 0)}});
}

// Each also has a form that stores its result.
#define __GPU_STORING_FETCH(name) \
    template <class T, class... Args> inline void name(T* to, cudaTextureObject_t texture, Args... args) { \
        *to = name<T>(texture, args...); \
    }
// A texture has one level of detail, so the arguments that choose one change nothing.
#define __GPU_FETCH_FORMS(name, params, ...) \
    template <class T> inline T name##Lod(cudaTextureObject_t texture, __GPU_UNWRAP params, float) { \
        return name<T>(texture, __VA_ARGS__); \
    } \
    template <class T, class Slope> \
    inline T name##Grad(cudaTextureObject_t texture, __GPU_UNWRAP params, Slope, Slope) { \
        return name<T>(texture, __VA_ARGS__); \
    } \
    __GPU_STORING_FETCH(name) \
    __GPU_STORING_FETCH(name##Lod) \
    __GPU_STORING_FETCH(name##Grad)
#define __GPU_UNWRAP(...) __VA_ARGS__
__GPU_STORING_FETCH(tex1Dfetch)
__GPU_STORING_FETCH(tex2Dgather)
__GPU_FETCH_FORMS(tex1D, (float x), x)
__GPU_FETCH_FORMS(tex2D, (float x, float y), x, y)
__GPU_FETCH_FORMS(tex3D, (float x, float y, float z), x, y, z)
__GPU_FETCH_FORMS(texCubemap, (float x, float y, float z), x, y, z)
__GPU_FETCH_FORMS(tex1DLayered, (float x, int layer), x, layer)
__GPU_FETCH_FORMS(tex2DLayered, (float x, float y, int layer), x, y, layer)

enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

// A surface is bytes, and `x` counts them. Gives null where nothing is to be read or written.
template <class T>
inline T* __gpu_surface_place(__gpu_texture* surface, int x, int y, int z, cudaSurfaceBoundaryMode mode) {
    const int row_bytes = surface->extent[0] * surface->channels * surface->channel_bytes;
    const int column = min(max(x, 0), row_bytes - int(sizeof(T)));
    const int row = min(max(y, 0), surface->extent[1] - 1), layer = min(max(z, 0), surface->extent[2] - 1);
    const bool is_outside = column != x || row != y || layer != z;
    if (is_outside && mode == cudaBoundaryModeTrap) __gpu_fail("reached outside a surface");
    if (is_outside && mode == cudaBoundaryModeZero) return nullptr;
    return (T*)((char*)(surface + 1) + unsigned(layer * surface->extent[1] + row) * unsigned(row_bytes) + column);
}
#define __GPU_SURFACE(name, params, arguments, ...) \
    template <class T> \
    inline T name##read( \
        cudaSurfaceObject_t surface, __GPU_UNWRAP params, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        const T* const place = __gpu_surface_place<T>(surface, __VA_ARGS__, mode); \
        return place ? *place : T{}; \
    } \
    template <class T> \
    inline void name##read( \
        T* to, cudaSurfaceObject_t surface, __GPU_UNWRAP params, \
        cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        *to = name##read<T>(surface, __GPU_UNWRAP arguments, mode); \
    } \
    template <class T> \
    inline void name##write( \
        T value, cudaSurfaceObject_t surface, __GPU_UNWRAP params, \
        cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        if (T* const place = __gpu_surface_place<T>(surface, __VA_ARGS__, mode)) *place = value; \
    }
__GPU_SURFACE(surf1D, (int x), (x), x, 0, 0)
__GPU_SURFACE(surf2D, (int x, int y), (x, y), x, y, 0)
__GPU_SURFACE(surf3D, (int x, int y, int z), (x, y, z), x, y, z)
__GPU_SURFACE(surf1DLayered, (int x, int layer), (x, layer), x, 0, layer)
__GPU_SURFACE(surf2DLayered, (int x, int y, int layer), (x, y, layer), x, y, layer)
__GPU_SURFACE(surfCubemap, (int x, int y, int face), (x, y, face), x, y, face)
