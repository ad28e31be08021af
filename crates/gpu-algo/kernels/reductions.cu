#include "reduce.cuh"

struct Dot : Sum<T> {
    static __device__ T load(Index i, const T* a, const T* b) { return a[i] * b[i]; }
};

struct Extent {
    struct Value {
        T min, max;
    };
    static __device__ Value identity() { return {Min<T>::identity(), Max<T>::identity()}; }
    static __device__ Value combine(Value a, Value b) {
        return {Min<T>::combine(a.min, b.min), Max<T>::combine(a.max, b.max)};
    }
    static __device__ Value load(Index i, const T* from) { return {from[i], from[i]}; }
    static __device__ void finish(Value total, T* out) { out[0] = total.min, out[1] = total.max; }
};

// The first place of the minimum or the maximum.
struct Position : ArgExtreme<T, std::is_same<Chosen, Max<T>>::value> {
    static __device__ Value load(Index i, const T* from) { return lift(from[i], unsigned(i)); }
    static __device__ void finish(Value total, unsigned* index) { *index = total.index; }
};

// Blue's method: huge and tiny elements are scaled and summed apart, so that no square overflows or vanishes.
template <class Real> struct ScaledNorm {
    static constexpr bool is_double = sizeof(Real) == 8;
    static constexpr Real tiny = is_double ? Real(0x1p-511) : Real(0x1p-63),
                          huge = is_double ? Real(0x1p486) : Real(0x1p47);
    static constexpr Real up = is_double ? Real(0x1p537) : Real(0x1p75),
                          down = is_double ? Real(0x1p-538) : Real(0x1p-81);

    struct Value {
        Real small, medium, large;
    };
    static __device__ Value identity() { return {0, 0, 0}; }
    static __device__ Value combine(Value a, Value b) {
        return {a.small + b.small, a.medium + b.medium, a.large + b.large};
    }
    static __device__ Value load(Index i, const Real* from) {
        const Real size = fabs(from[i]),
                   scaled = size * (size > huge   ? down
                                    : size < tiny ? up
                                                  : 1),
                   square = scaled * scaled;
        return {size < tiny ? square : 0, size < tiny || size > huge ? 0 : square, size > huge ? square : 0};
    }
    static __device__ void finish(Value total, Real* out) {
        if (total.medium != total.medium) *out = total.medium;
        else if (total.large > 0) *out = sqrt(total.large + total.medium * down * down) / down;
        else *out = hypot(sqrt(total.medium), sqrt(total.small) / up);
    }
};

typedef ScaledNorm<T> Norm;
