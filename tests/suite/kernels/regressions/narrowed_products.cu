// 32 1 1
// In 64-bit arithmetic of its own, NVIDIA's Vulkan driver got the first two wrong and could not compile the others.
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    const unsigned id = blockIdx.x * 32 + threadIdx.x, a = in[id], b = in[id + 1];
    const u64 w = u64(in[id + 2]) << 29 ^ a, x = u64(in[id + 3]) << 32 | in[id + 4];
    unsigned* const own = out + 12 * id;
    own[0] = w * (1 & u64(int(b)) << (a & 63)) >> 16;
    own[1] = (w + 1) % 2 * quotient(1ull << 32, w + 1) + (max(i64(w), i64(max(x, u64(int(b))) - int(b))) >> 16);
    own[2] = u64(a) * b < 1ull << 32;
    own[3] = __umulhi(in[id + 5], in[id + 6]) == 0;
}
