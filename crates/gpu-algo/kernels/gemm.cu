// The matrix product on a GPU. A block of 16 by 16 threads computes a tile of C, each thread `DOWN` by `ACROSS`
// squares of 4 by 4. The next slices of A and B are loaded into registers while the last are multiplied.
#include "epilogue.cuh"

constexpr unsigned THREADS = 256;

struct alignas(16) Quad { T at[4]; };

// A slice of an operand: `WIDTH` rows of A or columns of B, `GEMM_DEPTH` deep. `IS_DEEP` says that memory runs along
// the depth. With `IS_ALIGNED`, every row of it in memory is whole quads.
template <unsigned WIDTH, bool IS_DEEP, bool IS_ALIGNED> struct Slice {
    static constexpr unsigned QUADS = WIDTH * GEMM_DEPTH / 4 / THREADS, RUN = (IS_DEEP ? GEMM_DEPTH : WIDTH) / 4;
    static constexpr unsigned PITCH = WIDTH / 4 + 1;
    Quad quads[QUADS];

    static __device__ unsigned line(unsigned q) { return threadIdx.x / RUN + q * (THREADS / RUN); }
    static __device__ unsigned column() { return threadIdx.x % RUN * 4; }

    // `corner` is the slice's first element, from which `width` by `depth` are in the matrix.
    __device__ void load(const T* corner, Index stride, unsigned width, unsigned depth) {
        const unsigned lines = IS_DEEP ? width : depth, columns = IS_DEEP ? depth : width;
#pragma unroll
        for (unsigned q = 0; q < QUADS; ++q) {
            const T* from = corner + line(q) * stride + column();
            quads[q] = Quad{};
            if constexpr (IS_ALIGNED) {
                if (line(q) < lines && column() < columns) quads[q] = *reinterpret_cast<const Quad*>(from);
            } else {
#pragma unroll
                for (unsigned k = 0; k < 4; ++k) {
                    if (line(q) < lines && column() + k < columns) quads[q].at[k] = from[k];
                }
            }
        }
    }

    __device__ void stage(Quad* staged) const {
#pragma unroll
        for (unsigned q = 0; q < QUADS; ++q) {
            if constexpr (IS_DEEP) {
#pragma unroll
                for (unsigned k = 0; k < 4; ++k) staged[(column() + k) * PITCH + line(q) / 4].at[line(q) % 4] = quads[q].at[k];
            } else {
                staged[line(q) * PITCH + column() / 4] = quads[q];
            }
        }
    }
};

template <unsigned DOWN, unsigned ACROSS, bool TRANSPOSES_A, bool TRANSPOSES_B, bool IS_ALIGNED, Activation ACTIVATION>
__global__ void __launch_bounds__(THREADS, DOWN * ACROSS * sizeof(T) > 16 ? 1 : 2) gemm(
    T* c, const T* a, const T* b, const T* bias, unsigned m, unsigned n, unsigned k, Length a_step, Length b_step, T alpha, T beta) {
    constexpr unsigned HEIGHT = 64 * DOWN, WIDTH = 64 * ACROSS;
    typedef Slice<HEIGHT, !TRANSPOSES_A, IS_ALIGNED> SliceA;
    typedef Slice<WIDTH, TRANSPOSES_B, IS_ALIGNED> SliceB;
    __shared__ Quad staged_a[2][GEMM_DEPTH * SliceA::PITCH], staged_b[2][GEMM_DEPTH * SliceB::PITCH];

    const unsigned across = (n - 1) / WIDTH + 1, down = (m - 1) / HEIGHT + 1;
    const unsigned left = blockIdx.x % across * WIDTH, top = blockIdx.x / across % down * HEIGHT, batch = blockIdx.x / across / down;
    const Index a_stride = TRANSPOSES_A ? m : k, b_stride = TRANSPOSES_B ? k : n;
    a += batch * Index(a_step) + top * (TRANSPOSES_A ? 1 : a_stride);
    b += batch * Index(b_step) + left * (TRANSPOSES_B ? b_stride : 1);
    // A warp is 4 threads down and 8 across, so that its reads of shared memory are few and adjacent.
    const unsigned x = threadIdx.x / 32 % 2 * 8 + threadIdx.x % 8, y = threadIdx.x / 64 * 4 + threadIdx.x % 32 / 8;

    T sums[4 * DOWN][4 * ACROSS] = {};
    SliceA slice_a;
    SliceB slice_b;
    slice_a.load(a, a_stride, m - top, k);
    slice_b.load(b, b_stride, n - left, k);
    unsigned side = 0;
#pragma unroll 1
    for (unsigned depth = k; depth > 0; side ^= 1) {
        slice_a.stage(staged_a[side]);
        slice_b.stage(staged_b[side]);
        __syncthreads();
        depth -= lesser<unsigned>(depth, GEMM_DEPTH);
        a += GEMM_DEPTH * (TRANSPOSES_A ? a_stride : 1);
        b += GEMM_DEPTH * (TRANSPOSES_B ? 1 : b_stride);
        slice_a.load(a, a_stride, m - top, depth);
        slice_b.load(b, b_stride, n - left, depth);
#pragma unroll
        for (unsigned level = 0; level < GEMM_DEPTH; ++level) {
            Quad from_a[DOWN], from_b[ACROSS];
#pragma unroll
            for (unsigned i = 0; i < DOWN; ++i) from_a[i] = staged_a[side][level * SliceA::PITCH + i * 16 + y];
#pragma unroll
            for (unsigned j = 0; j < ACROSS; ++j) from_b[j] = staged_b[side][level * SliceB::PITCH + j * 16 + x];
#pragma unroll
            for (unsigned i = 0; i < 4 * DOWN; ++i) {
#pragma unroll
                for (unsigned j = 0; j < 4 * ACROSS; ++j) sums[i][j] += from_a[i / 4].at[i % 4] * from_b[j / 4].at[j % 4];
            }
        }
    }

#pragma unroll
    for (unsigned i = 0; i < 4 * DOWN; ++i) {
#pragma unroll
        for (unsigned j = 0; j < ACROSS; ++j) {
            const unsigned row = i / 4 * 64 + y * 4 + i % 4, column = j * 64 + x * 4;
            if (row >= m - top || column >= n - left) continue;
            T* to = c + (batch * Index(m) + top + row) * n + left + column;
            Quad out = {};
            if (IS_ALIGNED && beta != 0) out = *reinterpret_cast<const Quad*>(to);
#pragma unroll
            for (unsigned e = 0; e < 4; ++e) {
                if (!IS_ALIGNED && column + e >= n - left) continue;
                if (!IS_ALIGNED && beta != 0) out.at[e] = to[e];
                out.at[e] = activate<T>(alpha * sums[i][4 * j + e] + beta * out.at[e] + (bias ? bias[left + column + e] : 0), ACTIVATION);
                if (!IS_ALIGNED) to[e] = out.at[e];
            }
            if (IS_ALIGNED) *reinterpret_cast<Quad*>(to) = out;
        }
    }
}
