// Kernels that reach past their own arguments, their own call, or their own block.
#include <cooperative_groups.h>

struct Node {
    const Node *left, *right;
    long long value;
};

__global__ void add_rows(const float* const* rows, int count, float* sums) {
    for (int row = 0; row < count; row++) sums[threadIdx.x] += rows[row][threadIdx.x];
}

__global__ void write_through(int** table, const int* same, int* is_same) {
    table[blockIdx.x][threadIdx.x] += 1 + blockIdx.x;
    if (threadIdx.x == 0) is_same[blockIdx.x] = table[blockIdx.x] == same;
}

// A complete binary tree, whose leaves are in a buffer of their own.
__global__ void link(Node* inner, Node* leaves) {
    const int count = blockDim.x - 1, index = threadIdx.x;
    const auto at = [&](int node) { return node < count ? inner + node : leaves + (node - count); };
    if (index < count) inner[index] = {at(2 * index + 1), at(2 * index + 2), index};
    leaves[index] = {nullptr, nullptr, count + index};
}

__device__ long long tree_sum(const Node* node) { return node ? tree_sum(node->left) + node->value + tree_sum(node->right) : 0; }

__global__ void sum_subtrees(const Node* inner, long long* sums) { sums[threadIdx.x] = tree_sum(inner + threadIdx.x); }

// Each call gives the next a pointer to its own array.
__device__ int count_odd(int steps, int* outer);
__device__ int count_even(int steps, int* outer) {
    int own[2] = {steps, 0};
    if (steps == 0) return 0;
    const int deeper = count_odd(steps - 1, own);
    outer[steps & 1] += own[0] + own[1];
    return deeper + 1;
}
__device__ int count_odd(int steps, int* outer) { return steps == 0 ? 100 : count_even(steps - 1, outer) + 2; }

__global__ void alternate(int2* out, int first) {
    int totals[2] = {};
    const int calls = count_even(first + threadIdx.x, totals);
    out[threadIdx.x] = {calls, totals[0] + totals[1]};
}

// The last block to finish adds up what all have written.
__global__ void last_block(unsigned* partial, unsigned* finished, unsigned* total, unsigned round) {
    __shared__ bool is_last;
    partial[blockIdx.x * blockDim.x + threadIdx.x] = round + blockIdx.x;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    unsigned sum = 0;
    for (unsigned block = 0; block < gridDim.x; block++) sum += partial[block * blockDim.x + threadIdx.x];
    atomicAdd(total + round, sum);
}

// Each round every element takes the value of one in another block. Registers, an array, both kinds of shared
// memory and two swapped pointers all carry something across the barrier.
__global__ void rotate(int* from, int* to, int rounds, int* sums) {
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    __shared__ int fixed[64];
    extern __shared__ int sized[];
    const int index = grid.thread_rank();
    int seen[3] = {};
    int* const own = fixed + (from[index] & 63);
    *own = 0;
    sized[threadIdx.x] = index;
    for (int round = 0; round < rounds; round++) {
        const int value = from[(index + 70) % grid.size()];
        to[index] = value;
        grid.sync();
        seen[round % 3] += value;
        *own += 1;
        int* const old = from;
        from = to;
        to = old;
    }
    __syncthreads();
    sums[index] = seen[0] + seen[1] + seen[2] + fixed[63 - threadIdx.x] + sized[63 - threadIdx.x];
}

__global__ void share_of_total(float* x, float* total) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    const float own = x[index];
    atomicAdd(total, own);
    cooperative_groups::this_grid().sync();
    x[index] = *total - own;
}

// Each of two warps waits for one other, and not for the whole block.
__global__ void pair_warps(int* out) {
    __shared__ int values[128];
    values[threadIdx.x] = 3 * threadIdx.x;
    asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64) : "memory");
    out[threadIdx.x] = values[threadIdx.x ^ 32];
}

__global__ void transpose(cudaTextureObject_t from, cudaSurfaceObject_t to) {
    surf2Dwrite(tex2D<short>(from, threadIdx.y, threadIdx.x), to, threadIdx.x * sizeof(short), threadIdx.y, cudaBoundaryModeZero);
}

__global__ void read_each(const cudaTextureObject_t* textures, float* out) {
    out[threadIdx.x] = tex1D<float>(textures[threadIdx.x], 1.25f);
}

// Refills a tile around `ldmatrix` with no barrier, as tuned kernels do. Its rows are read in reverse.
__global__ void reuse_tile(unsigned* out) {
    __shared__ __align__(16) unsigned tile[32];
    const unsigned row = __cvta_generic_to_shared(tile + 4 * (7 - threadIdx.x % 8));
    for (unsigned round = 1; round <= 3; round++) {
        tile[threadIdx.x] = round * threadIdx.x;
        unsigned pair;
        asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(row) : "memory");
        out[threadIdx.x] += pair;
    }
}
