// Reports a kernel's parameter types as numbers, under NVRTC and under a host compiler alike.
// A type's word holds: bits 0-3 its kind, bit 4 whether it is const, bits 8-23 its alignment, and
// from bit 24 its size. Each parameter gives two words: its own, and that of what it points at.
namespace __gpu_reflect {

using word = unsigned long long;
enum kind : word { nothing, boolean, signed_int, unsigned_int, floating, bfloat, pointer, aggregate };

template <word... Words> struct list {
    static constexpr word count = sizeof...(Words);
    static constexpr word words[] = {Words..., 0};
};

// A class of the library's may say that it is a number.
template <class T, class = void> struct class_kind {
    static constexpr word value = aggregate;
};
template <class T> struct class_kind<T, decltype(void(T::__is_bfloat))> {
    static constexpr word value = T::__is_bfloat ? bfloat : floating;
};
template <class T, bool = __is_enum(T)> struct __kind : class_kind<T> {};
template <class T> struct __kind<T, true> : __kind<__underlying_type(T)> {};
template <class T> struct __kind<T*, false> {
    static constexpr word value = pointer;
};
#define __GPU_KIND(type, which) \
    template <> struct __kind<type, false> { \
        static constexpr word value = which; \
    };
__GPU_KIND(bool, boolean)
__GPU_KIND(char, signed_int)
__GPU_KIND(signed char, signed_int)
__GPU_KIND(short, signed_int)
__GPU_KIND(int, signed_int)
__GPU_KIND(long, signed_int)
__GPU_KIND(long long, signed_int)
__GPU_KIND(wchar_t, signed_int)
__GPU_KIND(unsigned char, unsigned_int)
__GPU_KIND(unsigned short, unsigned_int)
__GPU_KIND(unsigned, unsigned_int)
__GPU_KIND(unsigned long, unsigned_int)
__GPU_KIND(unsigned long long, unsigned_int)
__GPU_KIND(char16_t, unsigned_int)
__GPU_KIND(char32_t, unsigned_int)
__GPU_KIND(float, floating)
__GPU_KIND(double, floating)
struct __half_kind {
    static constexpr word value = floating;
};
struct __bfloat_kind {
    static constexpr word value = bfloat;
};

// void, functions and incomplete types have no size.
template <class T, class = void> struct layout {
    static constexpr word value = nothing;
};
template <class T> struct layout<T, decltype(void(static_cast<T (*)[1]>(nullptr)), void(sizeof(T)))> {
    static constexpr word value = __kind<T>::value | word(alignof(T)) << 8 | word(sizeof(T)) << 24;
};

template <class T> struct code : layout<T> {};
template <class T> struct code<const T> {
    static constexpr word value = code<T>::value | 16;
};
template <class T> struct code<volatile T> : code<T> {};
template <class T> struct code<const volatile T> : code<const T> {};

template <class T> struct element : code<T> {};
template <class T, word N> struct element<T[N]> : element<T> {};

// `cell` is what an argument's bytes are. A reference is passed as a pointer.
template <class T> struct param {
    using cell = T;
    static constexpr word pointee = nothing;
};
template <class T> struct param<T*> {
    using cell = T*;
    static constexpr word pointee = element<T>::value;
};
template <class T> struct param<T&> : param<T*> {};

template <class... Lists> struct join {
    using type = list<>;
};
template <word... Words> struct join<list<Words...>> {
    using type = list<Words...>;
};
template <word... Left, word... Right, class... Rest>
struct join<list<Left...>, list<Right...>, Rest...> : join<list<Left..., Right...>, Rest...> {};

template <class Kernel> struct signature;
template <class... Params>
struct signature<void (*)(Params...)>
    : join<list<code<typename param<Params>::cell>::value, param<Params>::pointee>...> {};
template <class... Params> struct signature<void (*)(Params...) noexcept> : signature<void (*)(Params...)> {};

// These are used after the source, whose macros could replace any name that is not reserved.
template <class Kernel> using __kernel = typename signature<Kernel>::type;
template <class Address> using __variable = list<param<Address>::pointee>;

#ifdef __CUDACC_RTC__
// NVRTC gives the mangled name of an instance, which spells out the words, so no device is needed.
template <class List> __device__ char __probe;
#endif

}  // namespace __gpu_reflect
