// launch: {"grid": [96, 64], "block": [16, 16], "args": {"from": "f32:1572864", "to": "zeros:f32:1572864", "w": 1536, "h": 1024, "cosine": 0.875, "sine": 0.3125}, "check": "to"}
// Turns an image about its centre, with bilinear sampling and clamped edges.
extern "C" __global__ void image_warp(const float* from, float* to, int w, int h, float cosine, float sine) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    float dx = x - w / 2, dy = y - h / 2;
    float u = fminf(fmaxf(cosine * dx - sine * dy + w / 2, 0.0f), w - 2.0f);
    float v = fminf(fmaxf(sine * dx + cosine * dy + h / 2, 0.0f), h - 2.0f);
    int left = u, top = v;
    float right = u - left, down = v - top;
    const float* at = from + top * w + left;
    float upper = at[0] + right * (at[1] - at[0]), lower = at[w] + right * (at[w + 1] - at[w]);
    to[y * w + x] = upper + down * (lower - upper);
}
