using Byte = unsigned char;

static Byte least(Byte a, Byte b) { return a < b ? a : b; }
static Byte most(Byte a, Byte b) { return a < b ? b : a; }
static Byte middle(Byte a, Byte b, Byte c) { return most(least(a, b), least(most(a, b), c)); }

extern "C" void median(const Byte* __restrict from, Byte* __restrict to, int w, int h) {
#pragma omp parallel for firstprivate(from, to, w)
    for (int y = 1; y < h - 1; y++) {
        const Byte *a = from + (y - 1) * w, *b = a + w, *c = b + w;
#pragma omp simd
        for (int x = 1; x < w - 1; x++) {
            const auto low = [x](const Byte* row) { return least(least(row[x - 1], row[x]), row[x + 1]); };
            const auto high = [x](const Byte* row) { return most(most(row[x - 1], row[x]), row[x + 1]); };
            const auto mid = [x](const Byte* row) { return middle(row[x - 1], row[x], row[x + 1]); };
            to[y * w + x] = middle(most(most(low(a), low(b)), low(c)), middle(mid(a), mid(b), mid(c)),
                                   least(least(high(a), high(b)), high(c)));
        }
    }
}
