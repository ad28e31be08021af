// How a file tells that <cuda_bf16.h> has been included.
#pragma once
#define __CUDA_BF16_H__
#define __CUDA_BF16_TYPES_EXIST__
