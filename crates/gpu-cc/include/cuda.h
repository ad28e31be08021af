// Most programs include the driver API's header out of habit. Its functions are not here, so a call fails to compile.
#pragma once
#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION 12080

// Some compare the runtime's results with this.
typedef enum cudaError_enum { CUDA_SUCCESS } CUresult;
