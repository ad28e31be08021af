#include "common.h"
#ifndef STEP
#define STEP 7
#endif
typedef float number;
__device__ int shared_total = 40;
static __device__ int scale(number x) { return 10 * x; }
namespace {
__device__ int offset = 3000;
}

__device__ Pair measure(int x) {
    count_call();
    count_call();
    shared_total += Pair{x, 1}.sum();
    return {scale(number(2.5)) + offset + base, STEP * calls};
}
