// 32 1 1
// The assembler of CUDA 13.0 drops the first two negations on Hopper, and widens the last two without wrapping.
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    const unsigned id = blockIdx.x * 32 + threadIdx.x;
    const int* const x = (const int*)in + id;
    unsigned* const own = out + 12 * id;
    own[0] = min(min(int(-in[id]), x[32]), x[64]);
    own[1] = max(max(int(~in[id + 1] + 1), x[33]), x[65]);
    own[2] = short((signed char)(-max(in[id + 2] << 7, n)));
    own[3] = short(-short(in[id + 3] << 15));
}
