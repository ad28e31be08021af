#include <algorithm>

extern "C" void widest_path(const int* starts, const int* targets, const int* capacities, const int* widths, int* next,
                            int n) {
#pragma omp parallel for schedule(dynamic, 2048)
    for (int v = 0; v < n; v++) {
        const int width = widths[v], end = starts[v + 1];
        for (int edge = starts[v]; edge < end; edge++) {
            int* place = &next[targets[edge]];
            const int offer = std::min(width, capacities[edge]);
            int seen = __atomic_load_n(place, __ATOMIC_RELAXED);
            while (seen < offer && !__atomic_compare_exchange_n(place, &seen, offer, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
        }
    }
}
