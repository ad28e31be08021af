// Softmax and normalization. A block reads the space `inner` three times, for one place of `outer`.
#include "folds.cuh"
#include "strided/operation.cuh"

__global__ void __launch_bounds__(SHARERS)
    normalize(Space outer, Space inner, float epsilon, Offsets start, Words words, PARAMETERS) {
    if (block_index() >= outer.len) return;
    const Offsets corner = locate(outer, block_index(), start);
    const auto total = [&](auto fold, auto term) {
        float own = fold.identity();
        for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned) {
            own = fold.combine(own, term(element(offsets, words, ARGUMENTS)));
        });
        return fold.conclude(block_total<decltype(fold), SHARERS>(own), inner.len);
    };
    const auto store = [&](auto result) {
        for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned) {
            out[offsets.at[0]] = finish(result(element(offsets, words, ARGUMENTS)), offsets, words, ARGUMENTS);
        });
    };

    if constexpr (IS_SOFTMAX) {
        const float peak = total(Max<float, Nans::propagate>(), [](float x) { return x; });
        if constexpr (IS_LOGARITHMIC) {
            // The peak's own 1 would round away a small sum.
            const float rest = total(Sum<float>(), [=](float x) { return x - peak == 0 ? 0 : expf(x - peak); });
            const float shift = log1pf(rest + (total(Sum<float>(), [=](float x) { return float(x - peak == 0); }) - 1));
            store([=](float x) { return x - peak - shift; });
        } else {
            const float scale = 1 / total(Sum<float>(), [=](float x) { return expf(x - peak); });
            store([=](float x) { return expf(x - peak) * scale; });
        }
    } else {
        const float mean = total(Mean<float>(), [](float x) { return x; });
        const float scale = 1 / sqrtf(total(Mean<float>(), [=](float x) { return (x - mean) * (x - mean); }) + epsilon);
        store([=](float x) { return (x - mean) * scale; });
    }
}
