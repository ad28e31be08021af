constexpr int BATCH = 16;

static inline void mix(unsigned& sum, unsigned term, unsigned& turned, int bits) {
    sum += term;
    turned ^= sum;
    turned = turned << bits | turned >> (32 - bits);
}

static inline void quarter_round(unsigned (*x)[BATCH], int a, int b, int c, int d) {
#pragma omp simd
    for (int l = 0; l < BATCH; l++) {
        mix(x[a][l], x[b][l], x[d][l], 16);
        mix(x[c][l], x[d][l], x[b][l], 12);
        mix(x[a][l], x[b][l], x[d][l], 8);
        mix(x[c][l], x[d][l], x[b][l], 7);
    }
}

// The vectors run across blocks. n is a multiple of the batch.
extern "C" void chacha(const unsigned* state, unsigned* stream, int n) {
#pragma omp parallel for
    for (int first = 0; first < n; first += BATCH) {
        alignas(64) unsigned x[16][BATCH];
        for (int i = 0; i < 16; i++)
            for (int l = 0; l < BATCH; l++) x[i][l] = i == 12 ? first + l : state[i];
        for (int round = 0; round < 10; round++) {
            for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + i, 8 + i, 12 + i);
            for (int i = 0; i < 4; i++) quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
        }
        for (int l = 0; l < BATCH; l++)
            for (int i = 0; i < 16; i++) stream[16 * (first + l) + i] = x[i][l] + (i == 12 ? first + l : state[i]);
    }
}
