// The sixteen barriers of a block, each of which may wait for only some of its warps.
#pragma once

#if __GPU_ON_GPU__
// WebGPU's only way to wait is a barrier of the whole block, so the threads have to be at one call together.
inline void __barrier_sync_count(unsigned id, unsigned threads) {
    __gpu_tile_barrier(threads);
    if (threads >= blockDim.x * blockDim.y * blockDim.z) return;
    __shared__ unsigned arrived[16];
    __gpu_atomic_exchange(&arrived[id % 16], 0u);
    __gpu_tile_barrier(threads);
    if (__gpu_lane() == 0) __gpu_atomic_add(&arrived[id % 16], 32u);
    __gpu_tile_barrier(threads);
    if (__gpu_atomic_load(&arrived[id % 16]) != threads)
        __gpu_fail("waited at a named barrier for threads that are elsewhere, which WebGPU cannot do");
}
inline void __gpu_arrive(unsigned, unsigned) { __ir_refuse("WebGPU cannot arrive at a barrier without waiting there"); }
#else
// Counts the caller's warp in, and returns how often the barrier had opened before.
inline unsigned __gpu_arrive(unsigned id, unsigned threads) {
    unsigned* const arrived = __gpu_barrier_words() + id % 16 * 2;
    unsigned* const phase = arrived + 1;
    const unsigned before = __gpu_atomic_load(phase);
    const bool leads = __gpu_lane() == __ffs(__gpu_ballot(~0u, true)) - 1;
    __threadfence_block();
    if (leads && __gpu_atomic_add(arrived, 32u) + 32 == threads) {
        __gpu_atomic_exchange(arrived, 0u);
        __gpu_atomic_add(phase, 1u);
    }
    return before;
}
inline void __barrier_sync_count(unsigned id, unsigned threads) {
    const unsigned before = __gpu_arrive(id, threads);
    while (__gpu_atomic_load(__gpu_barrier_words() + id % 16 * 2 + 1) == before) __gpu_retry(true);
    __gpu_progress();
}
#endif
inline void __barrier_sync(unsigned) { __syncthreads(); }
