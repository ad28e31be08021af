// Kernels that a checked launch has to confine. Each takes views that lie between other data.

__global__ void shift(const int* x, int* y, int by) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i + by] = x[i];
}

__global__ void scatter(const int* x, int* y, int) {
    y[x[threadIdx.x]] = 7;
}

__global__ void walk(const int* x, int* y, int steps) {
    int* to = threadIdx.x % 2 ? y : y + 1;
    for (int k = 0; k < steps; ++k, to += 2) atomicAdd(to, 1);
}

__global__ void arrays(const int* x, int* y, int which) {
    __shared__ int tile[64];
    extern __shared__ int dynamic[];
    int own[4] = {1, 2, 3, 4};
    int* const rows[3] = {own, tile, dynamic};
    tile[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x == 0) rows[which][x[63]] = 9;
    __syncthreads();
    y[threadIdx.x] = own[threadIdx.x % 4] + tile[threadIdx.x];
}

__global__ void skewed(const int* x, int* y, int bytes) {
    y[threadIdx.x] = *(const int*)((const char*)x + bytes);
}

__global__ void seek(const int* x, int* y, int wanted) {
    int at = threadIdx.x;
    while (x[at] != wanted) ++at;
    y[threadIdx.x] = at;
}

__constant__ int taps[4] = {1, 2, 3, 4};
__global__ void filter(const int* x, int* y, int count) {
    assert(count != 0);
    for (int k = 0; k < count; ++k) y[threadIdx.x] += taps[k];
}

struct Span { int* data; };
__global__ void follows(int** rows) { rows[0][0] = 1; }
__global__ void forges(unsigned long long address) { *(int*)address = 1; }
__global__ void hides(Span span) { span.data[0] = 1; }
__global__ void prints(const char* text) { printf("%s", text); }
__global__ void spins(int* flag) { while (atomicAdd(flag, 0) == 0) {} }
