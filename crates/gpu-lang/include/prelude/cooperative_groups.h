// Cooperative groups: blocks, tiles and coalesced groups, with their reductions and scans.
#pragma once
#include <gpu/async_copy.h>

namespace cooperative_groups {

// Any group: the whole block, or some lanes of the calling thread's warp.
class thread_group {
protected:
    unsigned __lanes;  // 0 for a block or a tile of several warps
    unsigned __size, __rank;

public:
    thread_group(unsigned lanes, unsigned size, unsigned rank) : __lanes(lanes), __size(size), __rank(rank) {}
    unsigned size() const { return __size; }
    unsigned num_threads() const { return __size; }
    unsigned thread_rank() const { return __rank; }
    unsigned __mask() const { return __lanes; }
    void sync() const {
        if (__lanes) __gpu_warp_barrier(__lanes);
        else if (__size == blockDim.x * blockDim.y * blockDim.z) __syncthreads();
        else __gpu_tile_barrier(__size);
    }
};

class thread_block : public thread_group {
public:
    thread_block() : thread_group(0, size(), thread_rank()) {}
    static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned num_threads() { return size(); }
    static unsigned thread_rank() { return __gpu_rank(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
    static void sync() { __syncthreads(); }
};

// Tiles of several warps find their own scratch memory, so this holds nothing.
template <unsigned MaxThreads = 1024> struct block_tile_memory {};
inline thread_block this_thread_block() { return {}; }
template <unsigned MaxThreads> inline thread_block this_thread_block(block_tile_memory<MaxThreads>&) { return {}; }

class grid_group {
public:
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 block_index() { return blockIdx; }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() {
        return blockIdx.x + gridDim.x * (blockIdx.y + 1ull * gridDim.y * blockIdx.z);
    }
    static unsigned long long size() { return num_blocks() * thread_block::size(); }
    static unsigned long long num_threads() { return size(); }
    static unsigned long long thread_rank() { return block_rank() * thread_block::size() + __gpu_rank(); }
    static bool is_valid() { return true; }
    __gpu_always_inline static void sync() { __gpu_grid_sync(); }
};
inline grid_group this_grid() { return {}; }

// The exchanges that a group gets from its `__from`, the value of the thread of some rank.
template <class Group> class __exchanges : public thread_group {
protected:
    unsigned __meta_size, __meta_rank;
    const Group& __self() const { return static_cast<const Group&>(*this); }
    unsigned __by_rank(unsigned lanes) const {
        unsigned ranks = 0, rank = 0;
        for (unsigned left = __lanes; left; left &= left - 1) ranks |= unsigned((lanes & left & -left) != 0) << rank++;
        return ranks;
    }

public:
    __exchanges(thread_group group, unsigned meta_size, unsigned meta_rank)
        : thread_group(group), __meta_size(meta_size), __meta_rank(meta_rank) {}
    unsigned meta_group_size() const { return __meta_size; }
    unsigned meta_group_rank() const { return __meta_rank; }
    template <class T> T shfl(T value, int source) const { return __self().__from(value, unsigned(source) % __size); }
    template <class T> T shfl_up(T value, unsigned delta) const {
        return __self().__from(value, __rank >= delta ? __rank - delta : __rank);
    }
    template <class T> T shfl_down(T value, unsigned delta) const {
        return __self().__from(value, delta < __size - __rank ? __rank + delta : __rank);
    }
    template <class T> T shfl_xor(T value, unsigned flip) const {
        return __self().__from(value, (__rank ^ flip) < __size ? __rank ^ flip : __rank);
    }
    int any(int vote) const {
        return __self().__reduce(int(vote != 0), [](int a, int b) { return a | b; });
    }
    int all(int vote) const { return !any(!vote); }
    unsigned ballot(int vote) const { return __by_rank(__ballot_sync(__lanes, vote)); }
    template <class T> unsigned match_any(T value) const { return __by_rank(__match_any_sync(__lanes, value)); }
    template <class T> unsigned match_all(T value, int& all) const {
        return __by_rank(__match_all_sync(__lanes, value, &all));
    }
};

class coalesced_group : public __exchanges<coalesced_group> {
public:
    explicit coalesced_group(unsigned lanes, unsigned meta_size = 1, unsigned meta_rank = 0)
        : __exchanges(
              {lanes, unsigned(__popc(lanes)), unsigned(__popc(lanes & ((1u << __gpu_lane()) - 1)))}, meta_size,
              meta_rank) {}
    template <class T> T __from(T value, unsigned rank) const {
        return __gpu_move(__lanes, value, __fns(__lanes, 0, rank + 1));
    }
    template <class T, class Op> T __reduce(T value, Op op) const { return __gpu_fold(__lanes, value, op); }
};
inline coalesced_group coalesced_threads() { return coalesced_group(__gpu_active_mask()); }

inline thread_group __aligned_tile(unsigned size) {
    const unsigned lanes = size > 32 ? 0 : ~0u >> (32 - size) << (__gpu_lane() & -size);
    return {lanes, size, __gpu_rank() & (size - 1)};
}

template <unsigned Size, class Parent = void>
class thread_block_tile : public __exchanges<thread_block_tile<Size, Parent>> {
    static_assert(Size > 0 && Size <= 1024 && (Size & (Size - 1)) == 0, "a tile's size is a power of two");

public:
    thread_block_tile(unsigned meta_size, unsigned meta_rank)
        : __exchanges<thread_block_tile>(__aligned_tile(Size), meta_size, meta_rank) {}
    template <class Other>
    thread_block_tile(const thread_block_tile<Size, Other>& tile)
        : thread_block_tile(tile.meta_group_size(), tile.meta_group_rank()) {}
    static constexpr unsigned size() { return Size; }
    static constexpr unsigned num_threads() { return Size; }

    template <class T> T __from(T value, unsigned rank) const {
        if constexpr (Size <= 32) {
            return __gpu_move(this->__lanes, value, (__gpu_lane() & -Size) + rank);
        } else {
            __shared__ char board[1024][sizeof(T)];
            memcpy(board[__gpu_rank()], &value, sizeof(T));
            __gpu_tile_barrier(Size);
            memcpy(&value, board[(__gpu_rank() & -Size) + rank], sizeof(T));
            __gpu_tile_barrier(Size);
            return value;
        }
    }
    template <class T, class Op> T __reduce(T value, Op op) const {
        for (unsigned flip = Size / 2; flip > 0; flip /= 2) value = op(value, __from(value, this->__rank ^ flip));
        return value;
    }
};

template <unsigned Size, class Parent> inline thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
    return {(parent.size() + Size - 1) / Size, parent.thread_rank() / Size};
}
inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
    const unsigned tile = parent.thread_rank() / size;
    unsigned lanes = 0, rank = 0;
    for (unsigned left = parent.__mask(); left; left &= left - 1) lanes |= rank++ / size == tile ? left & -left : 0;
    return coalesced_group(lanes, (parent.size() + size - 1) / size, tile);
}
inline thread_group tiled_partition(const thread_group& parent, unsigned size) {
    return parent.__mask() ? tiled_partition(coalesced_group(parent.__mask()), size) : __aligned_tile(size);
}
inline thread_block_tile<1> this_thread() { return {1, 0}; }

// Parts are numbered in the order of their first lanes.
template <class Group, class Label> inline coalesced_group labeled_partition(const Group& parent, Label label) {
    const unsigned lanes = __gpu_match(parent.__mask(), (unsigned long long)label), first = lanes & -lanes;
    const unsigned leaders = __gpu_ballot(parent.__mask(), first == 1u << __gpu_lane());
    return coalesced_group(lanes, __popc(leaders), __popc(leaders & (first - 1)));
}
template <class Group> inline coalesced_group binary_partition(const Group& parent, bool side) {
    const unsigned lanes = __gpu_match(parent.__mask(), side);
    return lanes == parent.__mask() ? coalesced_group(lanes) : coalesced_group(lanes, 2, side);
}

template <class Group> __gpu_always_inline void sync(const Group& group) { group.sync(); }
template <class Group> inline auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> inline auto group_size(const Group& group) { return group.size(); }

// `less` and `greater` give the lesser and the greater value, not a truth.
#define __GPU_GROUP_OPERATOR(name, ...) \
    template <class T> struct name { \
        T operator()(T a, T b) const { return __VA_ARGS__; } \
    };
__GPU_GROUP_OPERATOR(plus, a + b)
__GPU_GROUP_OPERATOR(less, b < a ? b : a)
__GPU_GROUP_OPERATOR(greater, a < b ? b : a)
__GPU_GROUP_OPERATOR(bit_and, a& b)
__GPU_GROUP_OPERATOR(bit_or, a | b)
__GPU_GROUP_OPERATOR(bit_xor, a ^ b)

template <class Group, class T, class Op> inline auto reduce(const Group& group, T value, Op op) {
    return group.__reduce(decltype(op(value, value))(value), op);
}
template <class Group, class T, class Op = plus<T>> inline T inclusive_scan(const Group& group, T value, Op op = {}) {
    for (unsigned delta = 1; delta < group.size(); delta *= 2) {
        const T earlier = group.shfl_up(value, delta);
        if (group.thread_rank() >= delta) value = op(value, earlier);
    }
    return value;
}
template <class Group, class T, class Op = plus<T>> inline T exclusive_scan(const Group& group, T value, Op op = {}) {
    const T earlier = group.shfl_up(inclusive_scan(group, value, op), 1);
    return group.thread_rank() == 0 ? T{} : earlier;
}

template <class Group, class F, class... Args>
inline void invoke_one(const Group& group, F&& function, Args&&... args) {
    if (group.thread_rank() == 0) function(static_cast<Args&&>(args)...);
}
template <class Group, class F, class... Args>
inline auto invoke_one_broadcast(const Group& group, F&& function, Args&&... args) {
    std::decay_t<decltype(function(static_cast<Args&&>(args)...))> result{};
    if (group.thread_rank() == 0) result = function(static_cast<Args&&>(args)...);
    return group.shfl(result, 0);
}

template <class Group, class To, class From>
inline void __gpu_start_copies(const Group& group, To* to, const From* from, size_t bytes) {
    using Unit = std::conditional_t<std::is_same_v<To, From> && !std::is_void_v<To>, To, char>;
    const unsigned units = bytes / sizeof(Unit);
    for (unsigned at = group.thread_rank(); at < units; at += group.size())
        __gpu_start_copy((Unit*)to + at, (const Unit*)from + at, sizeof(Unit));
    if (bytes % sizeof(Unit) && group.thread_rank() == 0)
        __gpu_start_copy((Unit*)to + units, (const Unit*)from + units, bytes % sizeof(Unit));
}
template <class Group, class To, class From>
inline void memcpy_async(const Group& group, To* to, const From* from, size_t bytes) {
    __gpu_start_copies(group, to, from, bytes);
    __pipeline_commit();
}
template <class Group, class T>
inline void memcpy_async(const Group& group, T* to, size_t room, const T* from, size_t count) {
    memcpy_async(group, to, from, (room < count ? room : count) * sizeof(T));
}
template <class Group> inline void wait(const Group& group) { __pipeline_wait_prior(0), group.sync(); }
template <unsigned Stages, class Group> inline void wait_prior(const Group& group) {
    __pipeline_wait_prior(Stages), group.sync();
}

// Where CUDA 11 kept the tiles of several warps.
namespace experimental {
template <unsigned Communication = 8, unsigned MaxThreads = 1024>
using block_tile_memory = cooperative_groups::block_tile_memory<MaxThreads>;
using cooperative_groups::this_thread_block;
using cooperative_groups::tiled_partition;
}  // namespace experimental

}  // namespace cooperative_groups
