#include <cooperative_groups.h>
#include <cuda/barrier>

__global__ void staged(const int* v, int* out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    __shared__ alignas(16) int tile[96];
    const auto block = cooperative_groups::this_thread_block();
    const int t = threadIdx.x;
    if (t == 0) init(&ready, block.size());
    block.sync();
    int sum = 0;
    for (int round = 0; round < 3; round++) {
        if (round == 1) cuda::memcpy_async(block, tile, v + 96, sizeof tile, ready);
        else cuda::memcpy_async(&tile[t], &v[96 * round + t], cuda::aligned_size_t<4>(4), ready);
        ready.arrive_and_wait();
        sum = 3 * sum + tile[95 - t];
        auto token = ready.arrive();
        out[96 * blockIdx.x + t] = sum;
        ready.wait(std::move(token));
    }
}
