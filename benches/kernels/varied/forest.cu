// launch: {"grid": [256], "block": [128], "args": {"samples": "f32:1048576", "features": "i32:16384:32", "thresholds": "f32:16384", "scores": "zeros:f32:32768", "trees": 32, "n": 32768}, "check": "scores"}
// Sums the leaves that each sample reaches in a forest of decision trees. A tree is a heap, whose last level holds the
// leaves' values in place of thresholds.
#define FEATURES 32
#define NODES 512

extern "C" __global__ void forest(const float* samples, const int* features, const float* thresholds, float* scores,
                                  int trees, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float score = 0.0f;
    for (int root = 0; root < trees * NODES; root += NODES) {
        int node = 1;
        while (node < NODES / 2)
            node = 2 * node + (samples[i * FEATURES + features[root + node]] > thresholds[root + node]);
        score += thresholds[root + node];
    }
    scores[i] = score;
}
