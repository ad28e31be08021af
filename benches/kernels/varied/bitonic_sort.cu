// launch: {"grid": [1024], "block": [256], "args": {"keys": "i32:524288:1000000000", "sorted": "zeros:i32:524288", "n": 524288}, "check": "sorted"}
// Sorts each run of 512 keys with a network in shared memory.
#define RUN 512

extern "C" __global__ void bitonic_sort(const int* keys, int* sorted, int n) {
    __shared__ int run[RUN];
    int t = threadIdx.x, first = blockIdx.x * RUN;
    run[t] = keys[first + t];
    run[t + RUN / 2] = keys[first + t + RUN / 2];
    for (int size = 2; size <= RUN; size *= 2) {
        bool rises = (t & size / 2) == 0;
        for (int stride = size / 2; stride > 0; stride /= 2) {
            __syncthreads();
            int low = 2 * t - (t & (stride - 1));
            int a = run[low], b = run[low + stride];
            if ((a > b) == rises) {
                run[low] = b;
                run[low + stride] = a;
            }
        }
    }
    __syncthreads();
    sorted[first + t] = run[t];
    sorted[first + t + RUN / 2] = run[t + RUN / 2];
}
