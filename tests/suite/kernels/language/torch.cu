#include <ATen/AccumulateType.h>
#include <ATen/cuda/Atomic.cuh>
#include <torch/extension.h>
#include "check.h"

torch::Tensor host_only(torch::Tensor input) { return torch::zeros_like(input); }

TEST {
    const at::Half half = 1.5f * one;
    const at::BFloat16 brain = 257.0f * one;
    CHECK(half * half == 2.25f && float(at::Half(2049.0f * one)) == 2048 && brain == 256.0f);
    CHECK(std::is_same_v<at::acc_type<at::Half, true>, float> && std::is_same_v<at::acc_type<int, true>, int64_t>);

    __shared__ float table[2][3];
    __shared__ at::Half sums[2];
    sums[threadIdx.x % 2] = 0;
    table[1][2] = 7;
    __syncthreads();
    const at::PackedTensorAccessor32<float, 2> transposed = {table[0], {3, 2}, {one, 3}};
    CHECK(transposed[2][1] == 7 && transposed[0].size(0) == 2 && transposed.stride(1) == 3);
    gpuAtomicAdd(&sums[threadIdx.x % 2], half);
    __syncthreads();
    CHECK(sums[1] == 24.0f);

    int visits = 0;
    CUDA_KERNEL_LOOP(index, 40) visits++;
    CHECK(visits == (threadIdx.x < 8 ? 2 : 1));
}
