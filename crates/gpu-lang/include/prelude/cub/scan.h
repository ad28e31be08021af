// Prefix scans.
namespace cub {

template <class T, int Width = 32, int = 0> class WarpScan {
    using Warp = __logical_warp<Width>;

public:
    struct TempStorage {};
    WarpScan(TempStorage&) {}

    T Broadcast(T value, unsigned lane) { return Warp::from(value, lane); }

    // The first lane's `exclusive` is unspecified.
    template <class Op> void Scan(T value, T& inclusive, T& exclusive, Op op) {
#pragma unroll
        for (int delta = 1; delta < Width; delta *= 2) {
            const T earlier = Warp::from(value, max(Warp::lane() - delta, 0));
            if (Warp::lane() >= delta) value = op(earlier, value);
        }
        inclusive = value;
        exclusive = Warp::from(value, max(Warp::lane() - 1, 0));
    }
    template <class Op> void Scan(T value, T& inclusive, T& exclusive, T initial, Op op) {
        T total;
        __scan_from(value, inclusive, exclusive, initial, op, total);
    }

    template <class Op> void InclusiveScan(T value, T& inclusive, Op op) {
        T exclusive;
        Scan(value, inclusive, exclusive, op);
    }
    template <class Op> void InclusiveScan(T value, T& inclusive, Op op, T& total) {
        InclusiveScan(value, inclusive, op);
        total = Broadcast(inclusive, Width - 1);
    }
    template <class Op, class = std::invoke_result_t<Op, T, T>>
    void InclusiveScan(T value, T& inclusive, T initial, Op op) {
        T exclusive;
        Scan(value, inclusive, exclusive, initial, op);
    }
    template <class Op> void InclusiveScan(T value, T& inclusive, T initial, Op op, T& total) {
        T exclusive;
        __scan_from(value, inclusive, exclusive, initial, op, total);
    }
    template <class Op> void ExclusiveScan(T value, T& exclusive, Op op) {
        T inclusive;
        Scan(value, inclusive, exclusive, op);
    }
    template <class Op> void ExclusiveScan(T value, T& exclusive, Op op, T& total) {
        T inclusive;
        Scan(value, inclusive, exclusive, op);
        total = Broadcast(inclusive, Width - 1);
    }
    template <class Op, class = std::invoke_result_t<Op, T, T>>
    void ExclusiveScan(T value, T& exclusive, T initial, Op op) {
        T inclusive;
        Scan(value, inclusive, exclusive, initial, op);
    }
    template <class Op> void ExclusiveScan(T value, T& exclusive, T initial, Op op, T& total) {
        T inclusive;
        __scan_from(value, inclusive, exclusive, initial, op, total);
    }

    template <class... Total> void InclusiveSum(T value, T& inclusive, Total&... total) {
        InclusiveScan(value, inclusive, Sum(), total...);
    }
    template <class... Total> void ExclusiveSum(T value, T& exclusive, Total&... total) {
        ExclusiveScan(value, exclusive, T{}, Sum(), total...);
    }

private:
    // The total leaves `initial` out.
    template <class Op> void __scan_from(T value, T& inclusive, T& exclusive, T initial, Op op, T& total) {
        T own, earlier;
        Scan(value, own, earlier, op);
        total = Broadcast(own, Width - 1);
        inclusive = op(initial, own);
        exclusive = Warp::lane() == 0 ? initial : T(op(initial, earlier));
    }
};

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

template <class T, int Threads> struct __scan_storage {
    T of_warps[(Threads + 31) / 32];
    T prefix;
};

template <class T, int X, BlockScanAlgorithm Algorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1, int = 0>
class BlockScan : __block_collective<__scan_storage<T, X * Y * Z>, X, Y, Z> {
    // What may come before the block's first item.
    struct __nothing {};
    struct __initial {
        T value;
    };
    template <class Op> using __if_operator = std::invoke_result_t<Op, T, T>;

    __GPU_CUB_COLLECTIVE(BlockScan, __scan_storage<T, X * Y * Z>)

    // Each takes one value or an array of them. `last` may be a place for the total, or a function that is given the
    // total and returns what comes before the block.
#define __GPU_CUB_SCANS(Name, is_inclusive, head, Input, Output, count) \
    template <head class Op, class... Last, class = __if_operator<Op>> \
    void Name##Scan(Input, Output, Op op, Last&... last) { \
        __scan<is_inclusive, count>((const T*)&input, (T*)&output, op, __nothing(), last...); \
    } \
    template <head class Op, class... Last, class = __if_operator<Op>> \
    void Name##Scan(Input, Output, T initial, Op op, Last&... last) { \
        __scan<is_inclusive, count>((const T*)&input, (T*)&output, op, __initial{initial}, last...); \
    } \
    template <head class... Last> void Name##Sum(Input, Output, Last&... last) { \
        if constexpr (is_inclusive || !(std::is_same_v<Last, T> && ...)) Name##Scan(input, output, Sum(), last...); \
        else Name##Scan(input, output, T{}, Sum(), last...); \
    }
#define __GPU_CUB_OF_ITEMS int Items,
    __GPU_CUB_SCANS(Inclusive, true, , T input, T& output, 1)
    __GPU_CUB_SCANS(Exclusive, false, , T input, T& output, 1)
    __GPU_CUB_SCANS(Inclusive, true, __GPU_CUB_OF_ITEMS, const T (&input)[Items], T (&output)[Items], Items)
    __GPU_CUB_SCANS(Exclusive, false, __GPU_CUB_OF_ITEMS, const T (&input)[Items], T (&output)[Items], Items)

private:
    // The combination of the values of the earlier threads, which is unspecified in the first.
    template <class Op> T __before(T value, Op op, T& total) {
        typename WarpScan<T>::TempStorage none;
        T inclusive, before;
        WarpScan<T>(none).Scan(value, inclusive, before, op);
        const int warp = __rank / 32;
        if (__rank % 32 == 31 || __rank == __threads - 1) __storage.of_warps[warp] = inclusive;
        __syncthreads();
        total = __storage.of_warps[0];
        for (int other = 1; 32 * other < __threads; other++) {
            if (other == warp) before = __rank % 32 == 0 ? total : T(op(total, before));
            total = op(total, __storage.of_warps[other]);
        }
        return before;
    }

    template <bool IsInclusive, int Items, class Op, class Start, class... Last>
    void __scan(const T* input, T* output, Op op, Start start, Last&... last) {
        constexpr bool has_callback = !(std::is_same_v<Last, T> && ...);
        T total, running = __before(ThreadReduce(*(const T(*)[Items])input, op), op, total);
        bool has_earlier = __rank > 0;
        const auto start_with = [&](T prefix) {
            running = has_earlier ? T(op(prefix, running)) : prefix;
            has_earlier = true;
        };
        if constexpr (has_callback) {
            if (__rank < 32) {
                const T prefix = (last(total), ...);
                if (__rank == 0) __storage.prefix = prefix;
            }
            __syncthreads();
            start_with(__storage.prefix);
        } else {
            ((last = total), ...);
            if constexpr (std::is_same_v<Start, __initial>) start_with(start.value);
            // Programs get away with no barrier between two of CUB's raking scans.
            if constexpr (Algorithm != BLOCK_SCAN_WARP_SCANS) __syncthreads();
        }
#pragma unroll
        for (int i = 0; i < Items; i++) {
            const T next = has_earlier || i > 0 ? T(op(running, input[i])) : input[i];
            output[i] = IsInclusive ? next : running;
            running = next;
        }
    }
};

}  // namespace cub
