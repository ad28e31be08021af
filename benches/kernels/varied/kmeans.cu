// launch: {"grid": [256], "block": [256], "args": {"points": "f32:1572864", "centres": "f32:768", "distances": "zeros:f32:65536", "dims": 24, "clusters": 32, "n": 65536}, "check": "distances"}
// The squared distance from each point to its nearest centre. A point's coordinates lie together.
extern "C" __global__ void kmeans(const float* points, const float* centres, float* distances, int dims, int clusters,
                                  int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float nearest = 1e30f;
    for (int c = 0; c < clusters; c++) {
        float sum = 0.0f;
        for (int d = 0; d < dims; d++) {
            float gap = points[i * dims + d] - centres[c * dims + d];
            sum += gap * gap;
        }
        nearest = fminf(nearest, sum);
    }
    distances[i] = nearest;
}
