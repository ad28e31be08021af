// libcu++'s barrier among the threads of one block, and the copies that complete on it.
#pragma once
#include <cooperative_groups.h>

namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };

template <size_t Alignment> struct aligned_size_t {
    size_t value;
    explicit constexpr aligned_size_t(size_t value) : value(value) {}
    constexpr operator size_t() const { return value; }
};

template <thread_scope Scope> class barrier {
    static_assert(Scope == thread_scope_block, "a barrier wider than a block runs only on the cuda backend");
    unsigned __expected, __pending, __phase;

public:
    using arrival_token = unsigned long long;
    void __reset(unsigned threads) { __expected = __pending = threads, __phase = 0; }
    arrival_token arrive(ptrdiff_t count = 1) {
#if __GPU_ON_GPU__
        __ir_refuse("WebGPU cannot arrive at a barrier without waiting there");
#endif
        __threadfence_block();
        const unsigned phase = __gpu_atomic_load(&__phase);
        if (__gpu_atomic_add(&__pending, 0u - unsigned(count)) == count) {
            __gpu_atomic_exchange(&__pending, __gpu_atomic_load(&__expected));
            __gpu_atomic_add(&__phase, 1u);
        }
        return phase;
    }
    void wait(arrival_token&& phase) const {
        while (__gpu_atomic_load(const_cast<unsigned*>(&__phase)) == phase) __gpu_retry(true);
        __gpu_progress();
    }
#if __GPU_ON_GPU__
    // WebGPU's only way to wait is a barrier of the whole block.
    void arrive_and_wait() {
        if (__expected != blockDim.x * blockDim.y * blockDim.z)
            __ir_fail("waited at a cuda::barrier for part of a block, which WebGPU cannot do");
        __syncthreads();
    }
#else
    void arrive_and_wait() { wait(arrive()); }
#endif
    void arrive_and_drop() { __gpu_atomic_add(&__expected, ~0u), arrive(); }
};
template <thread_scope Scope> inline void init(barrier<Scope>* barrier, ptrdiff_t threads) {
    barrier->__reset(threads);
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
