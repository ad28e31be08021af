// launch: {"grid": [256], "block": [128], "args": {"reads": "u8:1572864:4", "targets": "u8:1572864:4", "distances": "zeros:i32:32768", "length": 48, "n": 32768}, "check": "distances"}
// The edit distance of each pair of short strings, by dynamic programming over one row.
#define MAX_LENGTH 64

extern "C" __global__ void edit_distance(const unsigned char* reads, const unsigned char* targets, int* distances,
                                         int length, int n) {
    int pair = blockIdx.x * blockDim.x + threadIdx.x;
    if (pair >= n) return;
    int row[MAX_LENGTH + 1];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++) {
        unsigned char letter = reads[pair * length + i - 1];
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (letter != targets[pair * length + j - 1]);
            diagonal = row[j];
            row[j] = min(replaced, min(row[j], row[j - 1]) + 1);
        }
    }
    distances[pair] = row[length];
}
