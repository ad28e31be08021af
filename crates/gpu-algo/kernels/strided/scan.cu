// Running folds along the one axis of `inner`, for each place of `outer`.
//
// Each of the `SHARERS` threads of a line has a piece of it, and starts from the total of the pieces before. A short
// line is one piece, so that its sums are rounded as a plain loop rounds them.
#include "folds.cuh"
#include "strided/operation.cuh"

constexpr unsigned LEAST_PIECE = 1024;

__global__ void __launch_bounds__(RESULTS* SHARERS)
    scan_axis(Space outer, Space inner, Offsets start, Words words, PARAMETERS) {
    typedef FOLD Fold;
    const unsigned piece = SHARERS > 1 ? threadIdx.x / RESULTS : 0;
    const unsigned piece_len = max(inner.len / SHARERS + 1, LEAST_PIECE);
    const unsigned first = piece * piece_len, end = min(first + piece_len, inner.len);
    const auto fold = [&](const Offsets& corner, Fold::Value total, bool stores) {
        for (unsigned index = first; index < end; ++index) {
            const Offsets offsets = moved(corner, inner.strides[0], index);
            total = Fold::combine(total, element(offsets, words, ARGUMENTS));
            if (stores) out[offsets.at[0]] = total;
        }
        return total;
    };

    Fold::Value before = Fold::identity();
    if constexpr (SHARERS > 1) {
        __shared__ Widened<Fold::Value> totals[RESULTS * SHARERS];
        for_own_places(outer, start, threadIdx.x % RESULTS, [&](const Offsets& corner) {
            if (end < inner.len) totals[threadIdx.x] = fold(corner, Fold::identity(), false);
        });
        __syncthreads();
        for_own_places(outer, start, threadIdx.x % RESULTS, [&](const Offsets&) {
            for (unsigned earlier = 0; earlier < piece && first < end; ++earlier)
                before = Fold::combine(before, totals[earlier * RESULTS + threadIdx.x % RESULTS]);
        });
    }
    for_own_places(outer, start, threadIdx.x % RESULTS, [&](const Offsets& corner) { fold(corner, before, true); });
}
