#include <cmath>

extern "C" void image_warp(const float* from, float* to, int w, int h, float cosine, float sine) {
#pragma omp parallel for
    for (int y = 0; y < h; y++)
#pragma omp simd
        for (int x = 0; x < w; x++) {
            const float dx = x - w / 2, dy = y - h / 2;
            const float u = fminf(fmaxf(cosine * dx - sine * dy + w / 2, 0.0f), w - 2.0f);
            const float v = fminf(fmaxf(sine * dx + cosine * dy + h / 2, 0.0f), h - 2.0f);
            const int left = u, top = v, at = top * w + left;
            const float right = u - left, down = v - top;
            const float upper = from[at] + right * (from[at + 1] - from[at]);
            const float lower = from[at + w] + right * (from[at + w + 1] - from[at + w]);
            to[y * w + x] = upper + down * (lower - upper);
        }
}
