// libcu++'s barrier, and the copies that complete on it.
#pragma once
#include <cooperative_groups.h>
#include <gpu/thread_scope.h>

namespace cuda {

template <size_t Alignment> struct aligned_size_t {
    size_t value;
    explicit constexpr aligned_size_t(size_t value) : value(value) {}
    constexpr operator size_t() const { return value; }
};

template <thread_scope Scope> class barrier {
    // With these the class has the size of NVIDIA's barrier of a block.
    static constexpr unsigned __count_bits = 20, __most = (1 << __count_bits) - 1;
    // The threads that the phase still waits for, and over them the phase's number.
    alignas(8) unsigned __state;
    unsigned __expected;

    unsigned __phase() const { return __gpu_atomic_load(const_cast<unsigned*>(&__state)) >> __count_bits; }

public:
    using arrival_token = unsigned long long;
    barrier() = default;
    constexpr barrier(ptrdiff_t threads) : __state(threads), __expected(threads) {}
    static constexpr ptrdiff_t max() { return __most; }

    arrival_token arrive(ptrdiff_t count = 1) {
#if __GPU_ON_GPU__
        __ir_refuse("WebGPU cannot arrive at a barrier without waiting there");
#endif
        __fence(Scope);
        const unsigned before = __gpu_atomic_add(&__state, 0u - unsigned(count));
        if ((before & __most) == count) __gpu_atomic_add(&__state, __most + 1 + __gpu_atomic_load(&__expected));
        return before >> __count_bits;
    }
    void wait_parity(bool parity) const {
        while (__phase() % 2 == parity) __gpu_retry(true);
        __gpu_progress();
    }
    void wait(arrival_token&& phase) const { wait_parity(phase % 2); }
#if __GPU_ON_GPU__
    // WebGPU's only way to wait is a barrier of the whole block.
    void arrive_and_wait() {
        static_assert(Scope == thread_scope_block, "WebGPU has no barrier wider than a block");
        if (__expected != blockDim.x * blockDim.y * blockDim.z)
            __ir_fail("waited at a cuda::barrier for part of a block, which WebGPU cannot do");
        __syncthreads();
    }
#else
    void arrive_and_wait() { wait(arrive()); }
#endif
    void arrive_and_drop() { __gpu_atomic_add(&__expected, ~0u), arrive(); }
};
template <thread_scope Scope> inline void init(barrier<Scope>* place, ptrdiff_t threads) {
    *place = barrier<Scope>(threads);
}

// A copy is done at once, so it is complete by the time its thread arrives.
template <class To, class From, thread_scope Scope>
inline void memcpy_async(To* to, const From* from, size_t bytes, barrier<Scope>&) {
    memcpy(to, from, bytes);
}
template <class Group, class To, class From, thread_scope Scope>
inline void memcpy_async(const Group& group, To* to, const From* from, size_t bytes, barrier<Scope>&) {
    cooperative_groups::memcpy_async(group, to, from, bytes);
    __pipeline_wait_prior(0);
}

}  // namespace cuda
