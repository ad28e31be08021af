// Softmax and normalization. A block reads the space `inner` three times, for one place of `outer`.
#include "folds.cuh"

__global__ void __launch_bounds__(SLICES) normalize(Space outer, Space inner, float epsilon, Offsets start, Words words, PARAMETERS) {
    if (block_index() >= outer.len) return;
    const Offsets corner = locate(outer, block_index(), start);
    const auto total = [&](auto fold, auto term) {
        float own = fold.identity();
        for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned) { own = fold.combine(own, term(before(offsets, words, ARGUMENTS))); });
        return fold.conclude(lane_total<decltype(fold)>(own), inner.len);
    };
    const auto store = [&](auto result) {
        for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned) {
            out[offsets.at[0]] = after(result(before(offsets, words, ARGUMENTS)), offsets, words, ARGUMENTS);
        });
    };

    if constexpr (IS_SOFTMAX) {
        const float peak = total(Most<float>(), [](float x) { return x; });
        const float sum = total(Sum<float>(), [=](float x) { return expf(x - peak); });
        const float scale = 1 / sum, shift = logf(sum);
        store([=](float x) { return IS_LOGARITHMIC ? x - peak - shift : expf(x - peak) * scale; });
    } else {
        const float mean = total(Mean<float>(), [](float x) { return x; });
        const float scale = 1 / sqrtf(total(Mean<float>(), [=](float x) { return (x - mean) * (x - mean); }) + epsilon);
        store([=](float x) { return (x - mean) * scale; });
    }
}
