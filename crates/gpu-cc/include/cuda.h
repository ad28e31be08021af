// The driver API, made of the runtime's calls. A function that is not here fails to compile.
#ifndef __cuda_cuda_h__
#define __cuda_cuda_h__
#include <stdint.h>

#include <gpu_cc/calls.h>

#define CUDA_VERSION __GPU_CC_VERSION
#define CUDAAPI
#define CUDA_CB

#include <gpu_cc/driver/results.h>

#ifdef __cplusplus
#include <gpu_cc/driver/contexts.h>
#include <gpu_cc/driver/streams.h>

#include <gpu_cc/driver/memory.h>
#include <gpu_cc/driver/modules.h>

#include <gpu_cc/driver/textures.h>
#endif
#endif
