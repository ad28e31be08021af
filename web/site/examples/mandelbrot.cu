// One thread for each pixel. Try x = -0.7436, y = 0.1318 and span = 0.02.

__device__ unsigned char wave(float angle) {
    return 127.5f * (1 + __cosf(angle));
}

__global__ void mandelbrot(uchar4* image, int width, int height,
                           float x, float y, float span) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;

    x += span * (column - width / 2) / width;
    y -= span * (row - height / 2) / width;
    float2 z = {0, 0};
    float size = 0;
    int steps = 0;
    for (; steps < 250 && size <= 256; ++steps) {
        z = {z.x * z.x - z.y * z.y + x, 2 * z.x * z.y + y};
        size = z.x * z.x + z.y * z.y;
    }

    const float angle = 3.3f + 0.15f * (steps - log2f(log2f(size)));
    const uchar4 colour = {wave(angle), wave(angle + 0.6f), wave(angle + 1), 255};
    image[row * width + column] = size > 256 ? colour : uchar4{0, 0, 0, 255};
}
