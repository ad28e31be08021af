#include "common.h"
#define STEP 1
typedef int number;
static __device__ int scale(int x) { return 2 * x; }
namespace {
__device__ int offset = 5;
}

__global__ void run(int* out) {
    count_call();
    const Pair pair = measure(STEP);
    out[0] = pair.first;
    out[1] = pair.second;
    out[2] = scale(number(2.5)) + offset;
    out[3] = calls;
    out[4] = shared_total;
}
