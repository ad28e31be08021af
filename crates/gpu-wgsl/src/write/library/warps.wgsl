// `__syncwarp`. On Vulkan a bare `subgroupBarrier` orders no memory, so `order_warp_barriers` finds
// these two by name and says which.

fn subgroup_sync() {
    subgroupBarrier();
}

fn subgroup_sync_buffers() {
    subgroupBarrier();
}
