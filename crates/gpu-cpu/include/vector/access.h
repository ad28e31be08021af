// Plain loads and stores, and atomics. A lane that is not in the mask touches nothing.
namespace {
namespace __gpu {

// What a load reads in place of memory when none of its lanes is on.
constexpr u64 nothing[32] = {};

#define prefetch(base, offset) __builtin_prefetch(POINTER(base) + (offset))

// Consecutive elements.
template <class E> __GPU_INLINE Register<E> read(u64 address) {
    if constexpr (sizeof(E) < 4) return widen<E>(load<Whole<E>>(address));
    else return load<Register<E>>(address);
}
template <class E> __GPU_INLINE void write(u64 address, Register<E> v) {
    if constexpr (sizeof(E) < 4) store(address, narrow<E>(v));
    else store(address, v);
}

#if __GPU_LANES > 4
// Two rows of half a register each.
__GPU_INLINE I read_halves(u64 first, u64 second) { return join(load<Half<u32>>(first), load<Half<u32>>(second)); }

// A store that spares memory the read of its line, if its address has none of the bits of `gate`.
template <class V> __GPU_INLINE void stream(u64 base, i64 offset, V v, u64 gate) {
    char* const at = POINTER(base) + offset;
    if (__builtin_expect((base + offset % (4 * lanes)) & gate, 1)) *(typename Unaligned<V>::type*)at = v;
    else __asm__ volatile("vmovntps %1, %0" : "=m"(*(V*)at) : "v"(v));
}
template <class H> __GPU_INLINE void stream(u64 base, i64 offset, Two<H> v, u64 gate) {
    stream(base, offset, v.low, gate), stream(base, offset + 4 * lanes, v.high, gate);
}
__GPU_INLINE u64 stream_gate(const Range* range, u32 argument) {
    return range->streamed >> argument & 1 ? 4 * lanes - 1 : ~0ull;
}
__GPU_INLINE void finish_streams(const Range* range) {
    if (range->streamed) __asm__ volatile("sfence" ::: "memory");
}
#endif

enum Update { add, bit_and, bit_or, bit_xor, least, most, unsigned_least, unsigned_most, exchange };

template <Update update, class T> __GPU_INLINE T updated(T old, T value) {
    if constexpr (update == add) return old + value;
    else if constexpr (update == bit_and) return old & value;
    else if constexpr (update == bit_or) return old | value;
    else if constexpr (update == bit_xor) return old ^ value;
    else if constexpr (update == least) return min(old, value);
    else if constexpr (update == most) return max(old, value);
    else if constexpr (update == unsigned_least) return umin(old, value);
    else if constexpr (update == unsigned_most) return umax(old, value);
    else return value;
}

// Replaces a value by what `change` makes of it. One core runs all of a block, so memory that
// `is_private` to the block needs no lock.
template <bool is_private, class T, class Change> __GPU_INLINE T change_atomically(u64 address, Change change) {
    if constexpr (is_private) {
        const T old = load<T>(address);
        store(address, change(old));
        return old;
    } else {
        using Bits = typename UnsignedOf<sizeof(T)>::type;
        for (Bits seen = __gpu_atomic_load((Bits*)address);;) {
            const Bits expected = seen, wanted = cast<Bits>(change(cast<T>(seen)));
            if (wanted == expected || (seen = __gpu_atomic_cas((Bits*)address, expected, wanted)) == expected)
                return cast<T>(expected);
        }
    }
}

template <class T> constexpr bool is_integer = T(1) / 2 == 0;

template <Update update, bool is_private, class T> __GPU_INLINE T atomic(u64 address, T value) {
    if constexpr (!is_private && update == add && is_integer<T>) return __gpu_atomic_add((T*)address, value);
    else return change_atomically<is_private, T>(address, [value](T old) { return updated<update>(old, value); });
}

// The lanes' updates of one address, in the order of the lanes, as a single atomic operation.
template <Update update, bool is_private, class T>
__GPU_INLINE Vector<T> atomic_together(u64 address, Vector<T> v, M m) {
    Cells<T> values = v, olds = {};
    auto apply = [&](T now) __attribute__((always_inline)) {
        for_each_lane(bits_of(m)) olds[lane] = now, now = updated<update>(now, values[lane]);
        return now;
    };
    if (!any(m)) return Vector<T>{};
    if constexpr (update == add && is_integer<T>) {
        const T before = atomic<add, is_private>(address, apply(0));
        return olds.vector() + before;
    }
    change_atomically<is_private, T>(address, apply);
    return olds.vector();
}

// The worker's own copy of a buffer that the kernel only counts into. It is empty if the launch has no copies.
template <Update update, class T> struct Tally {
    u64 buffer, copy, bytes;

    __GPU_INLINE Tally(const Range* range, u32 argument)
        : buffer(load<u64>(u64(range->args[argument]))),
          copy(u64(range->tally)),
          bytes(range->tally_bytes & -sizeof(T)) {}

    __GPU_INLINE T operator()(u64 address, T value) const {
        if (address - buffer < bytes) return atomic<update, true>(address - buffer + copy, value);
        return atomic<update, false>(address, value);
    }
    __GPU_INLINE Vector<T> operator()(u64 address, Vector<T> v, M m) const {
        if (address - buffer < bytes) return atomic_together<update, true, T>(address - buffer + copy, v, m);
        return atomic_together<update, false, T>(address, v, m);
    }

    // What an update leaves as it is.
    static constexpr T top = T(1) << (8 * sizeof(T) - 1);
    static constexpr T identity = update == bit_and || update == unsigned_least ? ~T()
                                  : update == least                             ? ~top
                                  : update == most                              ? top
                                                                                : 0;
    static constexpr u64 identities = sizeof(T) == 4 ? identity * 0x100000001ull : identity;

    static void merge(u64 buffer, const char* copy, u64 bytes) {
        for (u64 at = 0; at + sizeof(T) <= bytes; at += sizeof(T))
            if (const T value = load<T>(u64(copy) + at); value != identity) atomic<update, false>(buffer + at, value);
    }
};

template <class E> __GPU_INLINE E atomic_load(u64 address) { return __gpu_atomic_load((E*)address); }

// Most lanes of a retry loop fail, and a plain load tells them so.
template <class E, bool is_private> __GPU_INLINE E compare_exchange(u64 address, E expected, E value) {
    const E seen = __gpu_atomic_load((E*)address);
    if (seen != expected) return seen;
    if (!is_private) return __gpu_atomic_cas((E*)address, expected, value);
    store(address, value);
    return seen;
}

}  // namespace __gpu
}  // namespace
