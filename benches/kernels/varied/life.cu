// launch: {"grid": [64, 128], "block": [32, 8], "args": {"cells": "i32:2097152:2", "next": "zeros:i32:2097152", "w": 2048, "h": 1024}, "check": "next"}
// A step of the Game of Life on a torus.
extern "C" __global__ void life(const int* cells, int* next, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    int around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) around += cells[(y + dy + h) % h * w + (x + dx + w) % w];
    next[y * w + x] = around == 3 || (around == 4 && cells[y * w + x]);
}
