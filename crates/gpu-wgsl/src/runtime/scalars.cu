// Arithmetic on scalars, for one thread. `Operator` in gpu-core gives the numbers.
#include <type_traits>

enum Operator : unsigned { add, sub, mul, divide, least, most, root, convert, less, less_or_equal, equal, not_equal };

template <class T> __device__ T integer(Operator which, T a, T b) {
    const unsigned long long x = a, y = b;
    switch (which) {
    case add: return T(x + y);
    case sub: return T(x - y);
    case mul: return T(x * y);
    case divide: return b == 0 ? 0 : T(-1) < 0 && b == T(-1) ? T(0 - x) : a / b;
    case least: return b < a ? b : a;
    case most: return a < b ? b : a;
    default: return a;
    }
}

// A driver may assume that there is no NaN, so each is looked for by name.
template <class T> __device__ T real(Operator which, T a, T b) {
    switch (which) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case divide: return a / b;
    case least: return isnan(a) || (!isnan(b) && b < a) ? b : a;
    case most: return isnan(a) || (!isnan(b) && a < b) ? b : a;
    case root: return sqrt(a);
    default: return a;
    }
}

template <class From, class To> __global__ void calculate(To* out, const From* left, const From* right, Operator which) {
    constexpr bool is_real = std::is_floating_point<From>::value;
    const From a = *left, b = *right;
    bool is_ordered = true;
    if constexpr (is_real) is_ordered = !isnan(a) && !isnan(b);
    if (which >= less) {
        const bool holds = which == less ? a < b : which == less_or_equal ? a <= b : a == b;
        *out = (is_ordered && holds) != (which == not_equal);
    } else if constexpr (!is_real) {
        *out = To(integer(which, a, b));
    } else if constexpr (std::is_floating_point<To>::value) {
        *out = To(real(which, a, b));
    } else {
        *out = is_ordered ? To(a) : 0;
    }
}
