// 32 1 1
// The minimum turns a NaN into its constant, so saturating it gives 1 and not 0.
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    const unsigned id = blockIdx.x * 32 + threadIdx.x;
    const unsigned nan_bits = id % 2 ? 0x7fc00000 : 0;
    const float x = __uint_as_float(in[id] & 0xbfffffff | nan_bits);
    out[12 * id] = __float_as_uint(__saturatef(fminf(2.0f, x)));
    out[12 * id + 1] = __float_as_uint(__saturatef(x));
}
