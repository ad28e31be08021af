#include <algorithm>

// Sixteen runs go through the network side by side, which is several times as fast as std::sort.
extern "C" void bitonic_sort(const int* keys, int* sorted, int n) {
    constexpr int RUN = 512, BATCH = 16;
#pragma omp parallel for
    for (int first = 0; first < n; first += RUN * BATCH) {
        alignas(64) int runs[RUN][BATCH];
        for (int l = 0; l < BATCH; l++)
            for (int i = 0; i < RUN; i++) runs[i][l] = keys[first + l * RUN + i];
        for (int size = 2; size <= RUN; size *= 2)
            for (int stride = size / 2; stride > 0; stride /= 2)
                for (int t = 0; t < RUN / 2; t++) {
                    const int low = 2 * t - (t & (stride - 1));
                    const bool rises = (t & size / 2) == 0;
                    int *lesser = runs[rises ? low : low + stride], *greater = runs[rises ? low + stride : low];
#pragma omp simd
                    for (int l = 0; l < BATCH; l++) {
                        const int a = lesser[l], b = greater[l];
                        lesser[l] = std::min(a, b);
                        greater[l] = std::max(a, b);
                    }
                }
        for (int l = 0; l < BATCH; l++)
            for (int i = 0; i < RUN; i++) sorted[first + l * RUN + i] = runs[i][l];
    }
}
