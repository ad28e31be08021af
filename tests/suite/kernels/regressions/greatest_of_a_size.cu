// 32 1 1
// NVIDIA's assembler loses the negation in max(y, max(x, -x)), which a compiler may make of any of these.
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    const unsigned id = blockIdx.x * 32 + threadIdx.x;
    int x[8], sizes[8];
    for (int j = 0; j < 8; ++j) x[j] = in[id + j] | 1;
    sizes[0] = abs(x[0]);
    sizes[1] = x[1] < 0 ? -x[1] : x[1];
    sizes[2] = (x[2] ^ x[2] >> 31) - (x[2] >> 31);
    sizes[3] = (x[3] + (x[3] >> 31)) ^ x[3] >> 31;
    sizes[4] = x[4] * (x[4] >> 31 | 1);
    sizes[5] = x[5] * (x[5] < 0 ? -1 : 1);
    sizes[6] = x[6] < 0 ? ~x[6] + 1 : x[6];
    sizes[7] = llabs(x[7]);
    for (int j = 0; j < 8; ++j) out[12 * id + j] = max(sizes[j], int(in[id + 8 + j]));
}
