// nvcc's `__nv_atomic` functions. Their orders and scopes are numbered as libcu++'s are here.
#pragma once
#include <cuda/atomic>

enum {
    __NV_ATOMIC_RELAXED,
    __NV_ATOMIC_CONSUME,
    __NV_ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE,
    __NV_ATOMIC_ACQ_REL,
    __NV_ATOMIC_SEQ_CST
};
enum {
    __NV_THREAD_SCOPE_THREAD,
    __NV_THREAD_SCOPE_BLOCK,
    __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE,
    __NV_THREAD_SCOPE_SYSTEM,
};

// The widest scope serves for all.
template <class T> inline auto __gpu_atomic_at(T* address) {
    using Plain = std::remove_cv_t<T>;
    return cuda::atomic_ref<Plain>(*const_cast<Plain*>(address));
}

template <class T> inline auto __nv_atomic_load_n(T* address, int order, int = 0) {
    return __gpu_atomic_at(address).load(std::memory_order(order));
}
template <class T> inline void __nv_atomic_store_n(T* address, std::remove_cv_t<T> value, int order, int = 0) {
    __gpu_atomic_at(address).store(value, std::memory_order(order));
}
template <class T>
inline bool __nv_atomic_compare_exchange_n(
    T* address, T* expected, std::remove_cv_t<T> value, bool, int order, int, int = 0) {
    return __gpu_atomic_at(address).compare_exchange_strong(*expected, value, std::memory_order(order));
}
inline void __nv_atomic_thread_fence(int order, int = 0) { cuda::atomic_thread_fence(std::memory_order(order)); }

#define __GPU_ATOMIC_BUILTIN(name, method) \
    template <class T> inline T __nv_atomic_##name(T* address, std::remove_cv_t<T> value, int order, int = 0) { \
        return __gpu_atomic_at(address).method(value, std::memory_order(order)); \
    }
#define __GPU_ATOMIC_BUILTINS(op) \
    __GPU_ATOMIC_BUILTIN(op, fetch_##op) \
    __GPU_ATOMIC_BUILTIN(fetch_##op, fetch_##op)
__GPU_ATOMIC_BUILTIN(exchange_n, exchange)
__GPU_ATOMIC_BUILTINS(add)
__GPU_ATOMIC_BUILTINS(sub)
__GPU_ATOMIC_BUILTINS(min)
__GPU_ATOMIC_BUILTINS(max)
__GPU_ATOMIC_BUILTIN(fetch_and, fetch_and)
__GPU_ATOMIC_BUILTIN(fetch_or, fetch_or)
__GPU_ATOMIC_BUILTIN(fetch_xor, fetch_xor)
