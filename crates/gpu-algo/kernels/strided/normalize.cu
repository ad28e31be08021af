// Softmax and normalization. A block reads the space `inner` up to three times, for its places of `outer`.
#include "folds.cuh"
#include "strided/operation.cuh"

enum class Kind { softmax, log_softmax, standard, root_mean_square };
typedef REAL Real;

// `for_own_elements` calls its argument with each of this thread's elements, and their offsets.
template <unsigned THREADS, class Walk, class Store>
__device__ __forceinline__ void normalize_elements(
    unsigned length, float epsilon, Walk for_own_elements, Store store_one) {
    const auto total = [&](auto fold, auto term) {
        Real own = fold.identity();
        for_own_elements([&](Real x, const Offsets&) { own = fold.combine(own, term(x)); });
        return fold.conclude(block_total<decltype(fold), THREADS, RESULTS>(own), length);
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

#define NORMALIZE_PARAMETERS Space outer, Space inner, float epsilon, Offsets start, Words words, PARAMETERS

// A short row is read once, and stays in the registers of `THREADS` threads.
template <unsigned THREADS, unsigned HELD>
__device__ __forceinline__ void normalize_held(
    unsigned row, const Space& outer, const Space& inner, float epsilon, const Offsets& start, const Words& words,
    PARAMETERS) {
    if (row >= outer.len) return;
    const Offsets corner = locate(outer, row, start), strides = lane_strides(inner.strides[0]);
    const auto for_own_offsets = [&](auto visit) {
        static_for<HELD>([&](auto k) {
            const unsigned index = k.value * THREADS + threadIdx.x % THREADS;
            if (index < inner.len) visit(k.value, moved(corner, strides, index));
        });
    };
    // Elements past the last repeat it, so that no load waits behind a branch.
    Real held[HELD];
    static_for<HELD>([&](auto k) {
        const unsigned index = min(k.value * THREADS + threadIdx.x % THREADS, inner.len - 1);
        held[k.value] = element(moved(corner, strides, index), words, ARGUMENTS);
    });
    const auto for_held_elements = [&](auto visit) {
        for_own_offsets([&](unsigned k, const Offsets& offsets) { visit(held[k], offsets); });
    };
    normalize_elements<THREADS>(inner.len, epsilon, for_held_elements, [&](Real x, const Offsets& offsets) {
        out[offsets.at[0]] = finish(x, offsets, words, ARGUMENTS);
    });
}

#if NORMALIZE_ROWS
template <unsigned HELD> __global__ void __launch_bounds__(32 * NORMALIZE_ROWS) normalize_rows(NORMALIZE_PARAMETERS) {
    normalize_held<32, HELD>(
        block_index() * NORMALIZE_ROWS + threadIdx.x / 32, outer, inner, epsilon, start, words, ARGUMENTS);
}
#endif

__global__ void __launch_bounds__(RESULTS* SHARERS) normalize(NORMALIZE_PARAMETERS) {
    const auto store = [&](Real x, const Offsets& offsets) {
        out[offsets.at[0]] = finish(x, offsets, words, ARGUMENTS);
    };
#if NORMALIZE_HELD && RESULTS == 1
    if (inner.runs == 1 && inner.len <= NORMALIZE_HELD * SHARERS)
        return normalize_held<SHARERS, NORMALIZE_HELD>(block_index(), outer, inner, epsilon, start, words, ARGUMENTS);
#endif
    // No thread may miss a barrier, so one with no place goes on and visits nothing.
    const auto for_own_elements = [&](auto visit) {
        for_own_places(outer, start, threadIdx.x % RESULTS, [&](const Offsets& corner) {
            for_own_slice(inner, corner, [&](const Offsets& offsets, unsigned) {
                visit(element(offsets, words, ARGUMENTS), offsets);
            });
        });
    };
    normalize_elements<SHARERS>(inner.len, epsilon, for_own_elements, store);
}
