// Under NVRTC, NVIDIA's header declares uint64_t as unsigned long long. Told that it is not, it takes <stdint.h>'s.
#include <cassert>
#include <stdint.h>
#if __has_include(<nv/target>)
#include <nv/target>
#endif
#undef __CUDACC_RTC__
// Spelt so that it finds NVIDIA's file and not this one.
#include <./cuda_pipeline_helpers.h>
#define __CUDACC_RTC__ 1
