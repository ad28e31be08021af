// Conjugate gradient, as jobs of the other families. Its scalars never leave the device.
// A null `scaling` means no preconditioner.
#include "map.cuh"
#include "reduce.cuh"

// `Outcome` in solver.rs gives the numbers.
enum Outcome : unsigned { unfinished, converged, broke_down };

// A diagonal that is not positive gives NaN, which shows as a breakdown.
template <class Real> struct InverseDiagonalOf {
    static __device__ void apply(
        Index row, Real* scaling, const unsigned* offsets, const unsigned* columns, const Real* values,
        unsigned entries) {
        const unsigned end = lesser(offsets[row + 1], entries);
        Real diagonal = 0;
        for (unsigned at = offsets[row]; at < end; ++at) diagonal += columns[at] == row ? values[at] : 0;
        scaling[row] = diagonal > 0 ? 1 / diagonal : std::numeric_limits<Real>::quiet_NaN();
    }
};

// The squares of the residual, plain and preconditioned, and at the start that of the right-hand side.
struct Squares {
    struct Value {
        T plain, scaled, wanted;
    };
    static __device__ Value identity() { return {0, 0, 0}; }
    static __device__ Value combine(Value a, Value b) {
        return {a.plain + b.plain, a.scaled + b.scaled, a.wanted + b.wanted};
    }
};

struct Start : Squares {
    static __device__ Value load(Index i, T* r, T* p, const T* b, const T* product, const T* scaling) {
        const T residual = b[i] - product[i], scaled = scaling ? residual * scaling[i] : residual;
        r[i] = residual, p[i] = scaled;
        return {residual * residual, residual * scaled, b[i] * b[i]};
    }
};

struct Step : Squares {
    static __device__ Value load(Index i, T* x, T* r, const T* p, const T* product, const T* scaling, const T* alpha) {
        const T moved = x[i] + *alpha * p[i], residual = r[i] - *alpha * product[i],
                scaled = scaling ? residual * scaling[i] : residual;
        if (*alpha != 0) x[i] = moved, r[i] = residual;
        return {residual * residual, residual * scaled, 0};
    }
};

// Judges the residual, at the start and after each step.
template <class Real> struct JudgeOf : Squares {
    static __device__ void finish(
        Value squares, Real* rho, Real* beta, Real* reference, Real* residual, unsigned* steps, unsigned* outcome,
        unsigned* goes_on, Real tolerance, bool is_start) {
        if (is_start) {
            // With no right-hand side, the first residual is the measure.
            *reference = sqrt(squares.wanted > 0 ? squares.wanted : squares.plain);
            *steps = 0, *outcome = unfinished;
        } else if (*outcome == unfinished) {
            *beta = squares.scaled / *rho;
            ++*steps;
        }
        if (*outcome == unfinished) {
            *rho = squares.scaled;
            *residual = squares.plain == 0 ? 0 : sqrt(squares.plain) / *reference;
            if (!isfinite(*reference) || !isfinite(squares.plain)) *outcome = broke_down;
            else if (*residual <= tolerance) *outcome = converged;
            else if (!isfinite(squares.scaled) || squares.scaled <= 0) *outcome = broke_down;
        }
        *goes_on = *outcome == unfinished;
    }
};

// The curvature along a direction is positive, if the matrix is positive definite.
template <class Real> struct StepLengthOf : Sum<Real> {
    static __device__ void finish(Real curvature, Real* alpha, const Real* rho, unsigned* outcome) {
        const bool is_sound = isfinite(curvature) && curvature > 0 && isfinite(*rho / curvature);
        *alpha = is_sound ? *rho / curvature : 0;
        if (!is_sound) *outcome = broke_down;
    }
};

struct Direction {
    typedef T Value;
    static __device__ T load(Index i, const T* p, const T* r, const T* scaling, const T* beta) {
        return (scaling ? r[i] * scaling[i] : r[i]) + *beta * p[i];
    }
};

// These are templates so that they are looked at only if they are used.
typedef InverseDiagonalOf<T> InverseDiagonal;
typedef JudgeOf<T> Judge;
typedef StepLengthOf<T> StepLength;
