// Softmax and normalization. A block reads the space `inner` up to three times, for its places of `outer`.
#include "folds.cuh"
#include "strided/operation.cuh"

enum class Kind { softmax, log_softmax, standard, root_mean_square };
typedef REAL Real;

// `for_own_elements` calls its argument with each of this thread's elements, and their offsets.
template <class Walk, class Store>
__device__ __forceinline__ void normalize_elements(
    unsigned length, float epsilon, Walk for_own_elements, Store store_one) {
    const auto total = [&](auto fold, auto term) {
        Real own = fold.identity();
        for_own_elements([&](Real x, const Offsets&) { own = fold.combine(own, term(x)); });
        return fold.conclude(block_total<decltype(fold), SHARERS, RESULTS>(own), length);
    };
    const auto store = [&](auto result) {
        for_own_elements([&](Real x, const Offsets& offsets) { store_one(result(x), offsets); });
    };

    if constexpr (KIND == Kind::softmax || KIND == Kind::log_softmax) {
        const Real peak = total(Max<Real, Nans::propagate>(), [](Real x) { return x; });
        if constexpr (KIND == Kind::log_softmax) {
            // The peak's own 1 would round away a small sum.
            const Real rest = total(Sum<Real>(), [=](Real x) { return x - peak == 0 ? 0 : exp(x - peak); });
            const Real shift = log1p(rest + (total(Sum<Real>(), [=](Real x) { return Real(x - peak == 0); }) - 1));
            store([=](Real x) { return x - peak - shift; });
        } else {
            const Real scale = 1 / total(Sum<Real>(), [=](Real x) { return exp(x - peak); });
            store([=](Real x) { return exp(x - peak) * scale; });
        }
    } else {
        Real mean = 0;
        if constexpr (KIND == Kind::standard) mean = total(Mean<Real>(), [](Real x) { return x; });
        const Real scale = 1 / sqrt(total(Mean<Real>(), [=](Real x) { return (x - mean) * (x - mean); }) + epsilon);
        store([=](Real x) { return (x - mean) * scale; });
    }
}

__global__ void __launch_bounds__(RESULTS* SHARERS)
    normalize(Space outer, Space inner, float epsilon, Offsets start, Words words, PARAMETERS) {
    const auto store = [&](Real x, const Offsets& offsets) {
        out[offsets.at[0]] = finish(x, offsets, words, ARGUMENTS);
    };
#if NORMALIZE_HELD && RESULTS == 1
    // A short row is read once, and stays in the registers.
    if (inner.runs == 1 && inner.len <= NORMALIZE_HELD * SHARERS) {
        if (block_index() >= outer.len) return;
        const Offsets corner = locate(outer, block_index(), start), strides = lane_strides(inner.strides[0]);
        const auto for_own_offsets = [&](auto visit) {
#pragma unroll
            for (unsigned k = 0; k < NORMALIZE_HELD; ++k) {
                const unsigned index = k * SHARERS + threadIdx.x;
                if (index < inner.len) visit(k, moved(corner, strides, index));
            }
        };
        Real held[NORMALIZE_HELD];
        for_own_offsets([&](unsigned k, const Offsets& offsets) { held[k] = element(offsets, words, ARGUMENTS); });
        const auto for_held_elements = [&](auto visit) {
            for_own_offsets([&](unsigned k, const Offsets& offsets) { visit(held[k], offsets); });
        };
        return normalize_elements(inner.len, epsilon, for_held_elements, store);
    }
#endif
    // No thread may miss a barrier, so one with no place goes on and visits nothing.
    const auto for_own_elements = [&](auto visit) {
        for_own_places(outer, start, threadIdx.x % RESULTS, [&](const Offsets& corner) {
            for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned) {
                visit(element(offsets, words, ARGUMENTS), offsets);
            });
        });
    };
    normalize_elements(inner.len, epsilon, for_own_elements, store);
}
