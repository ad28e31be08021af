#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

__device__ int sum_through_memory(cg::thread_group group, int* scratch, int value) {
    for (int step = group.size() / 2; step > 0; step /= 2) {
        scratch[group.thread_rank()] = value;
        group.sync();
        if (group.thread_rank() < step) value += scratch[group.thread_rank() + step];
        group.sync();
    }
    return group.thread_rank() == 0 ? value : 0;
}

__global__ void groups(const int* v, int* out) {
    __shared__ int staged[128], scratch[128];
    const cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, staged, v + 128 * blockIdx.x, sizeof staged);
    cg::wait(block);
    const int t = block.thread_rank(), x = staged[127 - t];
    out += 24 * cg::this_grid().thread_rank();

    const auto wide = cg::tiled_partition<64>(block);
    *out++ = cg::reduce(wide, x, cg::plus<int>()), *out++ = wide.shfl(x, 40), *out++ = wide.any(x > 990), *out++ = wide.meta_group_rank();
    const auto warp = cg::tiled_partition<32>(block);
    const auto quad = cg::tiled_partition<4>(warp);
    *out++ = cg::inclusive_scan(warp, x), *out++ = cg::exclusive_scan(quad, x), *out++ = cg::inclusive_scan(quad, x, cg::greater<int>());
    *out++ = quad.meta_group_rank() * 100 + quad.meta_group_size(), *out++ = quad.match_any(x & 1), *out++ = quad.shfl_xor(make_int3(1, 2, x), 3).z;
    *out++ = sum_through_memory(block, scratch, x);
    *out++ = sum_through_memory(cg::tiled_partition(block, 16), scratch + (t & -16), x);

    const cg::coalesced_group same = cg::labeled_partition(warp, x & 3), side = cg::binary_partition(warp, x > 0);
    *out++ = same.size() * 100 + same.thread_rank(), *out++ = cg::reduce(same, x, cg::less<int>()), *out++ = cg::exclusive_scan(same, x);
    *out++ = same.shfl(x, 0), *out++ = same.ballot(x > 0), *out++ = side.shfl_down(x, 2), *out++ = side.shfl_up(x, 1);
    *out++ = side.all(x > -900), *out++ = cg::reduce(side, x, cg::bit_xor<int>());
    *out++ = __reduce_add_sync(__match_any_sync(~0u, x & 7), x);
    int all;
    *out++ = __match_all_sync(~0u, t / 32, &all) + all, *out++ = __uni_sync(~0u, x > -990);
}
