// Judges math.cu by the host's C library in long double, which only the CPU's shim route accepts.
#include "math.cu"

namespace exact {
typedef long double Real;
constexpr Real pi = 3.14159265358979323846264338327950288L, half_root_pi = 0.88622692545275801364908374167057259L;

__device__ Real sinpi(Real x) {
    const Real turn = __builtin_fmodl(x, 2), halves = __builtin_rintl(turn), sine = __builtin_sinl((turn - halves) * pi);
    return sine == 0 ? __builtin_copysignl(0, x) : __builtin_fabsl(halves) == 1 ? -sine : sine;
}
__device__ Real cospi(Real x) {
    const Real turn = __builtin_fabsl(__builtin_fmodl(x, 2));
    return turn < 0.25L ? __builtin_cosl(turn * pi) : 0 - sinpi(turn - 0.5L);
}
__device__ Real exp_of_square(Real x, Real factor) {
    const Real square = x * x;
    return __builtin_expl(factor * square) * (square < 1e4L ? 1 + factor * __builtin_fmal(x, x, -square) : 1);
}
__device__ Real erfcx(Real x) {
    if (x < 25) return exp_of_square(x, 1) * __builtin_erfcl(x);
    Real sum = 1;
    for (int k = 25; k > 0; k -= 2) sum = 1 - sum * k / (2 * x * x);
    return sum / (2 * half_root_pi * x);
}
__device__ Real normcdf(Real x) {
    const Real scaled = -x / __builtin_sqrtl(2);
    return (x < -1 ? erfcx(scaled) * exp_of_square(x, -0.5L) : __builtin_erfcl(scaled)) / 2;
}
// These two use Newton's method.
__device__ Real tail_inverse(Real complement) {
    Real x = __builtin_sqrtl(-__builtin_logl(complement));
    for (int step = 0; step < 8 && complement > 0; step++) x += __builtin_logl(__builtin_erfcl(x) / complement) * erfcx(x) * half_root_pi;
    return x;
}
__device__ Real erfinv(Real y) {
    if (__builtin_fabsl(y) > 0.5L) return __builtin_copysignl(tail_inverse(1 - __builtin_fabsl(y)), y);
    Real x = y * half_root_pi;
    for (int step = 0; step < 6; step++) x -= (__builtin_erfl(x) - y) * __builtin_expl(x * x) * half_root_pi;
    return x;
}
__device__ Real erfcinv(Real complement) { return complement < 0.5L ? tail_inverse(complement) : erfinv(1 - complement); }

template <class T> __device__ T fma_towards_zero(T a, T b, T c) {
    const T nearest = fma(a, b, c);
    const Real lost = __builtin_fmal(a, b, Real(c) - nearest);
    return (nearest > 0 && lost < 0) || (nearest < 0 && lost > 0) ? nextafter(nearest, T(0)) : nearest;
}
}  // namespace exact

template <class T> __device__ exact::Real reference(Function function, T x, T y) {
#define REFERENCE(name, ours, reference) case Function::name: return reference;
    switch (function) { EACH_FUNCTION(REFERENCE) }
    return 0;
}

// Gives the nearest T to each exact value, and how many ULP that is from it.
template <class T> __global__ void judge(const T* x, const T* y, T* nearest, double* excess) {
    const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    const exact::Real value = reference(Function(blockIdx.y), x[i], y[i]);
    const T rounded = nearest[i] = T(value), next = nextafter(rounded, value > rounded ? T(INFINITY) : T(-INFINITY));
    excess[i] = isfinite(rounded) && value != rounded ? double((value - rounded) / fabs(next - rounded)) : 0;
}

__global__ void reference_digits(int* digits) {
    *digits = 1 - __builtin_ilogbl(__builtin_nextafterl(1, 2) - 1);
}
