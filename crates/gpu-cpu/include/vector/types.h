// The types of generated vector code. `__GPU_LANES` threads fill one register with 32-bit values.
namespace {
namespace __gpu {

#define __GPU_INLINE __gpu_always_inline
#define __GPU_UNROLL _Pragma("GCC unroll 16")

// An operand of inline assembly that may be a register or memory. Given the choice, clang always takes memory.
#ifdef __clang__
#define __GPU_EITHER "v"
#else
#define __GPU_EITHER "vm"
#endif

using u8 = unsigned char;
using u16 = unsigned short;
using i64 = long long;

constexpr u32 lanes = __GPU_LANES, every_lane = (1u << lanes) - 1;

template <class T, u32 count> struct Native {
    typedef T type __attribute__((vector_size(sizeof(T) * count)));
};
template <class T> using Whole = typename Native<T, lanes>::type;
template <class T> using Half = typename Native<T, lanes / 2>::type;
// 64-bit values take two registers. Compilers keep a vector type of that size in memory, and
// g++ does the same with one of these that is declared const.
template <class H> struct Two {
    H low, high;
};

template <class T, bool = sizeof(T) == 8> struct VectorOf {
    using type = Whole<T>;
};
template <class T> struct VectorOf<T, true> {
    using type = Two<Half<T>>;
};
template <class T> using Vector = typename VectorOf<T>::type;

using I = Vector<u32>;
using S = Vector<int>;
using F = Vector<float>;
using L = Vector<u64>;
using D = Vector<double>;

// A mask of lanes.
#if __GPU_LANES == 16
using M = u16;
#define __GPU_LOW_LANES 0, 1, 2, 3, 4, 5, 6, 7
#define __GPU_HIGH_LANES 8, 9, 10, 11, 12, 13, 14, 15
#elif __GPU_LANES == 8
using M = S;
#define __GPU_LOW_LANES 0, 1, 2, 3
#define __GPU_HIGH_LANES 4, 5, 6, 7
#else
using M = S;
#define __GPU_LOW_LANES 0, 1
#define __GPU_HIGH_LANES 2, 3
#endif
constexpr I lane_numbers = {__GPU_LOW_LANES, __GPU_HIGH_LANES};

template <class To, class From> __GPU_INLINE To cast(From from) {
    if constexpr (sizeof from > 8) return To(from);
    else return __gpu_bits<To>(from);
}
template <class To, class H> __GPU_INLINE To cast(Two<H> from) {
    return {(decltype(To::low))from.low, (decltype(To::low))from.high};
}

template <class T> struct Unaligned {
    typedef T type __attribute__((aligned(1)));
};
// An offset that is added to a pointer stays in the instruction; one added to a number is hoisted, and takes a
// register. g++ turns the one into the other if the cast is in the same expression.
#define POINTER(base) \
    ({ \
        char* pointer = (char*)(base); \
        pointer; \
    })
#define AT(T, base, offset) (*(Unaligned<T>::type*)(POINTER(base) + (offset)))
template <class T> __GPU_INLINE T load(u64 address) { return *(const typename Unaligned<T>::type*)address; }
template <class T> __GPU_INLINE void store(u64 address, T value) { *(typename Unaligned<T>::type*)address = value; }
template <> __GPU_INLINE L load(u64 address) {
    return {load<Half<u64>>(address), load<Half<u64>>(address + 4 * lanes)};
}
template <> __GPU_INLINE D load(u64 address) { return cast<D>(load<L>(address)); }
template <class H> __GPU_INLINE void store(u64 address, Two<H> value) {
    store(address, value.low), store(address + 4 * lanes, value.high);
}

#if defined(__clang__) || __GNUC__ >= 12
#define shuffle(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
template <class V> __GPU_INLINE auto low(V v) { return shuffle(v, v, __GPU_LOW_LANES); }
template <class V> __GPU_INLINE auto high(V v) { return shuffle(v, v, __GPU_HIGH_LANES); }
template <class H> __GPU_INLINE auto join(H a, H b) { return shuffle(a, b, __GPU_LOW_LANES, __GPU_HIGH_LANES); }
#else
#define shuffle(a, b, ...) __builtin_shuffle(a, b, I{__VA_ARGS__})
template <class V> __GPU_INLINE auto low(V v) { return cast<Two<Half<decltype(+v[0])>>>(v).low; }
template <class V> __GPU_INLINE auto high(V v) { return cast<Two<Half<decltype(+v[0])>>>(v).high; }
template <class H> __GPU_INLINE auto join(H a, H b) {
    const H both[] = {a, b};
    return load<Whole<decltype(+a[0])>>(u64(both));
}
#endif

__GPU_INLINE I splat(u32 x) { return x - I{}; }
__GPU_INLINE F splat(float x) { return x - F{}; }
__GPU_INLINE L splat(u64 x) { return {x - Half<u64>{}, x - Half<u64>{}}; }
__GPU_INLINE D splat(double x) { return {x - Half<double>{}, x - Half<double>{}}; }

// The same bits with a sign, and without.
__GPU_INLINE int sig(u32 x) { return x; }
__GPU_INLINE i64 sig(u64 x) { return x; }
__GPU_INLINE S sig(I x) { return S(x); }
__GPU_INLINE Vector<i64> sig(L x) { return cast<Vector<i64>>(x); }
__GPU_INLINE u32 uns(int x) { return x; }
__GPU_INLINE u64 uns(i64 x) { return x; }
__GPU_INLINE I uns(S x) { return I(x); }
__GPU_INLINE L uns(Vector<i64> x) { return cast<L>(x); }

#define __GPU_OPERATOR(op) \
    template <class H> __GPU_INLINE Two<H> operator op(Two<H> a, Two<H> b) { \
        return {a.low op b.low, a.high op b.high}; \
    } \
    template <class H, class T> __GPU_INLINE Two<H> operator op(Two<H> a, T b) { return {a.low op b, a.high op b}; }
__GPU_OPERATOR(+)
__GPU_OPERATOR(-)
__GPU_OPERATOR(*)
__GPU_OPERATOR(/)
__GPU_OPERATOR(%)
__GPU_OPERATOR(&)
__GPU_OPERATOR(|)
__GPU_OPERATOR(^)
__GPU_OPERATOR(<<)
__GPU_OPERATOR(>>)
template <class H> __GPU_INLINE Two<H> operator-(Two<H> a) { return {-a.low, -a.high}; }
template <class H> __GPU_INLINE Two<H> operator~(Two<H> a) { return {~a.low, ~a.high}; }

// Converts each lane's number to a `T`.
template <class T, class V> __GPU_INLINE auto convert(V v) {
    if constexpr (sizeof v <= 8) return T(v);
    else if constexpr (sizeof(T) == 4) return __builtin_convertvector(v, Whole<T>);
    else return Vector<T>{__builtin_convertvector(low(v), Half<T>), __builtin_convertvector(high(v), Half<T>)};
}
template <class T, class H> __GPU_INLINE Vector<T> convert(Two<H> v) {
    const Half<T> a = __builtin_convertvector(v.low, Half<T>), b = __builtin_convertvector(v.high, Half<T>);
    if constexpr (sizeof(T) == 4) return join(a, b);
    else return {a, b};
}

// A vector laid out in memory, to be used a lane at a time.
template <class T> struct alignas(4 * lanes) Cells {
    T at[lanes];
    Cells() = default;
    __GPU_INLINE Cells(Vector<T> v) { store(u64(at), v); }
    __GPU_INLINE T& operator[](u32 lane) { return at[lane]; }
    __GPU_INLINE Vector<T> vector() const { return load<Vector<T>>(u64(at)); }
};

#define for_each_lane(bits) for (u32 left = bits, lane; left && (lane = __builtin_ctz(left), true); left &= left - 1)
#define for_each_part(count) _Pragma("GCC unroll 1") for (u32 part = 0; part < count; part++)
// Unrolled in full, it takes its operands from registers, and not from memory that was only just written.
#define for_every_lane _Pragma("GCC unroll 16") for (u32 lane = 0; lane < lanes; lane++)

// What a lane holds of `E`, which is one of the four unsigned types.
template <class E> using Register = Vector<decltype(E() + 0u)>;

}  // namespace __gpu
}  // namespace
