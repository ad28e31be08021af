// The device half of the CUDA runtime is built in. Including it also brings the C library.
#ifndef __GPU_CUDA_RUNTIME_H
#define __GPU_CUDA_RUNTIME_H
#ifndef CUDART_VERSION
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif
#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#endif
