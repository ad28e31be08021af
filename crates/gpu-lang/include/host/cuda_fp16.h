// How a file tells that <cuda_fp16.h> has been included.
#pragma once
#define __CUDA_FP16_H__
#define __CUDA_FP16_TYPES_EXIST__
