// What the kernels of a PyTorch extension use of its headers. The rest of them is for the host.
#ifndef __GPU_TORCH_H
#define __GPU_TORCH_H
#include <algorithm>
#include <array>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <gpu/torch/macros.h>
#include <stdint.h>
#include <tuple>

namespace c10 {}
namespace at {
using namespace c10;
}
namespace torch {
using namespace at;
}

#include <gpu/torch/numbers.h>

#include <gpu/torch/accessors.h>
#include <gpu/torch/helpers.h>
#endif
