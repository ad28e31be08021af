// PTX's types and modifiers, and how registers are read and written.
#include <gpu/address_spaces.h>
#include <gpu/minifloat.h>

typedef unsigned long long __ptx_flags;
enum : __ptx_flags {
    // Rounding, with or without `i`, which rounds to a whole number.
    __PTX_RN = 1 << 0,
    __PTX_RZ = 1 << 1,
    __PTX_RM = 1 << 2,
    __PTX_RP = 1 << 3,
    __PTX_RNA = 1 << 4,
    __PTX_WHOLE = 1 << 5,
    __PTX_RNI = __PTX_RN | __PTX_WHOLE,
    __PTX_RZI = __PTX_RZ | __PTX_WHOLE,
    __PTX_RMI = __PTX_RM | __PTX_WHOLE,
    __PTX_RPI = __PTX_RP | __PTX_WHOLE,
    __PTX_APPROX = 1 << 6,
    __PTX_FULL = __PTX_APPROX,

    // A comparison is the set of the outcomes that satisfy it.
    __PTX_LT = 1 << 7,
    __PTX_EQ = 1 << 8,
    __PTX_GT = 1 << 9,
    __PTX_NAN = 1 << 10,
    __PTX_NE = __PTX_LT | __PTX_GT,
    __PTX_LE = __PTX_LT | __PTX_EQ,
    __PTX_GE = __PTX_GT | __PTX_EQ,
    __PTX_NUM = __PTX_LE | __PTX_GT,
    __PTX_LO = __PTX_LT,
    __PTX_LS = __PTX_LE,
    __PTX_HI = __PTX_GT,
    __PTX_HS = __PTX_GE,
    __PTX_EQU = __PTX_EQ | __PTX_NAN,
    __PTX_NEU = __PTX_NE | __PTX_NAN,
    __PTX_LTU = __PTX_LT | __PTX_NAN,
    __PTX_LEU = __PTX_LE | __PTX_NAN,
    __PTX_GTU = __PTX_GT | __PTX_NAN,
    __PTX_GEU = __PTX_GE | __PTX_NAN,

    // Ordering. Every scope but the block's is the device's.
    __PTX_ACQUIRE = 1 << 11,
    __PTX_RELEASE = 1 << 12,
    __PTX_CTA = 1 << 13,
    __PTX_ACQ_REL = __PTX_ACQUIRE | __PTX_RELEASE,
    __PTX_SC = __PTX_ACQ_REL,
    __PTX_RELAXED = 0,
    __PTX_CLUSTER = 0,
    __PTX_GPU = 0,
    __PTX_GL = 0,
    __PTX_SYS = 0,

    __PTX_FTZ = 1 << 14,
    __PTX_SAT = 1 << 15,
    __PTX_SATFINITE = 1 << 16,
    __PTX_RELU = 1 << 17,
    __PTX_XORSIGN = 1 << 18,
    __PTX_CC = 1 << 19,
    __PTX_CLAMP = 1 << 20,
    __PTX_SHIFTAMT = 1 << 21,
    __PTX_TRANS = 1 << 22,
    __PTX_ADD = 1 << 23,
    __PTX_AND = 1 << 24,
    __PTX_OR = 1 << 25,
    __PTX_XOR = 1 << 26,
};

constexpr __gpu_rounding __ptx_rounding(__ptx_flags flags) {
    return flags & __PTX_RZ ? __gpu_rz : flags & __PTX_RM ? __gpu_rd : flags & __PTX_RP ? __gpu_ru : __gpu_rn;
}

// `Count` short floats side by side, each at the top of its share of the bits.
template <class Minifloat, class Bits, int Count, int Spare = 0> struct __ptx_floats {
    using Format = Minifloat;
    static constexpr int count = Count, width = 8 * sizeof(Bits) / Count, spare = Spare;
    Bits bits;
    static float part(unsigned word, int index) {
        return Format::widen((word >> width * index & ~0u >> (32 - width)) >> spare);
    }
};
// An integer that is shorter than a byte.
template <int Width, bool IsSigned> struct __ptx_short {
    static constexpr int width = Width;
    static int part(unsigned word, int index) {
        const unsigned top = word << (32 - width - width * index);
        return IsSigned ? int(top) >> (32 - width) : int(top >> (32 - width));
    }
};

using __ptx_pred = bool;
using __ptx_s8 = signed char;
using __ptx_u8 = unsigned char;
using __ptx_b8 = unsigned char;
using __ptx_s16 = short;
using __ptx_u16 = unsigned short;
using __ptx_b16 = unsigned short;
using __ptx_s32 = int;
using __ptx_u32 = unsigned;
using __ptx_b32 = unsigned;
using __ptx_s64 = long long;
using __ptx_u64 = unsigned long long;
using __ptx_b64 = unsigned long long;
using __ptx_f32 = float;
using __ptx_f64 = double;
// Instructions on these take the word, and are told the type of its halves.
using __ptx_s16x2 = short;
using __ptx_u16x2 = unsigned short;
using __ptx_b1 = __ptx_short<1, false>;
using __ptx_s4 = __ptx_short<4, true>;
using __ptx_u4 = __ptx_short<4, false>;
using __ptx_f16 = __ptx_floats<__gpu_e5m10, unsigned short, 1>;
using __ptx_f16x2 = __ptx_floats<__gpu_e5m10, unsigned, 2>;
using __ptx_bf16 = __ptx_floats<__gpu_e8m7, unsigned short, 1>;
using __ptx_bf16x2 = __ptx_floats<__gpu_e8m7, unsigned, 2>;
using __ptx_tf32 = __ptx_floats<__gpu_e8m10, unsigned, 1, 13>;
using __ptx_e4m3 = __ptx_floats<__gpu_e4m3, unsigned char, 1>;
using __ptx_e4m3x2 = __ptx_floats<__gpu_e4m3, unsigned short, 2>;
using __ptx_e5m2 = __ptx_floats<__gpu_e5m2, unsigned char, 1>;
using __ptx_e5m2x2 = __ptx_floats<__gpu_e5m2, unsigned short, 2>;

// The operand `{a, b}`.
template <class T, int Count> struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) __ptx_vector {
    T at[Count];
};
// The results `d|p`.
template <class T> struct __ptx_both {
    T value;
    bool predicate;
};

template <class T> constexpr unsigned __ptx_width = 8 * sizeof(T);
template <class T>
using __ptx_unsigned = std::__as_wide_as<T, unsigned char, unsigned short, unsigned, __ptx_u64, __ptx_u64>;

// The bits of `value` as a `To`. A longer value is cut, and a shorter one is extended by its own sign.
template <class To, class From> inline To __ptx_read(From value) {
    if constexpr (std::is_same_v<To, From>) return value;
    else if constexpr (std::is_class_v<From>) return __ptx_read<To>(value.bits);
    else if constexpr (std::is_class_v<To>) return {__ptx_read<decltype(To::bits)>(value)};
    else if constexpr (std::is_floating_point_v<From> && std::is_floating_point_v<To>) return To(value);
    else if constexpr (std::is_floating_point_v<From>) return To(__gpu_word(value));
    else if constexpr (std::is_floating_point_v<To>) return __gpu_float(__ptx_unsigned<To>(value));
    else return To(value);
}
template <class Register, class T> inline void __ptx_write(Register& to, T value) { to = __ptx_read<Register>(value); }
template <class T, class Register> inline void __ptx_hand_back(T& output, Register value) { output = T(value); }

inline char* __ptx_pointer(unsigned long long base, long long offset) { return (char*)base + offset; }
// A GPU also takes a whole pointer where a shared address is due.
template <class Register> inline unsigned __ptx_shared_number(Register base, long long offset) {
    if constexpr (sizeof(Register) == 8) {
        if (base >> 32) return __gpu_shared_number((void*)base) + unsigned(offset);
    }
    return unsigned(base) + unsigned(offset);
}
template <class Register> inline char* __ptx_shared_pointer(Register base, long long offset) {
    return (char*)__cvta_shared_to_generic(__ptx_shared_number(base, offset));
}
