// Under NVRTC, NVIDIA's header declares uint64_t as unsigned long long. Its own is renamed out of the way.
#include <gpu/integer_types.h>
#define uint64_t __nv_uint64_t
#define uintptr_t __nv_uintptr_t
// Spelt so that it finds NVIDIA's file and not this one.
#include <./cuda_awbarrier_helpers.h>
#undef uint64_t
#undef uintptr_t
