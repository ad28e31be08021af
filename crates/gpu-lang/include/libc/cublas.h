// The host libraries' headers matter to a kernel only for the types that they bring along.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuComplex.h>
