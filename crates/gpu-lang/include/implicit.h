// What nvcc gives a file before its first line. Slicing drops whatever goes unused.
#define __CUDACC__ 1
#define __NVCC__ 1
#define __cplusplus 201703L
#define __GNUC__ 12
#define __linux__ 1
#define __LP64__ 1
#define __SIZEOF_POINTER__ 8
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__

// Files test for these with #ifdef, but the slicer and the compiler need the words themselves.
#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#define __shared__ __shared__
#define __constant__ __constant__
#define __forceinline__ __forceinline__
#define __align__(bytes) __align__(bytes)

#include <stddef.h>
#ifdef __GPU_PORTABLE__
#include <gpu/builtin.h>
#endif
#include <cuda_runtime.h>
#include <algorithm>
#include <limits>
