// The version of the driver API, and those of its types that kernels take.
#include <stdint.h>
#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
typedef unsigned long long CUdeviceptr;
#ifndef __GPU_PORTABLE__
typedef unsigned long long CUtexObject;
#endif
