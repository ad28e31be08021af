// libcu++'s atomics, latches and semaphores.
#pragma once
#include <gpu/thread_scope.h>

namespace std {
enum memory_order {
    memory_order_relaxed,
    memory_order_consume,
    memory_order_acquire,
    memory_order_release,
    memory_order_acq_rel,
    memory_order_seq_cst,
};
}  // namespace std

namespace cuda {

using std::memory_order;
using std::memory_order_acq_rel;
using std::memory_order_acquire;
using std::memory_order_consume;
using std::memory_order_relaxed;
using std::memory_order_release;
using std::memory_order_seq_cst;

inline void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
    if (order != memory_order_relaxed) __fence(scope);
}

// The operations on the T that `Owner` has the `__address` of.
template <class Owner, class T, thread_scope Scope> class __atomic_operations {
    using Bits = std::make_unsigned_t<T>;
    using Step = std::conditional_t<std::is_pointer_v<T>, ptrdiff_t, T>;
    // Whether CUDA has functions of its own for the type.
    static constexpr bool __is_native = std::is_integral_v<T> && sizeof(T) >= 4;
    using Native = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;

    T* __at() const { return static_cast<const Owner*>(this)->__address(); }

    template <class Access> static T __ordered(memory_order order, Access access) {
        if (order >= memory_order_release) __fence(Scope);
        const T old = access();
        if (order != memory_order_relaxed && order != memory_order_release) __fence(Scope);
        return old;
    }
    template <class Update> T __update(memory_order order, Update update) const {
        return __ordered(order, [&] { return __gpu_atomic_update(__at(), update); });
    }

public:
    using value_type = T;
    static constexpr bool is_always_lock_free = true;
    bool is_lock_free() const { return true; }

    T load(memory_order order = memory_order_seq_cst) const {
#ifndef __GPU_LOWERED__
        // A loop may be waiting through a conversion, which the shim cannot tell from its text.
        __gpu_retry(false);
#endif
        return __ordered(order == memory_order_relaxed ? order : memory_order_acquire, [&] {
            if constexpr (sizeof(T) == 1) return __gpu_atomic_update(__at(), [](T old) { return old; });
            else return __gpu_bits<T>(__gpu_atomic_load((Bits*)__at()));
        });
    }
    operator T() const { return load(); }
    T exchange(T value, memory_order order = memory_order_seq_cst) const {
        if constexpr (sizeof(T) < 4) return __update(order, [value](T) { return value; });
        else
            return __ordered(
                order, [&] { return __gpu_bits<T>(atomicExch((Native*)__at(), __gpu_bits<Native>(value))); });
    }
    void store(T value, memory_order order = memory_order_seq_cst) const { exchange(value, order); }

    bool compare_exchange_strong(
        T& expected, T value, memory_order order = memory_order_seq_cst, memory_order = memory_order_seq_cst) const {
        const Bits wanted = __gpu_bits<Bits>(expected);
        if constexpr (sizeof(T) == 1) {
            expected = __update(order, [&](T old) { return __gpu_bits<Bits>(old) == wanted ? value : old; });
        } else {
            expected = __ordered(
                order, [&] { return __gpu_bits<T>(__gpu_atomic_cas((Bits*)__at(), wanted, __gpu_bits<Bits>(value))); });
        }
        return __gpu_bits<Bits>(expected) == wanted;
    }
    template <class... Orders> bool compare_exchange_weak(T& expected, T value, Orders... orders) const {
        return compare_exchange_strong(expected, value, orders...);
    }

#define __GPU_FETCH_AND(name, Operand, function, op) \
    T fetch_##name(Operand value, memory_order order = memory_order_seq_cst) const { \
        if constexpr (__is_native) \
            return __ordered(order, [&] { return T(function((Native*)__at(), Native(value))); }); \
        else return __update(order, [value](T old) { return old op value; }); \
    } \
    T operator op## = (Operand value) const { return fetch_##name(value) op value; }
    __GPU_FETCH_AND(add, Step, atomicAdd, +)
    __GPU_FETCH_AND(and, T, atomicAnd, &)
    __GPU_FETCH_AND(or, T, atomicOr, |)
    __GPU_FETCH_AND(xor, T, atomicXor, ^)
    T fetch_sub(Step value, memory_order order = memory_order_seq_cst) const { return fetch_add(-value, order); }
    T operator-=(Step value) const { return fetch_sub(value) - value; }
    T operator++() const { return *this += 1; }
    T operator--() const { return *this -= 1; }
    T operator++(int) const { return fetch_add(1); }
    T operator--(int) const { return fetch_sub(1); }
    T fetch_min(T value, memory_order order = memory_order_seq_cst) const {
        return __update(order, [value](T old) { return value < old ? value : old; });
    }
    T fetch_max(T value, memory_order order = memory_order_seq_cst) const {
        return __update(order, [value](T old) { return old < value ? value : old; });
    }

    void wait(T old, memory_order order = memory_order_seq_cst) const {
        while (__gpu_bits<Bits>(load(order)) == __gpu_bits<Bits>(old)) __gpu_retry(true);
        __gpu_progress();
    }
    void notify_one() const {}
    void notify_all() const {}
};

template <class T, thread_scope Scope = thread_scope_system>
class atomic : public __atomic_operations<atomic<T, Scope>, T, Scope> {
    alignas(sizeof(T)) T __value;

public:
    atomic() = default;
    constexpr atomic(T value) : __value(value) {}
    T* __address() const { return const_cast<T*>(&__value); }
    T operator=(T value) { return this->store(value), value; }
};

template <class T, thread_scope Scope = thread_scope_system>
class atomic_ref : public __atomic_operations<atomic_ref<T, Scope>, std::remove_cv_t<T>, Scope> {
    T* __place;

public:
    static constexpr size_t required_alignment = sizeof(T);
    explicit atomic_ref(T& place) : __place(&place) {}
    auto* __address() const { return const_cast<std::remove_cv_t<T>*>(__place); }
    T operator=(T value) const { return this->store(value), value; }
};

template <thread_scope Scope> class latch {
    atomic<int, Scope> __left;

public:
    constexpr latch(ptrdiff_t count) : __left(count) {}
    void count_down(ptrdiff_t count = 1) { __left.fetch_sub(count, memory_order_release); }
    bool try_wait() const { return __left.load(memory_order_acquire) == 0; }
    void wait() const {
        while (!try_wait()) __gpu_retry(true);
        __gpu_progress();
    }
    void arrive_and_wait(ptrdiff_t count = 1) { count_down(count), wait(); }
};

template <thread_scope Scope, ptrdiff_t Most = 0x7fffffff> class counting_semaphore {
    atomic<int, Scope> __free;

public:
    constexpr counting_semaphore(ptrdiff_t count = 0) : __free(count) {}
    void release(ptrdiff_t count = 1) { __free.fetch_add(count, memory_order_release); }
    bool try_acquire() {
        int seen = __free.load(memory_order_relaxed);
        return seen > 0 && __free.compare_exchange_strong(seen, seen - 1, memory_order_acquire);
    }
    void acquire() {
        while (!try_acquire()) __gpu_retry(true);
        __gpu_progress();
    }
};
template <thread_scope Scope> using binary_semaphore = counting_semaphore<Scope, 1>;

}  // namespace cuda

namespace std {
template <class T> using atomic = cuda::atomic<T>;
template <class T> using atomic_ref = cuda::atomic_ref<T>;
inline void atomic_thread_fence(memory_order order) { cuda::atomic_thread_fence(order); }
}  // namespace std
