// launch: {"grid": [1024], "block": [256], "args": {"starts": "offsets:262144:3145728", "targets": "near:3145728:262144:8192", "capacities": "i32:3145728:1000", "widths": "i32:262144:1000", "next": "zeros:i32:262144", "n": 262144}, "check": "next"}
// One round of the search for widest paths in a graph. Each vertex offers its width along its edges.
extern "C" __global__ void widest_path(const int* starts, const int* targets, const int* capacities, const int* widths,
                                       int* next, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v >= n) return;
    for (int edge = starts[v]; edge < starts[v + 1]; edge++)
        atomicMax(&next[targets[edge]], min(widths[v], capacities[edge]));
}
