// NVIDIA's headers define __managed__ again.
#include <cuda_fp16.h>
#include <cooperative_groups.h>

__managed__ int seed = 7;
namespace model {
__device__ __managed__ float weights[2] = {1, 2};
static __managed__ int offset = 3;
}

__global__ void advance() { seed += int(model::weights[1]) * model::offset; }
