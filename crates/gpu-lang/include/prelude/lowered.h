// The intrinsics of builtin.h for our own front end, which knows each `__ir_` name as one operation of
// the IR (src/ir/op.rs). They take their operands as they come, with no conversion:
//
//   of a float or a double      __ir_{sqrt,rsqrt,abs,floor,ceil,trunc,rint,rounded}(x), __ir_fma(a, b, c)
//   of two numbers of one type  __ir_{min,max}(a, b)
//   of a float, on a GPU        __ir_native_{exp2,log2,sin,cos}(x)
//   of an unsigned              __ir_{count_ones,leading_zeros,reverse_bits}(x), __ir_{mul_high,dot_pairs}(a, b)
//   halves, held in an unsigned __ir_half_to_float(bits), __ir_float_to_half(x)
//   __ir_select(condition, a, b), __ir_refuse("why")
//
// It also knows __builtin_{bit_cast,inf,inff,huge_val,huge_valf,nan,nanf,memcpy,memset,expect,assume,offsetof}.
// The rest are used only below.
#define __gpu_position extern
#define __gpu_always_inline inline
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define __builtin_trap() __gpu_trap()

namespace std {
// The compiler knows this class by its name, and makes it from an array and a count.
template <class T> class initializer_list {
    const T* __first = nullptr;
    size_t __count = 0;

public:
    constexpr initializer_list() = default;
    constexpr explicit initializer_list(const T* first, size_t count) : __first(first), __count(count) {}
    constexpr size_t size() const { return __count; }
    constexpr const T* begin() const { return __first; }
    constexpr const T* end() const { return __first + __count; }
};
}  // namespace std
namespace __gpu_std = std;

template <class To, class From> inline To __gpu_bits(From from) { return __builtin_bit_cast(To, from); }
#define __gpu_rounded __ir_rounded
inline float __gpu_half_to_float(unsigned short bits) { return __ir_half_to_float(unsigned(bits)); }
inline unsigned short __gpu_float_to_half(float x) { return __ir_float_to_half(x); }

#define __gpu_barrier __ir_barrier_count
#define __gpu_tile_barrier __ir_tile_barrier
#define __gpu_warp_barrier __ir_warp_barrier
#define __gpu_ballot __ir_ballot
#define __gpu_active_mask __ir_active_mask
#define __gpu_atomic_add __ir_atomic_add
#define __gpu_atomic_and __ir_atomic_and
#define __gpu_atomic_or __ir_atomic_or
#define __gpu_atomic_xor __ir_atomic_xor
#define __gpu_atomic_exchange __ir_atomic_exchange
#define __gpu_atomic_load __ir_atomic_load
#define __gpu_atomic_cas __ir_atomic_cas
#define __gpu_fence __ir_fence
#define __gpu_clock __ir_clock
inline unsigned __gpu_shared_number(const void* pointer) { return __ir_shared_number(pointer); }
#define __gpu_shared_pointer __ir_shared_pointer
#define __gpu_barrier_words __ir_barrier_words
#define __gpu_reload() ((void)0)
#define __gpu_progress() ((void)0)
#if __GPU_THREADS_RUN_FREE__
#define __gpu_retry(is_idle) ((void)0)
#else
#define __gpu_retry(is_idle) __ir_refuse("this waits on another thread through memory")
#endif
#define __gpu_grid_sync __ir_grid_barrier
#define __gpu_fail __ir_fail
#define __gpu_trap() __ir_fail("called __trap")
#define __gpu_assert_failed(text, file, line) __ir_fail("failed the assertion `" text "`")

// A wide value is no flag, so nothing waits on it.
template <class T> inline T __gpu_fresh(const T* address) {
    if constexpr (__is_class(T)) return *address;
    else return *(const volatile T*)address;
}

template <class T> inline unsigned __gpu_match(unsigned mask, T bits) {
    if constexpr (sizeof(T) <= 4) return __ir_match(mask, unsigned(bits));
    else return __ir_match(mask, unsigned(bits)) & __ir_match(mask, unsigned(bits >> 32));
}

// Moves a value of any size from `lane`, a word at a time.
template <class T> inline T __gpu_move(unsigned mask, T value, unsigned lane) {
    if constexpr (sizeof(T) == 4) {
        return __builtin_bit_cast(T, __ir_shuffle(mask, __builtin_bit_cast(unsigned, value), lane));
    } else {
        using Part = std::conditional_t<
            sizeof(T) % 4 == 0, unsigned, std::conditional_t<sizeof(T) % 2 == 0, unsigned short, unsigned char>>;
        struct Parts {
            Part at[sizeof(T) / sizeof(Part)];
        };
        Parts parts = __builtin_bit_cast(Parts, value);
#pragma unroll
        for (Part& part : parts.at) part = __ir_shuffle(mask, unsigned(part), lane);
        return __builtin_bit_cast(T, parts);
    }
}

// Memory is moved in the widest units that its types promise to be aligned for.
template <class T> constexpr size_t __gpu_alignment = alignof(T);
template <> constexpr size_t __gpu_alignment<void> = 1;
template <class A, class B, size_t Both = __gpu_alignment<std::remove_cv_t<A>> | __gpu_alignment<std::remove_cv_t<B>>>
using __gpu_unit =
    std::conditional_t<Both % 4 == 0, unsigned, std::conditional_t<Both % 2 == 0, unsigned short, unsigned char>>;

template <class To, class From> inline void* memcpy(To* to, From* from, size_t bytes) {
    using Unit = __gpu_unit<To, From>;
    if constexpr (!std::is_void_v<To> && std::is_same_v<To, std::remove_cv_t<From>> && !std::is_array_v<To>) {
        // Pointers inside it stay pointers.
        if (bytes == sizeof(To)) return new (to) To(__builtin_bit_cast(To, *from));
    }
    const unsigned units = bytes / sizeof(Unit);
    for (unsigned at = 0; at < units; at++) ((Unit*)to)[at] = ((const Unit*)from)[at];
    for (unsigned at = 0; at < bytes % sizeof(Unit); at++)
        ((char*)((Unit*)to + units))[at] = ((const char*)((const Unit*)from + units))[at];
    return to;
}
template <class To> inline void* memset(To* to, int byte, size_t bytes) {
    using Unit = __gpu_unit<To, To>;
    const unsigned units = bytes / sizeof(Unit);
    for (unsigned at = 0; at < units; at++) ((Unit*)to)[at] = (byte & 0xff) * 0x01010101u;
    for (unsigned at = 0; at < bytes % sizeof(Unit); at++) ((char*)((Unit*)to + units))[at] = byte;
    return to;
}

int printf(const char* format, ...);
inline void* malloc(size_t) { return __ir_refuse("a kernel has no heap here, so `malloc` cannot be used"), nullptr; }
inline void free(void*) { __ir_refuse("a kernel has no heap here, so `free` cannot be used"); }

#if __GPU_MATRIX_UNITS__
// `mma.sync.m16n8k16` on halves, with floats for sums. Each `__ir_matrix_product` gives one of those.
inline void __gpu_matrix_product(float* sums, const unsigned* a, const unsigned* b) {
    const float c0 = sums[0], c1 = sums[1], c2 = sums[2], c3 = sums[3];
    sums[0] = __ir_matrix_product_0(a[0], a[1], a[2], a[3], b[0], b[1], c0, c1, c2, c3);
    sums[1] = __ir_matrix_product_1(a[0], a[1], a[2], a[3], b[0], b[1], c0, c1, c2, c3);
    sums[2] = __ir_matrix_product_2(a[0], a[1], a[2], a[3], b[0], b[1], c0, c1, c2, c3);
    sums[3] = __ir_matrix_product_3(a[0], a[1], a[2], a[3], b[0], b[1], c0, c1, c2, c3);
}
#endif
