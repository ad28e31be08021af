// Atomics. The overloads are CUDA's own and no more, since programs add the missing ones themselves.

// Applies `update` atomically to a value of 2, 4 or 8 bytes, and returns the old one.
template <class T, class Update, std::enable_if_t<sizeof(T) != 1, int> = 0>
inline T __gpu_atomic_update(T* address, Update update) {
    using Bits = std::conditional_t<
        sizeof(T) == 2, unsigned short, std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;
    Bits seen = __gpu_atomic_load((Bits*)address), expected;
    do {
        expected = seen;
        const Bits wanted = __gpu_bits<Bits>(T(update(__gpu_bits<T>(expected))));
        if (wanted != expected) seen = __gpu_atomic_cas((Bits*)address, expected, wanted);
    } while (seen != expected);
    return __gpu_bits<T>(seen);
}

// A byte is updated as part of its word.
template <class T, class Update, std::enable_if_t<sizeof(T) == 1, int> = 0>
inline T __gpu_atomic_update(T* address, Update update) {
    const unsigned place = size_t(address) % 4, shift = 8 * place;
    const auto byte_of = [shift](unsigned word) { return __gpu_bits<T>((unsigned char)(word >> shift)); };
    return byte_of(__gpu_atomic_update((unsigned*)(address - place), [&](unsigned word) {
        return (word & ~(0xffu << shift)) | unsigned(__gpu_bits<unsigned char>(T(update(byte_of(word))))) << shift;
    }));
}

#define __GPU_ATOMIC(name, T, ...) \
    inline T name(T* address, T value) { return __VA_ARGS__; } \
    inline T name##_block(T* address, T value) { return __VA_ARGS__; } \
    inline T name##_system(T* address, T value) { return __VA_ARGS__; }
#define __GPU_ATOMIC_UPDATE(name, T, ...) \
    __GPU_ATOMIC(name, T, __gpu_atomic_update(address, [value](T old) { return __VA_ARGS__; }))
#define __GPU_ATOMIC_CAS(name, T) \
    inline T name(T* address, T expected, T value) { return __gpu_atomic_cas(address, expected, value); }
// The IR has an operation for these, which a host's compiler lacks.
#ifdef __GPU_LOWERED__
#define __GPU_ATOMIC_OR_UPDATE(name, op, T, ...) __GPU_ATOMIC(name, T, __ir_atomic_##op(address, value))
#else
#define __GPU_ATOMIC_OR_UPDATE(name, op, T, ...) __GPU_ATOMIC_UPDATE(name, T, __VA_ARGS__)
#endif
#define __GPU_ATOMIC_ORDER_AND_BITS(T) \
    __GPU_ATOMIC_OR_UPDATE(atomicMin, min, T, value < old ? value : old) \
    __GPU_ATOMIC_OR_UPDATE(atomicMax, max, T, value > old ? value : old) \
    __GPU_ATOMIC(atomicAnd, T, __gpu_atomic_and(address, value)) \
    __GPU_ATOMIC(atomicOr, T, __gpu_atomic_or(address, value)) \
    __GPU_ATOMIC(atomicXor, T, __gpu_atomic_xor(address, value))
#define __GPU_ATOMIC_INTEGER(T) \
    __GPU_ATOMIC_ORDER_AND_BITS(T) \
    __GPU_ATOMIC(atomicAdd, T, __gpu_atomic_add(address, value)) \
    __GPU_ATOMIC(atomicExch, T, __gpu_atomic_exchange(address, value)) \
    __GPU_ATOMIC_CAS(atomicCAS, T) \
    __GPU_ATOMIC_CAS(atomicCAS_block, T) \
    __GPU_ATOMIC_CAS(atomicCAS_system, T)

__GPU_ATOMIC_INTEGER(int)
__GPU_ATOMIC_INTEGER(unsigned)
__GPU_ATOMIC_INTEGER(unsigned long long)
__GPU_ATOMIC_ORDER_AND_BITS(long long)
__GPU_ATOMIC_CAS(atomicCAS, unsigned short)
__GPU_ATOMIC(atomicSub, int, __gpu_atomic_add(address, int(0u - value)))
__GPU_ATOMIC(atomicSub, unsigned, __gpu_atomic_add(address, 0u - value))
__GPU_ATOMIC_UPDATE(atomicInc, unsigned, old >= value ? 0 : old + 1)
__GPU_ATOMIC_UPDATE(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
__GPU_ATOMIC_OR_UPDATE(atomicAdd, add, float, old + __gpu_rounded(value))
__GPU_ATOMIC_OR_UPDATE(atomicAdd, add, double, old + __gpu_rounded(value))
__GPU_ATOMIC(
    atomicExch, float, __gpu_bits<float>(__gpu_atomic_exchange((unsigned*)address, __gpu_bits<unsigned>(value))))
