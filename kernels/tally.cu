// With a step of 0 this does nothing, so that its time is the cost of launching it.
extern "C" __global__ void tally(int* total, int step) {
    if (step != 0 && threadIdx.x == 0) *total += step;
}
