// A caller's own expression. `operands.h` is generated, and the other three includes are the caller's text.
#include "map.cuh"
#include "operands.h"
#include "scan.cuh"

__device__ T evaluate(Index i OPERAND_PARAMETERS) {
    OPERAND_VALUES
    return (
#include "expression"
    );
}

#ifdef HAS_FOLD
struct Own {
    typedef T Value;
    static __device__ T identity() {
        return (
#include "identity"
        );
    }
    static __device__ T combine(T a, T b) {
        return (
#include "operator"
        );
    }
};
#else
typedef Chosen Own;
#endif

typedef Stored<Own> OwnTotal;

struct Expression : Own {
    template <class... Args> static __device__ T load(Index i, Args... operands) { return evaluate(i, operands...); }
};

// Keeps the elements, of the width of `U`, for which the expression holds.
struct Filter : Sum<unsigned> {
    template <class... Args>
    static __device__ unsigned load(Index i, U*, unsigned*, unsigned, const U*, Args... operands) {
        return evaluate(i, operands...) != 0;
    }
    template <class... Args>
    static __device__ void store(
        Index i, unsigned before, unsigned is_kept, U* out, unsigned* count, unsigned length, const U* from, Args...) {
        if (is_kept && before < length) out[before] = from[i];
        if (i == length - 1) *count = before + is_kept;
    }
};
