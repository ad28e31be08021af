// launch: {"grid": [64, 256], "block": [32, 8], "args": {"from": "u8:4194304:256", "to": "zeros:u8:4194304", "w": 2048, "h": 2048}, "check": "to"}
// A 3 by 3 median filter of bytes, which leaves out the image's edge.
__device__ int middle(int a, int b, int c) { return max(min(a, b), min(max(a, b), c)); }

extern "C" __global__ void median(const unsigned char* from, unsigned char* to, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
    int low = 0, high = 255, middles[3];
    for (int row = 0; row < 3; row++) {
        const unsigned char* at = from + (y + row - 1) * w + x;
        int a = at[-1], b = at[0], c = at[1];
        low = max(low, min(min(a, b), c));
        high = min(high, max(max(a, b), c));
        middles[row] = middle(a, b, c);
    }
    to[y * w + x] = middle(low, middle(middles[0], middles[1], middles[2]), high);
}
