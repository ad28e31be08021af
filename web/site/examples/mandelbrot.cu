// One thread for each pixel. Try x = -0.7436, y = 0.1318 and span = 0.004.

__device__ unsigned char channel(float shade, float phase) {
    return 127.5f * (1 + cosf(3 + shade + phase));
}

__global__ void mandelbrot(uchar4* image, int width, int height, float x, float y, float span) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;

    const float2 c = {x + span * (column - width / 2) / width, y - span * (row - height / 2) / width};
    float2 z = {0, 0};
    uchar4 colour = {0, 0, 0, 255};
    for (int step = 0; step < 300; ++step) {
        z = {z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y};
        const float size = z.x * z.x + z.y * z.y;
        if (size > 256) {
            const float shade = 0.15f * (step + 3 - log2f(log2f(size)));
            colour = {channel(shade, 0), channel(shade, 0.6f), channel(shade, 1), 255};
            break;
        }
    }
    image[row * width + column] = colour;
}
