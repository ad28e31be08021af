#include <algorithm>

// A batch of samples goes down each tree together, so that their loads overlap. n is a multiple of the batch.
extern "C" void forest(const float* samples, const int* features, const float* thresholds, float* scores, int trees,
                       int n) {
    constexpr int FEATURES = 32, NODES = 512, BATCH = 32;
#pragma omp parallel for
    for (int first = 0; first < n; first += BATCH) {
        const float* batch = samples + first * FEATURES;
        float sums[BATCH] = {};
        for (int root = 0; root < trees * NODES; root += NODES) {
            int node[BATCH];
            std::fill_n(node, BATCH, 1);
            for (int width = 1; width < NODES / 2; width *= 2)
                for (int l = 0; l < BATCH; l++) {
                    const int at = root + node[l];
                    node[l] = 2 * node[l] + (batch[l * FEATURES + features[at]] > thresholds[at]);
                }
            for (int l = 0; l < BATCH; l++) sums[l] += thresholds[root + node[l]];
        }
        std::copy_n(sums, BATCH, scores + first);
    }
}
