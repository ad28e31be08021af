// Operands of the matrix units in shared memory, and the asynchronous copies that bring them there.
//
// A slab is lines of 128 bytes, in chunks of 16. A line's chunks are in an order that depends on the line, so that the
// same chunk of eight neighbouring lines is in eight different banks. Hopper's instructions expect just this order.
#pragma once
#include "product/product.cuh"

struct alignas(16) Chunk {
    unsigned words[4];
};
constexpr unsigned LINE_CHUNKS = 8, LINE_BYTES = LINE_CHUNKS * sizeof(Chunk);

__device__ inline unsigned slot(unsigned line, unsigned chunk) { return line * LINE_CHUNKS + (chunk ^ line % 8); }

// The order repeats every 1,024 bytes, from an address that is a multiple of that.
extern __shared__ __align__(1024) Chunk all_chunks[];

__device__ inline unsigned shared_address(const Chunk* chunk) { return unsigned(__cvta_generic_to_shared(chunk)); }

// Where a chunk comes from. One that is not real is zeros, and its address is any that may be read.
struct Source {
    const void* from;
    bool is_real;
};

__device__ inline Chunk chunk_at(Source source) {
    Chunk chunk = {};
    if (source.is_real) chunk = *static_cast<const Chunk*>(source.from);
    return chunk;
}

#if FEEDS_BY_PTX
__device__ inline void start_copy(Chunk* to, Source source) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(source.from),
                 "r"(source.is_real ? 16 : 0)
                 : "memory");
}

// Makes the copies that this thread has started since the last call one group.
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until each thread of the block has at most `PENDING` groups under way.
template <int PENDING> __device__ void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
    __syncthreads();
}
#else
__device__ inline void start_copy(Chunk* to, Source source) { *to = chunk_at(source); }
__device__ inline void commit_copies() {}
template <int PENDING> __device__ void wait_for_copies() { __syncthreads(); }
#endif

// Eight numbers, rounded to a 16-bit float.
template <class Half, class X> __device__ Chunk chunk_of(Quad<X> low, Quad<X> high) {
    const Quad<Half> both[] = {converted<Half>(low), converted<Half>(high)};
    Chunk chunk;
    memcpy(&chunk, both, sizeof chunk);
    return chunk;
}
