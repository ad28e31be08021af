// The CUDA runtime API. A function with no body here is in the runtime library, and the rest are made of those.
#ifndef __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_H__
// Programs tell by these that NVIDIA's headers have been included.
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define CUDART_VERSION __GPU_CC_VERSION

#include <gpu_cc/calls.h>
#include <gpu_cc/keywords.h>

#ifdef __cplusplus
#include <gpu/vector_types.h>

#include <gpu_cc/execution.h>
#include <gpu_cc/graphs.h>
#include <gpu_cc/texture_references.h>
#endif
#endif
