// Barriers and warp operations under every kind of control flow, for blocks of any whole number of warps.
__device__ unsigned rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
__device__ unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }

// Adds another thread's value. One that has ended gives what it last wrote.
__device__ unsigned swap(unsigned* cells, unsigned x, unsigned distance) {
    cells[rank()] = x;
    __syncthreads();
    x = x * 31 + cells[(rank() + distance) % size()];
    __syncthreads();
    return x;
}

__global__ void barriers(const unsigned* in, unsigned* out) {
    __shared__ unsigned cells[1024];
    unsigned x = in[rank()], own[3] = {1, 2, 3};
    out += blockIdx.x * size() + rank();
    for (unsigned i = 0; i < in[blockIdx.x] % 4 + 1; i++) own[x % 3] += x = swap(cells, x, 37);
    if (x & 2) x += swap(cells, x, 5);
    else x ^= swap(cells, ~x, 9);
    if (rank() % 5 == 4) {
        cells[rank()] = *out = x;
        return;
    }
    for (int pass = 0; pass < 6; pass++) {
        if (__syncthreads_count(x & 1) % 3 == 0) continue;
        x = swap(cells, x, pass + 1);
        if (x % 11 == 0) return;
    }
    for (int pass = 0; __syncthreads_or(x % 64 == 0 && pass < 3); pass++) x = swap(cells, x, 3);
    *out = x + own[x % 3];
}

__global__ void warps(const unsigned* in, unsigned* out) {
    unsigned x = in[rank()], warp = rank() / 32, lane = rank() % 32;
    for (unsigned i = 0; i < (warp + blockIdx.x) % 4; i++) {
        x += __shfl_xor_sync(~0u, x, 1 << i);
        if (__ballot_sync(~0u, x & 4) % 3 == 0) break;
        x ^= __shfl_up_sync(~0u, x * 3, 2);
    }
    if (warp % 3 == 2) return;
    if (lane < 8) x += __shfl_sync(0xff, x, 7 - lane);
    else x += __ballot_sync(~0xffu, x & 1);
    if (lane % 7 == 6) return;
    out[blockIdx.x * size() + rank()] = x + __match_any_sync(~0u, x & 3);
}

__global__ void unpaired(unsigned* out) {
    if (threadIdx.x < 32) {
        out[0] = 1;
        __syncthreads();
    } else {
        __syncthreads();
        out[threadIdx.x] = out[0];
        __syncthreads();
    }
}
