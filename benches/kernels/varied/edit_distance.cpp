#include <algorithm>

// A cell depends on its neighbour, so the vectors run across pairs. n is a multiple of the batch.
extern "C" void edit_distance(const unsigned char* reads, const unsigned char* targets, int* distances, int length,
                              int n) {
    constexpr int MAX_LENGTH = 64, BATCH = 32;
#pragma omp parallel for
    for (int first = 0; first < n; first += BATCH) {
        alignas(64) int row[MAX_LENGTH + 1][BATCH], target[MAX_LENGTH][BATCH], letter[BATCH], diagonal[BATCH];
        for (int l = 0; l < BATCH; l++) {
            for (int j = 0; j <= length; j++) row[j][l] = j;
            for (int j = 0; j < length; j++) target[j][l] = targets[(first + l) * length + j];
        }
        for (int i = 1; i <= length; i++) {
            for (int l = 0; l < BATCH; l++) {
                letter[l] = reads[(first + l) * length + i - 1];
                diagonal[l] = row[0][l];
                row[0][l] = i;
            }
            for (int j = 1; j <= length; j++)
#pragma omp simd
                for (int l = 0; l < BATCH; l++) {
                    const int replaced = diagonal[l] + (letter[l] != target[j - 1][l]);
                    diagonal[l] = row[j][l];
                    row[j][l] = std::min(replaced, std::min(row[j][l], row[j - 1][l]) + 1);
                }
        }
        std::copy_n(row[length], BATCH, distances + first);
    }
}
