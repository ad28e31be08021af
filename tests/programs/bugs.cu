// Each line that ends in a comment has a bug that the checker has to name.
__global__ void faulty(int* x) {
    __shared__ int blank[2];
    x[0] = threadIdx.x;  // data race
    if (threadIdx.x == 0) x[8] = 1;  // out of bounds
    if (threadIdx.x == 0 && blank[1]) x[1] = 2;  // uninitialised
    if (threadIdx.x == 0) x[3] += 1;  // before it is written
}

int main() {
    int *x, host[8] = {};
    cudaMalloc(&x, 4 * sizeof(int));  // leak
    cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);  // writes 32 bytes
    faulty<<<1, 2>>>(x);
}
