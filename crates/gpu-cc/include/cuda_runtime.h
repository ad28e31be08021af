// The CUDA runtime API. A function with no body here is in the runtime library, and the rest are made of those.
#ifndef __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_H__
// Programs tell by these that NVIDIA's headers have been included.
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define CUDART_VERSION 12080

#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <gpu_cc/keywords.h>

// A file of C may include this header, but it has nothing that such a file could use.
#ifdef __cplusplus
#include <gpu/extents.h>
#include <gpu/vector_types.h>

#include <gpu_cc/errors.h>

#include <gpu_cc/devices.h>
#include <gpu_cc/streams.h>

#include <gpu_cc/execution.h>
#include <gpu_cc/memory.h>

#include <gpu_cc/arrays.h>

#include <gpu_cc/graphs.h>
#include <gpu_cc/textures.h>
#endif
#endif
