// Elementwise operators, gathers and copies.
#include "strided/operation.cuh"

__global__ void __launch_bounds__(RESULTS) map_strided(Space space, Offsets start, Words words, PARAMETERS) {
    for_own_places(space, start, threadIdx.x, [&](const Offsets& offsets) {
        out[offsets.at[0]] = element(offsets, words, ARGUMENTS);
    });
}
