// Prints what the host can do at best: GB/s read, GB/s for `out = a * x + y`, and GFLOP/s of fused multiply-adds.
#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>

#if defined(__AVX512F__)
constexpr long bytes = 64;
#elif defined(__AVX__)
constexpr long bytes = 32;
#else
constexpr long bytes = 16;
#endif
typedef float Vector __attribute__((vector_size(bytes)));

constexpr long length = (256l << 20) / bytes, chains = 12, rounds = 4'000'000;
volatile float sink;

template <class Work> double best_seconds(Work work) {
    double best = 1e9;
    for (int run = 0; run < 5; run++) {
        const double start = omp_get_wtime();
#pragma omp parallel
        work();
        best = std::min(best, omp_get_wtime() - start);
    }
    return best;
}

Vector* array() {
    auto* const start = (Vector*)std::aligned_alloc(2 << 20, length * bytes);
#ifdef MADV_HUGEPAGE
    madvise(start, length * bytes, MADV_HUGEPAGE);
#endif
#pragma omp parallel for
    for (long i = 0; i < length; i++) start[i] = Vector{} + 1;
    return start;
}

int main() {
    Vector *const x = array(), *const y = array(), *const out = array();
    const double read = best_seconds([=] {
        Vector sum = {};
#pragma omp for
        for (long i = 0; i < length; i++) sum += x[i] * y[i];
        sink = sum[0];
    });
    const double triad = best_seconds([=] {
#pragma omp for
        for (long i = 0; i < length; i++) out[i] = 2.5f * x[i] + y[i];
    });
    const double fused = best_seconds([=] {
        Vector sums[chains];
        for (long chain = 0; chain < chains; chain++) sums[chain] = x[chain];
        const Vector factor = x[0] / 2, term = y[0];
        for (long round = 0; round < rounds; round++)
            for (Vector& sum : sums) sum = sum * factor + term;
        for (Vector& sum : sums) sink = sum[0] + sum[bytes / 4 - 1];
    });
    const double flops = 2.0 * bytes / 4 * chains * rounds * omp_get_max_threads();
    std::printf("%.0f %.0f %.0f\n", 2e-9 * length * bytes / read, 3e-9 * length * bytes / triad, 1e-9 * flops / fused);
}
