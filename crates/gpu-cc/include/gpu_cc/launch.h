// What `gpu cc` turns launches, kernels and device variables into.
#pragma once

extern "C" {
// This file's device code.
extern const char __GPU_CC_UNIT[] __attribute__((visibility("hidden")));
void __gpu_cc_add_kernel(const void* unit, const void* stub, const char* spelling, const size_t* sizes, size_t count);
void __gpu_cc_add_variable(
    const void* unit, const char* name, const volatile void* shadow, size_t bytes, bool is_managed);
void __gpu_cc_configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream);
void __gpu_cc_launch(const void* stub, const volatile void* const* arguments);
}

// `gpu cc` finds this string in the object file, and so learns what the compiler instantiated. It is in no namespace,
// since GCC would leave that one out of the names.
template <class Instance> static const char* __gpu_cc_spelling() { return __PRETTY_FUNCTION__; }

namespace __gpu_cc {

// A kernel's number in its file, and its template arguments, of which the others are passed off as types.
template <int Number, class... Arguments> struct instance;
template <class T, T Value> struct value;
template <template <class...> class Template> struct pattern;

// Two files may instantiate one kernel, and each registers its own device code for it.
namespace {
template <class Stub, class Instance, size_t... Sizes> struct registration {
    static bool add() {
        static const size_t sizes[] = {Sizes..., 0};
        const void* stub = reinterpret_cast<const void*>(Stub::address());
        __gpu_cc_add_kernel(__GPU_CC_UNIT, stub, __gpu_cc_spelling<Instance>(), sizes, sizeof...(Sizes));
        return true;
    }
    static const bool is_done;
};
template <class Stub, class Instance, size_t... Sizes>
const bool registration<Stub, Instance, Sizes...>::is_done = add();

struct shadow {
    template <class T> shadow(const char* name, T& variable, bool is_managed) {
        __gpu_cc_add_variable(__GPU_CC_UNIT, name, __builtin_addressof(variable), sizeof(T), is_managed);
    }
    // On the device a texture reference is only a handle.
    template <class T, int Shape, cudaTextureReadMode Mode>
    shadow(const char* name, texture<T, Shape, Mode>& reference, bool) {
        __gpu_cc_add_variable(__GPU_CC_UNIT, name, &reference, sizeof(cudaTextureObject_t), false);
    }
};
}  // namespace

template <class Stub, class Instance, class... Arguments> static void launch(const Arguments&... arguments) {
    typedef registration<Stub, Instance, sizeof(Arguments)...> own;
    // A launch from a constructor may come before the registration.
    if (!own::is_done) own::add();
    const volatile void* const cells[] = {(const volatile void*)__builtin_addressof(arguments)..., nullptr};
    __gpu_cc_launch(reinterpret_cast<const void*>(Stub::address()), cells);
}

inline void configure(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0) {
    __gpu_cc_configure(grid, block, shared_bytes, stream);
}

// GCC would keep a parameter's `__restrict__` in the type of a function.
template <class T> struct parameter {
    typedef T type;
};
template <class T> struct parameter<T* __restrict__> : parameter<T*> {};
template <class T> struct parameter<T* const __restrict__> : parameter<T*> {};

// The type of a lambda's copy of a variable.
template <class T> struct held : parameter<T> {};
template <class T> struct held<T&> : held<T> {};
template <class T> struct held<T&&> : held<T> {};
template <class T> struct held<const T> : held<T> {};

}  // namespace __gpu_cc
