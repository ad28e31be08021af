// Only the first and the last cell of a row wrap round.
extern "C" void life(const int* cells, int* next, int w, int h) {
#pragma omp parallel for
    for (int y = 0; y < h; y++) {
        const int *above = cells + (y + h - 1) % h * w, *row = cells + y * w, *below = cells + (y + 1) % h * w;
        const auto column = [=](int x) { return above[x] + row[x] + below[x]; };
        const auto lives = [=](int left, int x, int right) {
            const int around = column(left) + column(x) + column(right);
            return (around == 3) | ((around == 4) & row[x]);
        };
        int* out = next + y * w;
        const int last = w - 1;
        out[0] = lives(last, 0, 1);
#pragma omp simd
        for (int x = 1; x < last; x++) out[x] = lives(x - 1, x, x + 1);
        out[last] = lives(last - 1, last, 0);
    }
}
