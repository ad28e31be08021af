// CUB's operators, small types and macros, and what its collectives share.
#define CUB_MAJOR_VERSION 2
#define CUB_MINOR_VERSION 7
#define CUB_SUBMINOR_VERSION 0
#define CUB_VERSION 200700
#define CUB_PTX_ARCH __CUDA_ARCH__
#define CUB_PTX_WARP_THREADS 32
#define CUB_PTX_LOG_WARP_THREADS 5
#define CUB_WARP_THREADS(unused) 32
#define CUB_RUNTIME_FUNCTION __host__
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#define CUB_QUOTIENT_FLOOR(x, y) ((x) / (y))
#define CUB_QUOTIENT_CEILING(x, y) (((x) + (y) - 1) / (y))
#define CUB_ROUND_UP_NEAREST(x, y) (CUB_QUOTIENT_CEILING(x, y) * (y))
#define CUB_ROUND_DOWN_NEAREST(x, y) ((x) / (y) * (y))
#include <gpu/cccl.h>

namespace cub {

struct NullType {};
template <int N> struct Int2Type {
    enum { VALUE = N };
};
template <int N> struct Log2 {
    enum { VALUE = N <= 1 ? 0 : 1 + Log2<(N + 1) / 2>::VALUE };
};
template <> struct Log2<1> {
    enum { VALUE = 0 };
};
template <int N> struct PowerOfTwo {
    enum { VALUE = (N & (N - 1)) == 0 };
};
template <class T> struct Traits {
    static constexpr T Max() { return std::numeric_limits<T>::max(); }
    static constexpr T Lowest() { return std::numeric_limits<T>::lowest(); }
};
template <class T> struct FpLimits : Traits<T> {};

// Room for a T that no constructor touches, as shared memory needs.
template <class T> struct Uninitialized {
    alignas(T) char __bytes[sizeof(T)];
    T& Alias() { return *(T*)__bytes; }
};

template <class K, class V> struct KeyValuePair {
    using Key = K;
    using Value = V;
    K key;
    V value;
    KeyValuePair() = default;
    constexpr KeyValuePair(const K& key, const V& value) : key(key), value(value) {}
    bool operator!=(const KeyValuePair& other) const { return key != other.key || value != other.value; }
};

using Sum = std::plus<>;
using Difference = std::minus<>;
using Division = std::divides<>;
using Equality = std::equal_to<>;
using Inequality = std::not_equal_to<>;
using Max = cuda::maximum<>;
using Min = cuda::minimum<>;
// Of equal values, these two take the one with the lesser key.
struct ArgMax {
    template <class Pair> Pair operator()(const Pair& a, const Pair& b) const {
        return b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a;
    }
};
struct ArgMin {
    template <class Pair> Pair operator()(const Pair& a, const Pair& b) const {
        return b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a;
    }
};

template <class A, class B> constexpr A DivideAndRoundUp(A a, B b) { return a / b + (a % b != 0); }
inline unsigned LaneId() { return __gpu_lane(); }
inline unsigned WarpId() { return __gpu_rank() / 32; }
inline unsigned LaneMaskLt() { return ~(~0u << __gpu_lane()); }
inline unsigned LaneMaskLe() { return ~(~1u << __gpu_lane()); }
inline unsigned LaneMaskGt() { return ~1u << __gpu_lane(); }
inline unsigned LaneMaskGe() { return ~0u << __gpu_lane(); }
inline int RowMajorTid(int x, int y, int z) {
    return threadIdx.x + (y == 1 ? 0 : x * threadIdx.y) + (z == 1 ? 0 : x * y * threadIdx.z);
}
inline void CTA_SYNC() { __syncthreads(); }
inline void WARP_SYNC(unsigned mask) { __syncwarp(mask); }

template <int Width, class T> inline T ShuffleIndex(T value, int source, unsigned mask) {
    return __gpu_move(mask, value, __gpu_lane_at(source, Width));
}
template <int Width, class T> inline T ShuffleUp(T value, int delta, int first, unsigned mask) {
    const int lane = __gpu_lane();
    return __gpu_move(mask, value, lane % Width - delta >= first ? lane - delta : lane);
}
template <int Width, class T> inline T ShuffleDown(T value, int delta, int last, unsigned mask) {
    const int lane = __gpu_lane();
    return __gpu_move(mask, value, lane % Width + delta <= last ? lane + delta : lane);
}

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };
template <CacheLoadModifier Modifier, class Iterator> inline auto ThreadLoad(Iterator from) {
    constexpr bool is_fresh = Modifier == LOAD_CG || Modifier == LOAD_CV || Modifier == LOAD_VOLATILE;
    if constexpr (is_fresh && std::is_pointer_v<Iterator>) return __ldcv(from);
    else return *from;
}
template <CacheStoreModifier Modifier, class Iterator, class T> inline void ThreadStore(Iterator to, T value) {
    *to = value;
    if constexpr (Modifier == STORE_VOLATILE) __gpu_reload();
}

template <class T, int Items, class Op> inline T ThreadReduce(const T (&items)[Items], Op op) {
    T total = items[0];
#pragma unroll
    for (int i = 1; i < Items; i++) total = op(total, items[i]);
    return total;
}

// The lanes that work as one warp. Only if their number is a power of two does a real warp hold several such.
template <int Width> struct __logical_warp {
    static constexpr bool is_divided = PowerOfTwo<Width>::VALUE;
    static int lane() { return is_divided ? __gpu_lane() % Width : __gpu_lane(); }
    static int first() { return __gpu_lane() - lane(); }
    static unsigned mask() { return ~0u >> (32 - Width) << first(); }
    template <class T> static T from(T value, int source) { return __gpu_move(mask(), value, first() + source); }
};

// What each collective of a block has: the memory that its threads share, and their ranks.
template <class Storage, int X, int Y, int Z> class __block_collective {
public:
    struct TempStorage : Uninitialized<Storage> {};
    __block_collective(TempStorage& storage) : __storage(storage.Alias()) {}

protected:
    Storage& __storage;
    const int __rank = RowMajorTid(X, Y, Z);
    // For a collective that is given no memory.
    template <class Owner> static TempStorage& __own_storage() {
        __shared__ TempStorage storage;
        return storage;
    }
};
#define __GPU_CUB_COLLECTIVE(Name, ...) \
    using __Base = __block_collective<__VA_ARGS__, X, Y, Z>; \
    using __Base::__rank; \
    using __Base::__storage; \
    static constexpr int __threads = X * Y * Z; \
\
public: \
    using TempStorage = typename __Base::TempStorage; \
    Name() : __Base(__Base::template __own_storage<Name>()) {} \
    Name(TempStorage& storage) : __Base(storage) {}

}  // namespace cub
