// Stores at the places that indices pick. `element` gives how far they move the output's offset.
#include "strided/operation.cuh"

__global__ void __launch_bounds__(RESULTS) scatter(Space outer, Space inner, Offsets start, Words words, PARAMETERS) {
    for_own_places(outer, start, threadIdx.x, [&](const Offsets& corner) {
        for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned) {
            const int shift = element(offsets, words, ARGUMENTS);
            if (shift < 0) return;
            auto* const place = out + (offsets.at[0] + shift);
            typedef typename std::remove_pointer<decltype(out + 0)>::type Out;
            *place = finish(COMBINES ? *place : Out(), offsets, words, ARGUMENTS);
        });
    });
}
