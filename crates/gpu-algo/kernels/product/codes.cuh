// Operands of a product that hold several levels in a word, and are unpacked in registers.
#pragma once
#include "common.cuh"

// A decoder is made for one column and one run of the depth, from where the run starts and the stride of its words.
// `HEADER` words come first, and then words of `PER_WORD` levels each. A level is `code(word, index)` times `scale`.
struct Uncoded {
    static constexpr unsigned PER_WORD = 1, HEADER = 0;
    static constexpr bool IS_SCALED = false;

    template <class Storage> __device__ Uncoded(const Storage*, Long) {}
    template <class Storage> __device__ Storage code(Storage element, unsigned) const { return element; }
};

// Signed integers of `BITS` bits, less a zero, as `Codes` in `product.rs` lays them out.
template <unsigned BITS, bool HAS_ZEROS> struct Codes {
    static constexpr unsigned PER_WORD = 32 / BITS, HEADER = 1 + HAS_ZEROS;
    static constexpr bool IS_SCALED = true;
    float scale, zero;

    __device__ Codes(const unsigned* header, Long stride)
        : scale(__uint_as_float(header[0])), zero(HAS_ZEROS ? __uint_as_float(header[stride]) : 0) {}

    __device__ float code(unsigned word, unsigned index) const {
        const float code = int(word << (32 - BITS * (index + 1))) >> (32 - BITS);
        return HAS_ZEROS ? code - zero : code;
    }
};

// Two levels at once: two 16-bit integers of A, or two bytes of B. The product of those is their dot product, and it
// is also the type of the sums.
struct Pairs {
    unsigned bits;

    Pairs() = default;
    __device__ Pairs(int bits) : bits(bits) {}
    __device__ operator int() const { return bits; }
    __device__ void operator+=(Pairs other) { bits += other.bits; }
    __device__ Pairs operator*(Pairs bytes) const { return __dp2a_lo(int(bits), int(bytes.bits), 0); }
};
