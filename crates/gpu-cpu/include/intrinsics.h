// Comes before a kernel: CUDA's keywords, and the intrinsics that the prelude is written over.
// It includes nothing, since parsing the system's headers would take longer than most kernels do.
#if defined(__clang__) ? __clang_major__ < 14 : __GNUC__ < 12
#error "kernels need g++ 12 or clang++ 14, or later; set CXX to one"
#endif
#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __noinline__ __attribute__((noinline))
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __builtin_assume(...) ((void)0)
// All the threads of a block run on one OS thread, which runs one block at a time.
#define __shared__ thread_local __align__(16)
#define __gpu_position thread_local
// Other threads do write through such pointers between barriers, which a host compiler would rule out.
#define __restrict__
#define __restrict
#define __gpu_always_inline inline __attribute__((always_inline))

extern "C" int __gpu_vsnprintf(char*, unsigned long, const char*, __builtin_va_list)
#ifdef __APPLE__
    __asm__("_vsnprintf");
#else
    __asm__("vsnprintf");
#endif
// Calling this is a compile error, but only in code that the kernel really uses.
__attribute__((error("a grid-wide sync needs the vector route, which this kernel does not take"))) void
__gpu_grid_sync();
__gpu_always_inline void* operator new(decltype(sizeof 0), void* place) noexcept { return place; }
__gpu_always_inline void* operator new[](decltype(sizeof 0), void* place) noexcept { return place; }

namespace std {
// The compiler knows this class by its name and layout.
template <class T> class initializer_list {
    const T* first = nullptr;
    decltype(sizeof 0) count = 0;
    __gpu_always_inline constexpr initializer_list(const T* first, decltype(sizeof 0) count)
        : first(first), count(count) {}

public:
    constexpr initializer_list() = default;
    __gpu_always_inline constexpr auto size() const { return count; }
    __gpu_always_inline constexpr const T* begin() const { return first; }
    __gpu_always_inline constexpr const T* end() const { return first + count; }
};
}  // namespace std

// Everything from here to the module's one export is private, so that two modules share nothing.
namespace {
namespace std {
using ::std::initializer_list;
}
namespace __gpu_std = std;
}  // namespace
namespace std {
using namespace __gpu_std;
}

namespace {
namespace __gpu {

using u32 = unsigned;
using u64 = unsigned long long;

// Mirrors `Fault` in abi.rs.
enum class Fault : u32 { none, signal, assertion, trap, deadlock, cancelled, message, shared_overrun };
// Mirrors `Waiting` in abi.rs.
enum class Waiting : u32 { busy, newly_idle, still_idle };

// A run of blocks for one worker. Mirrors `Range` in abi.rs.
struct Range {
    void* const* args;
    u32 grid[3], block[3];
    u64 first, last;
    char* dynamic_shared;
    char *scratch, *variables;
    u64 streamed;
    char* tally;
    u64 tally_bytes;
    char* stacks;
    u64 stack_stride;
    void (*print)(const char* text, u64 bytes);
    void* (*allocate)(u64 bytes);
    bool (*release)(void* memory);
    bool (*keep_waiting)(Range*, Waiting);
    void* worker;
    void (*escape)();
    volatile u64 running;
    Fault fault;
    u32 thread[3];
    const char *text, *file;
    u64 detail;
};

thread_local Range* range;
[[noreturn]] void fail(Fault fault, const char* text = nullptr, const char* file = nullptr, u64 detail = 0);

// Binds an `extern __shared__` array. The memory's address is fixed for the life of the OS thread.
template <class Reference> Reference dynamic_shared() { return reinterpret_cast<Reference>(*range->dynamic_shared); }

}  // namespace __gpu

template <class To, class From> __gpu_always_inline To __gpu_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

template <class T> __gpu_always_inline T __gpu_rounded(T x) {
#ifdef __x86_64__
    __asm__("" : "+x"(x));
#else
    __asm__("" : "+w"(x));
#endif
    return x;
}

#if defined(__aarch64__) || (defined(__F16C__) && defined(__FLT16_MAX__))
#ifdef __aarch64__
using __gpu_float16 = __fp16;
#else
using __gpu_float16 = _Float16;
#endif
inline float __gpu_half_to_float(unsigned short bits) {
    __gpu_float16 half;
    __builtin_memcpy(&half, &bits, 2);
    return half;
}
inline unsigned short __gpu_float_to_half(float x) {
    const __gpu_float16 half = x;
    unsigned short bits;
    __builtin_memcpy(&bits, &half, 2);
    return bits;
}
#else
inline float __gpu_half_to_float(unsigned short bits) {
    const unsigned shifted = (bits & 0x7fffu) << 13, sign = (bits & 0x8000u) << 16;
    const float size = shifted >= 0x0f800000   ? __gpu_bits<float>(shifted | 0x7f800000)
                       : shifted >= 0x00800000 ? __gpu_bits<float>(shifted + (112u << 23))
                                               : float(bits & 0x3ff) * 0x1p-24f;
    return __gpu_bits<float>(__gpu_bits<unsigned>(size) | sign);
}
// The argument is never NaN.
inline unsigned short __gpu_float_to_half(float x) {
    const unsigned sign = __gpu_bits<unsigned>(x) >> 16 & 0x8000, bits = __gpu_bits<unsigned>(x) & 0x7fffffff;
    // Adding a half leaves a subnormal's digits, rounded, at the bottom of the sum.
    const unsigned subnormal = __gpu_bits<unsigned>(__gpu_bits<float>(bits) + 0.5f) - 0x3f000000;
    const unsigned normal = (bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    return sign | (bits >= 0x47800000 ? 0x7c00 : bits < 0x38800000 ? subnormal : normal);
}
#endif

// A GPU's atomics are relaxed, but locks that are built from them with no fence work there.
#define __GPU_FETCH(name, builtin) \
    template <class T> __gpu_always_inline T __gpu_atomic_##name(T* at, T value) { \
        return builtin(at, value, __ATOMIC_ACQ_REL); \
    }
__GPU_FETCH(add, __atomic_fetch_add)
__GPU_FETCH(and, __atomic_fetch_and)
__GPU_FETCH(or, __atomic_fetch_or)
__GPU_FETCH(xor, __atomic_fetch_xor)
__GPU_FETCH(exchange, __atomic_exchange_n)
template <class T> __gpu_always_inline T __gpu_atomic_load(T* at) { return __atomic_load_n(at, __ATOMIC_ACQUIRE); }
template <class T> __gpu_always_inline T __gpu_atomic_cas(T* at, T expected, T value) {
    __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return expected;
}
inline void __gpu_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __gpu_reload() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

inline long long __gpu_clock() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    long long ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

[[noreturn]] inline void __gpu_trap() { __gpu::fail(__gpu::Fault::trap); }
[[noreturn]] inline void __gpu_fail(const char* deed) { __gpu::fail(__gpu::Fault::message, deed); }
[[noreturn]] inline void __gpu_assert_failed(const char* text, const char* file, unsigned line) {
    __gpu::fail(__gpu::Fault::assertion, text, file, line);
}

// Static shared memory is among the module's thread-local variables, and is numbered by its distance from one of them.
// Numbers keep the alignment of their addresses.
namespace __gpu {
constexpr u32 static_reach = 1 << 21, dynamic_start = 4 * static_reach, dynamic_bytes = 256 << 10;
inline char* static_base() { return (char*)((u64(&range) & -4096ull) - static_reach); }
}  // namespace __gpu
inline unsigned __gpu_shared_number(const void* pointer) {
    const __gpu::u64 in_dynamic = (char*)pointer - __gpu::range->dynamic_shared;
    const __gpu::u64 in_static = (char*)pointer - __gpu::static_base();
    return in_dynamic <= __gpu::dynamic_bytes    ? __gpu::dynamic_start + in_dynamic
           : in_static < 2 * __gpu::static_reach ? in_static
                                                 : 0;
}
inline void* __gpu_shared_pointer(unsigned number) {
    return number < __gpu::dynamic_start ? __gpu::static_base() + number
                                         : __gpu::range->dynamic_shared + (number - __gpu::dynamic_start);
}

// The runtime keeps this memory apart from the process's heap, which a kernel must not be able to damage.
inline void* malloc(unsigned long bytes) { return __gpu::range->allocate(bytes); }
inline void free(void* memory) {
    if (memory && !__gpu::range->release(memory))
        __gpu::fail(__gpu::Fault::message, "freed memory that `malloc` did not give, or freed it twice");
}
__gpu_always_inline void* memcpy(void* to, const void* from, unsigned long bytes) {
    return __builtin_memcpy(to, from, bytes);
}
__gpu_always_inline void* memset(void* to, int byte, unsigned long bytes) { return __builtin_memset(to, byte, bytes); }

// One call prints once, so that lines from different cores do not mingle.
inline int printf(const char* format, ...) {
    char small[512], *text = small;
    for (unsigned long room = sizeof small; text;) {
        __builtin_va_list args;
        __builtin_va_start(args, format);
        const int bytes = __gpu_vsnprintf(text, room, format, args);
        __builtin_va_end(args);
        if (bytes >= 0 && text == small && (unsigned long)bytes >= room) {
            text = (char*)malloc(room = bytes + 1ul);
            continue;
        }
        if (bytes >= 0) __gpu::range->print(text, bytes);
        if (text != small) __gpu::range->release(text);
        return bytes;
    }
    return -1;
}

// These can switch threads. fibers.h defines them, and is included only where one is used.
inline unsigned __gpu_barrier(bool vote);
inline void __gpu_tile_barrier(unsigned threads);
inline void __gpu_warp_barrier(unsigned mask);
inline unsigned long long __gpu_shuffle(unsigned mask, unsigned long long bits, unsigned lane);
inline unsigned __gpu_ballot(unsigned mask, bool vote);
inline unsigned __gpu_match(unsigned mask, unsigned long long bits);
inline unsigned __gpu_active_mask();
inline unsigned* __gpu_barrier_words();

// The code generator inserts the rest; shim/lockstep.rs says where. Sites rise through a function.
struct __gpu_frame {
    unsigned long long path;
    unsigned shift;
    inline __gpu_frame();
    inline ~__gpu_frame();
};
inline void __gpu_at(unsigned site);
inline void __gpu_converge(unsigned site);
inline void __gpu_loop(unsigned site, bool is_idle);
inline void __gpu_retry(bool is_idle);
inline void __gpu_progress();

template <class T> struct __gpu_is_record {
    static constexpr bool value = __is_class(T) || __is_union(T);
};
template <class T> struct __gpu_is_record<T&> : __gpu_is_record<T> {};
// Lets every lane read the right side of an assignment before any lane stores.
template <class T> inline decltype(auto) __gpu_settled(unsigned site, T&& value) {
    if constexpr (__gpu_is_record<T>::value) {
        return static_cast<T&&>(value);
    } else {
        auto copy = value;
        __gpu_converge(site);
        return copy;
    }
}

}  // namespace
