#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// One atomic for all the lanes that arrive together, which must all have the same counter.
__device__ int count_together(int* counter) {
    const cg::coalesced_group group = cg::coalesced_threads();
    int first;
    if (group.thread_rank() == 0) first = atomicAdd(counter, group.size());
    return group.shfl(first, 0) + group.thread_rank();
}

__global__ void active(const int* v, unsigned* masks, int* counters, int* tickets) {
    const int t = threadIdx.x, x = v[t];
    masks[t] = __activemask();
    if (t % 7 == 6) return;
    if (x > 0) tickets[t] = count_together(&counters[0]);
    else tickets[t] = 1000 + count_together(&counters[1]);
    for (int round = 0; round < 4; round++)
        if (x >> round & 1) count_together(&counters[2 + round]);
}
