// Folds the space `inner` for each place of `outer`: reductions, pools, interpolation and depthwise convolutions.
#include "folds.cuh"

__global__ void __launch_bounds__(LANES * SLICES) reduce(Space outer, Space inner, Offsets start, Words words, PARAMETERS) {
    typedef FOLD Fold;
    const auto fold = [&](const Offsets& corner) {
        Fold::Value total = Fold::identity();
        for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned index) {
            total = Fold::combine(total, Fold::lift(before(offsets, words, ARGUMENTS), index));
        });
        return total;
    };
    const auto store = [&](const Offsets& corner, Fold::Value total) {
        out[corner.at[0]] = after(Fold::conclude(total, inner.len), corner, words, ARGUMENTS);
    };

    // No lane may miss the barriers, so with several slices the places are visited twice.
    if constexpr (SLICES == 1) {
        for_own_places(outer, start, threadIdx.x, [&](const Offsets& corner) { store(corner, fold(corner)); });
    } else {
        Fold::Value total = Fold::identity();
        for_own_places(outer, start, threadIdx.x % LANES, [&](const Offsets& corner) { total = fold(corner); });
        total = lane_total<Fold>(total);
        if (threadIdx.x < LANES) for_own_places(outer, start, threadIdx.x, [&](const Offsets& corner) { store(corner, total); });
    }
}
