// 32 1 1
// A multiply-add that cancels gives +0, fused or not, and its negation is -0.
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    const unsigned id = blockIdx.x * 32 + threadIdx.x;
    const float varying = in[id] % 100 + 1, uniform = n;
    unsigned* own = out + 12 * id;
    own[0] = __float_as_uint(-(varying * uniform + float(-int(n * (in[id] % 100 + 1)))));
    own[1] = __float_as_uint(-fmaf(varying, 3.0f, float(-int(3 * (in[id] % 100 + 1)))));
    own[2] = __float_as_uint(-(uniform * uniform - 1369.0f));
    own[3] = __float_as_uint(-fmaf(uniform, 3.0f, -111.0f));
}
