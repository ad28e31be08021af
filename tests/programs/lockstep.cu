// Code that leaves out `__syncwarp`, and is right on a GPU only because a warp runs in lockstep.
#include "expect.h"

const int WARP = 32;

__global__ void first_lane_sums(int* scratch, int* sum) {
    if (threadIdx.x < WARP) scratch[threadIdx.x] = threadIdx.x + 1;
    if (threadIdx.x == 0)
        for (int i = 0; i < WARP; i++) *sum += scratch[i];
}

__global__ void last_lane_tells(int* out, int shift) {
    __shared__ int told[4];
    const int warp = threadIdx.x / WARP;
    if (threadIdx.x % WARP == WARP - 1) told[warp] = threadIdx.x;
    out[threadIdx.x] = told[warp + shift];
}

// Each step needs what another lane stored in the step before.
__global__ void substitutes(int* x, int steps) {
    const int lane = threadIdx.x;
    for (int step = steps - 1; step > 0; step--) {
        const int known = x[step];
        if (lane < step) x[lane] = (x[lane] + known) % 1000;
    }
}

__global__ void permutes(const int* places, int* out) {
    __shared__ int items[WARP];
    const int lane = threadIdx.x;
    if (lane < WARP) items[lane] = lane;
    __syncthreads();
    if (lane < WARP) items[places[lane]] = items[lane];
    __syncthreads();
    if (lane < WARP) out[lane] = items[lane];
}

int main() {
    int *a, *b;
    cudaMallocManaged(&a, 128 * sizeof(int));
    cudaMallocManaged(&b, 128 * sizeof(int));

    b[0] = 0;
    first_lane_sums<<<1, 128>>>(a, b);
    cudaDeviceSynchronize();
    EXPECT(b[0] == WARP * (WARP + 1) / 2);

    last_lane_tells<<<1, 128>>>(a, 0);
    cudaDeviceSynchronize();
    for (int i = 0; i < 128; i++) EXPECT(a[i] == (i | (WARP - 1)));

    for (int i = 0; i < WARP; i++) a[i] = b[i] = i;
    for (int step = WARP - 1; step > 0; step--)
        for (int i = 0; i < step; i++) b[i] = (b[i] + b[step]) % 1000;
    substitutes<<<1, WARP>>>(a, WARP);
    cudaDeviceSynchronize();
    for (int i = 0; i < WARP; i++) EXPECT(a[i] == b[i]);

    for (int i = 0; i < WARP; i++) a[i] = (i * 7 + 11) % WARP;
    permutes<<<1, 64>>>(a, b);
    cudaDeviceSynchronize();
    for (int i = 0; i < WARP; i++) EXPECT(b[a[i]] == i);
    return passed();
}
