__device__ bool is_turn(int* turn, int who) { return atomicAdd(turn, 0) == who; }

// Threads act from the last to the first, so each waits for one that comes after it.
__global__ void handoff(const int* v, volatile int* running, int* out) {
    __shared__ int turn;
    if (threadIdx.x == 0) turn = blockDim.x - 1;
    __syncthreads();
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    while (!is_turn(&turn, threadIdx.x)) __nanosleep(20);
    out[i] = running[blockIdx.x] = running[blockIdx.x] * 3 % 1009 + v[i];
    __threadfence_block();
    atomicSub(&turn, 1);
}
