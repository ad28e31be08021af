// block 16 16
// shapes 16 1, 16 0, 32 1, 32 0, 8 0, 1024 0, 16 0, 1 0
__global__ void narrow_rows(int* out, int n) {
    int rank = threadIdx.y * 16 + threadIdx.x;
    out[0] = threadIdx.x + n, out[1] = threadIdx.y * n, out[2] = rank, out[3] = rank / 32, out[4] = rank / 8;
    out[5] = blockIdx.x * n, out[6] = out[threadIdx.y], out[7] = threadIdx.x * n;
}

// block 128 1
// shapes 1024 0, 1 0, 32 0
__global__ void divergent_exits(int* out, int n) {
    int i = 0, j = 0;
    for (; i < threadIdx.x; i++) out[0] = n * (j++);
    out[1] = i;
    int k = 0;
    while (k * n < threadIdx.x / 32) k++;
    out[2] = k;
}

struct Span { int size; float* data; };

// writes table, tile, a+0, b+8
__global__ void chosen_pointers(float* a, Span b, const float* c, int which) {
    __shared__ float tile[4];
    __shared__ float* table[2];
    table[0] = which ? a : b.data;
    table[1] = (float*)(((size_t)tile + 15) & ~size_t(15));
    __syncthreads();
    *table[which & 1] = *c;
}

// writes Unknown
__global__ void loaded_pointer(float** rows) { rows[threadIdx.x][0] = 0; }

// waits
__global__ void lock(int* flag) { while (atomicCAS(flag, 0, 1)) {} }

// waits
__global__ void lock_with_flag(int* flag, int* total) {
    for (bool done = false; !done;)
        if (atomicExch(flag, 1) == 0) ++*total, done = true, atomicExch(flag, 0);
}

// waits
__global__ void look_back(volatile int* states, int* out) {
    for (int block = blockIdx.x - 1, state = 0; state != 2;) {
        state = states[block];
        if (state != 0) block--;
    }
}

// block 64 1
// waits
__global__ void paired_shuffles(int* x) {
    if (threadIdx.x & 1) x[threadIdx.x] = __shfl_xor_sync(~0u, 1, 1);
    else __shfl_xor_sync(~0u, 2, 1);
}

// block 64 1
// runs freely
__global__ void shuffles_by_warp(int* x) {
    if (threadIdx.x < 32) x[0] = __shfl_xor_sync(~0u, x[threadIdx.x], 1);
    else x[1] = __shfl_xor_sync(~0u, x[threadIdx.x], 2);
}

// runs freely
__global__ void retry(int* cell, int factor) {
    int seen;
    do seen = *(volatile int*)cell;
    while (atomicCAS(cell, seen, seen * factor) != seen);
}

// runs freely
__global__ void probe(int* table, int key) {
    for (int slot = key; atomicCAS(&table[slot & 255], 0, key) != 0;) slot++;
}

// runs freely
__global__ void work_queue(int* next, int* out, int n) {
    for (int item; (item = atomicAdd(next, 1)) < n;) out[item] = 1;
}

// runs freely
__global__ void until_settled(int* x) {
    __shared__ volatile bool changed;
    do {
        __syncthreads();
        changed = false;
        __syncthreads();
        if (x[threadIdx.x] > 0) x[threadIdx.x]--, changed = true;
        __syncthreads();
    } while (changed);
}
