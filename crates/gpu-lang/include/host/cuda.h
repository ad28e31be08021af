// The version of the driver API.
#include <stdint.h>
#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
