#include <cooperative_groups.h>
#include <cuda/pipeline>
#include <mma.h>
#include "check.h"
using namespace nvcuda::wmma;

__device__ int left(int row, int k) { return (row * 3 + k) % 7 - 3; }
__device__ int right(int k, int column) { return (k * 5 + column) % 9 - 4; }

// Twice the product plus one, in small whole numbers, which every type holds exactly.
template <int M, int N, int K, class T, class Stored, class Sum> __device__ bool multiplies(void* memory) {
    constexpr int stride = 32;
    Stored *a = (Stored*)memory, *b = a + stride * 32;
    Sum* c = (Sum*)(b + stride * 32);
    __syncthreads();
    for (int k = 0; k < K; k++) a[threadIdx.x * stride + k] = left(threadIdx.x, k), b[threadIdx.x * stride + k] = right(k, threadIdx.x);
    __syncthreads();
    fragment<matrix_a, M, N, K, T, row_major> a_part;
    fragment<matrix_b, M, N, K, T, col_major> b_part;
    fragment<accumulator, M, N, K, Sum> sums;
    fill_fragment(sums, Sum(0));
    load_matrix_sync(a_part, a, stride);
    load_matrix_sync(b_part, b, stride);
    mma_sync(sums, a_part, b_part, sums);
    for (int i = 0; i < sums.num_elements; i++) sums.x[i] = sums.x[i] * Sum(2) + Sum(1);
    store_matrix_sync(c, sums, stride, mem_col_major);
    __syncthreads();
    bool is_right = true;
    for (int at = threadIdx.x; at < M * N; at += 32) {
        int sum = 0;
        for (int k = 0; k < K; k++) sum += left(at / N, k) * right(k, at % N);
        is_right &= float(c[at % N * stride + at / N]) == 2 * sum + 1;
    }
    return is_right;
}

TEST {
    __shared__ __align__(32) float memory[3 * 32 * 32];
    CHECK(multiplies<16, 16, 16, half, half, float>(memory));
    CHECK(multiplies<32, 8, 16, half, half, half>(memory));
    CHECK(multiplies<8, 32, 16, signed char, signed char, int>(memory));
    CHECK(multiplies<16, 16, 8, precision::tf32, float, float>(memory));

    const auto block = cooperative_groups::this_thread_block();
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    auto pipeline = cuda::make_pipeline(block, &state);
    __syncthreads();
    for (int at = threadIdx.x; at < 100; at += 32) memory[at] = at * one;
    __syncthreads();
    pipeline.producer_acquire();
    cuda::memcpy_async(block, memory + 128, memory, 100 * sizeof(float), pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    CHECK(memory[128 + 99 - threadIdx.x] == 99 - threadIdx.x);
    pipeline.consumer_release();
}
