// launch: {"grid": [512], "block": [256], "args": {"state": "u32:16:4294967296", "stream": "zeros:u32:2097152", "n": 131072}, "check": "stream"}
// ChaCha20's key stream, with a block of 16 words for each thread.
__device__ void mix(unsigned& sum, unsigned term, unsigned& turned, int bits) {
    sum += term;
    turned ^= sum;
    turned = turned << bits | turned >> (32 - bits);
}

__device__ void quarter_round(unsigned* x, int a, int b, int c, int d) {
    mix(x[a], x[b], x[d], 16);
    mix(x[c], x[d], x[b], 12);
    mix(x[a], x[b], x[d], 8);
    mix(x[c], x[d], x[b], 7);
}

extern "C" __global__ void chacha(const unsigned* state, unsigned* stream, int n) {
    int block = blockIdx.x * blockDim.x + threadIdx.x;
    if (block >= n) return;
    unsigned x[16];
    for (int i = 0; i < 16; i++) x[i] = i == 12 ? block : state[i];
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + i, 8 + i, 12 + i);
        for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
    }
    for (int i = 0; i < 16; i++) stream[16 * block + i] = x[i] + (i == 12 ? block : state[i]);
}
