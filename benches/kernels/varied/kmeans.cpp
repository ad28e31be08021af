#include <cmath>

extern "C" void kmeans(const float* points, const float* centres, float* distances, int dims, int clusters, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float nearest = 1e30f;
        for (int c = 0; c < clusters; c++) {
            float sum = 0.0f;
#pragma omp simd reduction(+ : sum)
            for (int d = 0; d < dims; d++) {
                const float gap = points[i * dims + d] - centres[c * dims + d];
                sum += gap * gap;
            }
            nearest = fminf(nearest, sum);
        }
        distances[i] = nearest;
    }
}
