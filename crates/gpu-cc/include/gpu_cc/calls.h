// The part of the runtime API that the driver API is made of. It declares no name that a program might have for itself.
#pragma once
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define __GPU_CC_VERSION 12080

// A file of C may include CUDA's headers, but they have nothing that such a file could use.
#ifdef __cplusplus
#include <gpu/extents.h>

#include <gpu_cc/errors.h>

#include <gpu_cc/devices.h>
#include <gpu_cc/streams.h>

#include <gpu_cc/kernels.h>
#include <gpu_cc/memory.h>

#include <gpu_cc/arrays.h>

#include <gpu_cc/textures.h>
#endif
