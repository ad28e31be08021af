// 40 1 1
// Lanes that return before the first round with a meeting have not gone round it.
__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
    unsigned* const own = out + 12 * (blockIdx.x * threads() + rank());
    for (unsigned round = 0; round < n % 4 + 2; ++round) {
        if (round > 0) own[round] = __ballot_sync(0xffffffffu, in[rank()] % 2);
        if (round > 1) own[5] = __syncthreads_count(1);
        if (in[rank() + round] % 3 == 0) {
            own[0] = 1;
            return;
        }
    }
}
