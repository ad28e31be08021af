// Reductions. They keep the order of their operands, and only the first thread has the result.
namespace cub {

template <class T, int Width = 32, int = 0> class WarpReduce {
    using Warp = __logical_warp<Width>;

    // Over the lanes from this one up to `end`.
    template <class Op> static T __up_to(T value, Op op, int end) {
#pragma unroll
        for (int delta = 1; delta < Width; delta *= 2) {
            const int source = Warp::lane() + delta;
            const T later = Warp::from(value, source < end ? source : Warp::lane());
            if (source < end) value = op(value, later);
        }
        return value;
    }
    // Up to the next lane that is `distance` past one with a flag.
    template <class Op> static T __segment(T value, bool flag, int distance, Op op) {
        const unsigned ends = (__ballot_sync(Warp::mask(), flag) << distance) & LaneMaskGt();
        return __up_to(value, op, ends ? min(__ffs(ends) - 1 - Warp::first(), Width) : Width);
    }

public:
    struct TempStorage {};
    WarpReduce(TempStorage&) {}

    template <class Op> T Reduce(T value, Op op, int valid = Width) { return __up_to(value, op, min(valid, Width)); }
    template <int Items, class Op> T Reduce(const T (&items)[Items], Op op) {
        return Reduce(ThreadReduce(items, op), op);
    }
    T Sum(T value, int valid = Width) { return Reduce(value, cub::Sum(), valid); }
    T Max(T value, int valid = Width) { return Reduce(value, cub::Max(), valid); }
    T Min(T value, int valid = Width) { return Reduce(value, cub::Min(), valid); }
    template <int Items> T Sum(const T (&items)[Items]) { return Reduce(items, cub::Sum()); }

    template <class Flag, class Op> T HeadSegmentedReduce(T value, Flag is_head, Op op) {
        return __segment(value, is_head, 0, op);
    }
    template <class Flag, class Op> T TailSegmentedReduce(T value, Flag is_tail, Op op) {
        return __segment(value, is_tail, 1, op);
    }
    template <class Flag> T HeadSegmentedSum(T value, Flag is_head) { return __segment(value, is_head, 0, cub::Sum()); }
    template <class Flag> T TailSegmentedSum(T value, Flag is_tail) { return __segment(value, is_tail, 1, cub::Sum()); }
};

enum BlockReduceAlgorithm {
    BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
    BLOCK_REDUCE_RAKING,
    BLOCK_REDUCE_WARP_REDUCTIONS,
    BLOCK_REDUCE_WARP_REDUCTIONS_NONDETERMINISTIC,
};

template <class T, int X, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1, int = 0>
class BlockReduce : __block_collective<T[(X * Y * Z + 31) / 32], X, Y, Z> {
    __GPU_CUB_COLLECTIVE(BlockReduce, T[(X * Y * Z + 31) / 32])

    template <class Op> T Reduce(T value, Op op, int valid = __threads) {
        const int count = min(valid, __threads), warp = __rank / 32;
        typename WarpReduce<T>::TempStorage none;
        const bool are_whole = count == __threads && __threads % 32 == 0;
        value = WarpReduce<T>(none).Reduce(value, op, are_whole ? 32 : count - 32 * warp);
        if (__rank % 32 == 0) __storage[warp] = value;
        __syncthreads();
        if (__rank == 0) {
            for (int other = 1; 32 * other < count; other++) value = op(value, __storage[other]);
        }
        return value;
    }
    template <int Items, class Op> T Reduce(const T (&items)[Items], Op op) {
        return Reduce(ThreadReduce(items, op), op);
    }
    T Sum(T value, int valid = __threads) { return Reduce(value, cub::Sum(), valid); }
    template <int Items> T Sum(const T (&items)[Items]) { return Reduce(items, cub::Sum()); }
};

}  // namespace cub
