// Each element waits for the next one, which another thread has.
__global__ void depths_in_chain(volatile int* depths, int length) {
    bool again;
    do {
        again = false;
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < length; i += gridDim.x * blockDim.x) {
            const int below = i + 1 < length ? depths[i + 1] : 0;
            if (below == 0 && i + 1 < length) again = true;
            else depths[i] = below + 1;
        }
    } while (again);
}
