#include "reduce.cuh"

struct Dot : Sum<T> {
    static __device__ T load(Index i, const T* a, const T* b) { return a[i] * b[i]; }
};

struct Extent {
    struct Value { T least, most; };
    static __device__ Value identity() { return {Least<T>::identity(), Most<T>::identity()}; }
    static __device__ Value combine(Value a, Value b) { return {Least<T>::combine(a.least, b.least), Most<T>::combine(a.most, b.most)}; }
    static __device__ Value load(Index i, const T* from) { return {from[i], from[i]}; }
    static __device__ void finish(Value total, T* out) { out[0] = total.least, out[1] = total.most; }
};

// The first place of the least or the greatest element.
struct Position {
    struct Value { T value; unsigned index; };
    static __device__ Value identity() { return {Chosen::identity(), NONE}; }
    static __device__ Value combine(Value a, Value b) {
        const bool is_better = std::is_same<Chosen, Least<T>>::value ? b.value < a.value : b.value > a.value;
        return is_better || (b.value == a.value && b.index < a.index) ? b : a;
    }
    static __device__ Value load(Index i, const T* from) {
        const T value = from[i];
        return value != value ? identity() : Value{value, unsigned(i)};
    }
    static __device__ void finish(Value total, unsigned* index) { *index = total.index; }
};

// Blue's method: huge and tiny elements are scaled and summed apart, so that no square overflows or vanishes.
template <class Real> struct Norm {
    static constexpr bool is_double = sizeof(Real) == 8;
    static constexpr Real tiny = is_double ? Real(0x1p-511) : Real(0x1p-63), huge = is_double ? Real(0x1p486) : Real(0x1p47);
    static constexpr Real up = is_double ? Real(0x1p537) : Real(0x1p75), down = is_double ? Real(0x1p-538) : Real(0x1p-81);

    struct Value { Real small, medium, large; };
    static __device__ Value identity() { return {0, 0, 0}; }
    static __device__ Value combine(Value a, Value b) { return {a.small + b.small, a.medium + b.medium, a.large + b.large}; }
    static __device__ Value load(Index i, const Real* from) {
        const Real size = fabs(from[i]), scaled = size * (size > huge ? down : size < tiny ? up : 1), square = scaled * scaled;
        // A WebGPU driver may lose a NaN in any other comparison.
        if (size != size) return {0, size, 0};
        return {size < tiny ? square : 0, size < tiny || size > huge ? 0 : square, size > huge ? square : 0};
    }
    static __device__ void finish(Value total, Real* out) {
        if (total.medium != total.medium) *out = total.medium;
        else if (total.large > 0) *out = sqrt(total.large + total.medium * down * down) / down;
        else *out = hypot(sqrt(total.medium), sqrt(total.small) / up);
    }
};
