// Loading, storing and rearranging a tile of items.
namespace cub {

// An arrangement gives the place in the tile of a thread's item.
template <int Items> struct __blocked {
    int rank;
    int operator()(int item) const { return rank * Items + item; }
};
template <int Threads> struct __striped {
    int rank;
    int operator()(int item) const { return item * Threads + rank; }
};
template <int Items, int Width = 32> struct __warp_striped {
    int rank;
    int operator()(int item) const { return rank / Width * Width * Items + item * Width + rank % Width; }
};

template <class Place, class Iterator, class T, int Items>
inline void __load(Place place, Iterator from, T (&items)[Items], int valid = 0x7fffffff) {
#pragma unroll
    for (int i = 0; i < Items; i++)
        if (valid == 0x7fffffff || place(i) < valid) items[i] = from[place(i)];
}
template <class Place, class Iterator, class T, int Items, class Default>
inline void __load(Place place, Iterator from, T (&items)[Items], int valid, Default otherwise) {
#pragma unroll
    for (T& item : items) item = otherwise;
    __load(place, from, items, valid);
}
template <class Place, class Iterator, class T, int Items>
inline void __store(Place place, Iterator to, const T (&items)[Items], int valid = 0x7fffffff) {
#pragma unroll
    for (int i = 0; i < Items; i++)
        if (valid == 0x7fffffff || place(i) < valid) to[place(i)] = items[i];
}

#define __GPU_CUB_DIRECT(Name, head, ...) \
    template <head class Iterator, class T, int Items, class... Bounds> \
    inline void LoadDirect##Name(int rank, Iterator from, T(&items)[Items], Bounds... bounds) { \
        __load(__VA_ARGS__{rank}, from, items, bounds...); \
    } \
    template <head class Iterator, class T, int Items, class... Bounds> \
    inline void StoreDirect##Name(int rank, Iterator to, T(&items)[Items], Bounds... bounds) { \
        __store(__VA_ARGS__{rank}, to, items, bounds...); \
    }
#define __GPU_CUB_OF_THREADS int Threads,
__GPU_CUB_DIRECT(Blocked, , __blocked<Items>)
__GPU_CUB_DIRECT(BlockedVectorized, , __blocked<Items>)
__GPU_CUB_DIRECT(Striped, __GPU_CUB_OF_THREADS, __striped<Threads>)
__GPU_CUB_DIRECT(WarpStriped, , __warp_striped<Items>)

// All the algorithms but the striped ones give the blocked arrangement, and here they go straight to memory.
#define __GPU_CUB_ALGORITHMS(Name, NAME) \
    enum Block##Name##Algorithm{ \
        BLOCK_##NAME##_DIRECT,    BLOCK_##NAME##_STRIPED,        BLOCK_##NAME##_VECTORIZE, \
        BLOCK_##NAME##_TRANSPOSE, BLOCK_##NAME##_WARP_TRANSPOSE, BLOCK_##NAME##_WARP_TRANSPOSE_TIMESLICED, \
    }; \
    enum Warp##Name##Algorithm{ \
        WARP_##NAME##_DIRECT, WARP_##NAME##_STRIPED, WARP_##NAME##_VECTORIZE, WARP_##NAME##_TRANSPOSE};
#define __GPU_CUB_MOVER(Class, Name, function, is_striped, threads, rank) \
    struct TempStorage {}; \
    Class() = default; \
    Class(TempStorage&) {} \
    template <class Iterator, class... Bounds> void Name(Iterator tile, T(&items)[Items], Bounds... bounds) { \
        function(std::conditional_t<is_striped, __striped<threads>, __blocked<Items>>{rank}, tile, items, bounds...); \
    }
#define __GPU_CUB_MOVERS(Name, NAME, function) \
    __GPU_CUB_ALGORITHMS(Name, NAME) \
    template < \
        class T, int X, int Items, Block##Name##Algorithm Algorithm = BLOCK_##NAME##_DIRECT, int Y = 1, int Z = 1, \
        int = 0> \
    struct Block##Name { \
        __GPU_CUB_MOVER( \
            Block##Name, Name, function, Algorithm == BLOCK_##NAME##_STRIPED, X * Y * Z, RowMajorTid(X, Y, Z)) \
    }; \
    template <class T, int Items, Warp##Name##Algorithm Algorithm = WARP_##NAME##_DIRECT, int Width = 32, int = 0> \
    struct Warp##Name { \
        __GPU_CUB_MOVER( \
            Warp##Name, Name, function, Algorithm == WARP_##NAME##_STRIPED, Width, __logical_warp<Width>::lane()) \
    };
__GPU_CUB_MOVERS(Load, LOAD, __load)
__GPU_CUB_MOVERS(Store, STORE, __store)

// Each exchange takes its items in place, or from one array into another.
#define __GPU_CUB_EXCHANGE(Name, from, wait, to) \
    template <class Output> void Name(const T(&input)[Items], Output(&output)[Items]) { \
        __store(from, __storage, input); \
        wait; \
        __load(to, __storage, output); \
    } \
    void Name(T(&items)[Items]) { Name(items, items); }
#define __GPU_CUB_SCATTER(Name, is_wanted, wait, to) \
    template <class Output, class Rank> \
    void Name(const T(&input)[Items], Output(&output)[Items], Rank(&ranks)[Items]) { \
        for (int i = 0; i < Items; i++) \
            if (is_wanted) __storage[ranks[i]] = input[i]; \
        wait; \
        __load(to, __storage, output); \
    } \
    template <class Rank> void Name(T(&items)[Items], Rank(&ranks)[Items]) { Name(items, items, ranks); }

template <class T, int X, int Items, bool = false, int Y = 1, int Z = 1, int = 0>
class BlockExchange : __block_collective<T[X * Y * Z * Items], X, Y, Z> {
    using Blocked = __blocked<Items>;
    using Striped = __striped<X * Y * Z>;
    using WarpStriped = __warp_striped<Items, (X * Y * Z < 32 ? X * Y * Z : 32)>;
    __GPU_CUB_COLLECTIVE(BlockExchange, T[X * Y * Z * Items])

    __GPU_CUB_EXCHANGE(StripedToBlocked, Striped{__rank}, __syncthreads(), Blocked{__rank})
    __GPU_CUB_EXCHANGE(BlockedToStriped, Blocked{__rank}, __syncthreads(), Striped{__rank})
    __GPU_CUB_EXCHANGE(WarpStripedToBlocked, WarpStriped{__rank}, __syncwarp(), Blocked{__rank})
    __GPU_CUB_EXCHANGE(BlockedToWarpStriped, Blocked{__rank}, __syncwarp(), WarpStriped{__rank})
    __GPU_CUB_SCATTER(ScatterToBlocked, true, __syncthreads(), Blocked{__rank})
    __GPU_CUB_SCATTER(ScatterToStriped, true, __syncthreads(), Striped{__rank})
    __GPU_CUB_SCATTER(ScatterToStripedGuarded, ranks[i] >= 0, __syncthreads(), Striped{__rank})
    template <class Output, class Rank, class Flag>
    void ScatterToStripedFlagged(
        const T (&input)[Items], Output (&output)[Items], Rank (&ranks)[Items], Flag (&is_valid)[Items]) {
        int guarded[Items];
        for (int i = 0; i < Items; i++) guarded[i] = is_valid[i] ? int(ranks[i]) : -1;
        ScatterToStripedGuarded(input, output, guarded);
    }
};

enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };

template <class T, int Items, int Width = 32, int = 0> class WarpExchange {
    using Warp = __logical_warp<Width>;
    using Blocked = __blocked<Items>;
    using Striped = __striped<Width>;
    T* const __storage;

public:
    struct TempStorage : Uninitialized<T[Width * Items]> {};
    WarpExchange(TempStorage& storage) : __storage(storage.Alias()) {}
    __GPU_CUB_EXCHANGE(StripedToBlocked, Striped{Warp::lane()}, __syncwarp(Warp::mask()), Blocked{Warp::lane()})
    __GPU_CUB_EXCHANGE(BlockedToStriped, Blocked{Warp::lane()}, __syncwarp(Warp::mask()), Striped{Warp::lane()})
    __GPU_CUB_SCATTER(ScatterToStriped, true, __syncwarp(Warp::mask()), Striped{Warp::lane()})
};

}  // namespace cub
