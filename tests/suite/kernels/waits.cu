// Each element waits for the next one, which another thread has.
__global__ void depths_in_chain(volatile int* depths, int length) {
    bool again;
    do {
        again = false;
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < length; i += gridDim.x * blockDim.x) {
            const int below = i + 1 < length ? depths[i + 1] : 0;
            if (below == 0 && i + 1 < length) again = true;
            else depths[i] = below + 1;
        }
    } while (again);
}

// The warp's last lane rewrites the lock's word as still taken, and its first lane then releases it.
__global__ void count_under_lock(unsigned* words) {
    const unsigned lane = threadIdx.x % 32;
    bool is_taken = true;
    while (is_taken) {
        if (lane == 0) is_taken = atomicOr(words, 1);
        is_taken = __shfl_sync(~0u, is_taken, 0);
    }
    __threadfence();
    words[31 - lane] = lane == 31 ? 1 : words[31 - lane] + 1;
    __threadfence();
    if (lane == 0) atomicAnd(words, 0);
}

__global__ void wait_in_vain(int* flag) {
    while (*flag == 0) __threadfence();
}
