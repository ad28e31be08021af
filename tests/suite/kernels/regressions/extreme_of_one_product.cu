// 32 1 1
// The extreme of a product and itself is that product once rounded, so the sum after it may not be fused with it.
__global__ void k(const unsigned* __restrict__ in, unsigned* __restrict__ out, unsigned* sums, unsigned n) {
    const unsigned id = blockIdx.x * 32 + threadIdx.x;
    const float x = __uint_as_float(0x3f800000 + (in[id] >> 9)), y = __uint_as_float(0x3f800000 + (in[id + 1] >> 9));
    out[12 * id] = __float_as_uint(fmaxf(x * y, x * y) - y);
    out[12 * id + 1] = __float_as_uint(fminf(x * x, x * x) - y);
}
