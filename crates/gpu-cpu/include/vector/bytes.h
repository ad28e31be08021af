// Registers of bytes, each of which holds four times as many threads as one of words.
namespace {
namespace __gpu {

using Bytes = Native<u8, 4 * lanes>::type;
using Shorts = Native<short, 2 * lanes>::type;

__GPU_INLINE Bytes read_bytes(u64 address) { return load<Bytes>(address); }
__GPU_INLINE void write_bytes(Bytes v, u64 address) { store(address, v); }

// Two rows of half a register each.
__GPU_INLINE Bytes read_bytes(u64 first, u64 second) {
    return Bytes(join(load<Half<u32>>(first), load<Half<u32>>(second)));
}
__GPU_INLINE void write_bytes(Bytes v, u64 first, u64 second) { store(first, low(I(v))), store(second, high(I(v))); }

// Parting the lanes into even and odd ones takes no shuffle.
using UnsignedShorts = Native<u16, 2 * lanes>::type;
__GPU_INLINE Shorts even_bytes(Bytes v) { return Shorts(v) & 0xff; }
__GPU_INLINE Shorts odd_bytes(Bytes v) { return Shorts(UnsignedShorts(v) >> 8); }
__GPU_INLINE Bytes low_bytes(Shorts even, Shorts odd) { return Bytes((even & 0xff) | odd << 8); }

}  // namespace __gpu
}  // namespace
