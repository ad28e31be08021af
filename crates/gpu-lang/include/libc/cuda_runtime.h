// The device half of the CUDA runtime is built in. Including it also brings the C library.
#ifndef __GPU_CUDA_RUNTIME_H
#define __GPU_CUDA_RUNTIME_H
#ifndef CUDART_VERSION
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif
#include <assert.h>
#include <gpu/integer_types.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#endif
