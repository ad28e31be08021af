// 32 1 1
// lavapipe rounded the product of two constants before it added to that.
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    unsigned* const own = out + 12 * (blockIdx.x * 32 + threadIdx.x);
    const unsigned zero = n - 37;
    const float minus_infinity = __uint_as_float(0xff800000 | zero);
    const float minus_square = __uint_as_float(0xbf801000 | zero);
    own[0] = __float_as_uint(fmaf(0x1.fffffep127f, 0x1.fffffep127f, minus_infinity));
    own[1] = __float_as_uint(fmaf(0x1.001p0f, 0x1.001p0f, minus_square));
    // These factors are constants only to a driver that unrolls the loop.
#pragma unroll 1
    for (int i = 1; i < 4; ++i) {
        const float factor = __uint_as_float(0x3f800000 + 0x800 * i);
        own[1 + i] = __float_as_uint(fmaf(factor, factor, minus_square));
    }
}
