// What nvcc gives a file before its first line. Slicing drops whatever goes unused.
#include <gpu/compiler.h>
#include <gpu/language.h>

#include <stddef.h>
#ifdef __GPU_PORTABLE__
#include <gpu/builtin.h>
#endif
#include <cuda_runtime.h>
#include <algorithm>
#include <limits>
#include <gpu/host_types.h>
