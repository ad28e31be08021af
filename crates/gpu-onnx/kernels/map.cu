// Elementwise operators, gathers and copies.
#include "job.cuh"

__global__ void __launch_bounds__(LANES) map(Space space, Offsets start, Words words, PARAMETERS) {
    for_own_places(space, start, threadIdx.x, [&](const Offsets& offsets) { out[offsets.at[0]] = before(offsets, words, ARGUMENTS); });
}
