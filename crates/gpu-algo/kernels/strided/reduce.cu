// Folds the space `inner` for each place of `outer`: reductions, pools, interpolation and depthwise convolutions.
#include "folds.cuh"
#include "strided/operation.cuh"

__global__ void __launch_bounds__(RESULTS* SHARERS)
    reduce_axes(Space outer, Space inner, Offsets start, Words words, PARAMETERS) {
    typedef FOLD Fold;
    const auto fold = [&](const Offsets& corner) {
        Fold::Value total = Fold::identity();
        for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned index) {
            total = Fold::combine(total, Fold::lift(element(offsets, words, ARGUMENTS), index));
        });
        return total;
    };
    const auto store = [&](const Offsets& corner, Fold::Value total) {
        out[corner.at[0]] = finish(Fold::conclude(total, inner.len), corner, words, ARGUMENTS);
    };

    // No thread may miss the barriers, so where threads share a result the places are visited twice.
    if constexpr (SHARERS == 1) {
        for_own_places(outer, start, threadIdx.x, [&](const Offsets& corner) { store(corner, fold(corner)); });
    } else {
        Fold::Value total = Fold::identity();
        for_own_places(outer, start, threadIdx.x % RESULTS, [&](const Offsets& corner) { total = fold(corner); });
        total = block_total<Fold, SHARERS, RESULTS>(total);
        if (threadIdx.x < RESULTS)
            for_own_places(outer, start, threadIdx.x, [&](const Offsets& corner) { store(corner, total); });
    }
}
