// What nvcc gives a file before its first line. Slicing drops whatever goes unused.
#include <gpu/compiler.h>
#include <gpu/language.h>
#include <gpu/library.h>

#include <stddef.h>
#ifdef __GPU_PORTABLE__
#include <gpu/builtin.h>
#endif
#include <cuda_runtime.h>
#include <gpu/min_max.h>
#include <limits>
#include <gpu/host_types.h>
