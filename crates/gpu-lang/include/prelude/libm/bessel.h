// The Bessel functions. Each has a power series near zero and an asymptotic series far from it. Between the two, those
#pragma once
// that oscillate are Taylor series, whose terms follow from Bessel's equation.

// Serves the arguments from `start` on. The centre is `high + low`.
template <class T> struct __gpu_bessel_centre {
    T start, high, low, value, slope;
};
#include <gpu/libm/bessel_centres.h>

template <class T, int Count>
inline T __gpu_bessel_taylor(const __gpu_bessel_centre<T> (&centres)[Count], int order, T x) {
    int nearest = 0;
    for (int i = 1; i < Count; i++) nearest += x >= centres[i].start;
    const __gpu_bessel_centre<T> centre = centres[nearest];
    const T h = __GPU_PINNED(x - centre.high) - centre.low, u = h / centre.high;
    // The last four terms, the newest last.
    T a = 0, b = 0, c = centre.value, d = centre.slope * h, tail = 0;
#pragma unroll 1
    for (int k = 0; k < __GPU_BY_TYPE(16, 36); k++) {
        const T near = T((k + 1) * (2 * k + 1)) * u * d + T(k * k - order) * u * u * c;
        const T next = -(near + h * h * (c + u * (2 * b + u * a))) / T((k + 1) * (k + 2));
        a = b, b = c, c = d, d = next;
        tail += next;
    }
    return centre.value + (centre.slope * h + tail);
}

// The sum of q^k / (k! (k + order)!). `weighted` has each term times the two harmonic numbers H(k) + H(k + order).
template <class T> inline T __gpu_bessel_series(int order, T q, int terms, T* weighted = nullptr) {
    T sum = 1, by_harmonics = 0;
#pragma unroll 1
    for (int k = terms; k > 0; k--) {
        const T ratio = q / T(k * (k + order));
        if (weighted) by_harmonics = ratio * (by_harmonics + sum * (1 / T(k) + 1 / T(k + order)));
        sum = 1 + ratio * sum;
    }
    if (weighted) *weighted = by_harmonics + order * sum;
    return sum;
}

// Hankel's series in 1 / x, as its even terms and its odd ones. `turn` is the sign that every second of each takes.
template <class T> inline void __gpu_hankel(int order, T x, T turn, T* even, T* odd) {
    const auto ratio = [=](int k) { return T(4 * order - (2 * k - 1) * (2 * k - 1)) / T(8 * k) / x; };
    *even = *odd = 1;
#pragma unroll 1
    for (int k = __GPU_BY_TYPE(14, 34); k > 0; k -= 2) {
        *even = 1 + turn * ratio(k - 1) * ratio(k) * *even;
        *odd = 1 + turn * ratio(k) * ratio(k + 1) * *odd;
    }
    *odd *= ratio(1);
}

// J, or with `is_second_kind` Y, of order 0 or 1, for an argument that is not negative.
template <class T, int Count>
inline T __gpu_bessel(const __gpu_bessel_centre<T> (&centres)[Count], bool is_second_kind, int order, T x) {
    if (x >= __GPU_BY_TYPE(8, 20)) {
        T p, q, sine, cosine;
        __gpu_hankel(order, x, T(-1), &p, &q);
        sincos(x, &sine, &cosine);
        // The phase is an odd number of eighths of a turn behind x. These leave out a factor of sqrt(2).
        const T ahead = cosine + sine, behind = sine - cosine;
        const int quarters = order + is_second_kind;
        const T c = quarters == 0   ? ahead
                    : quarters == 1 ? behind
                                    : -ahead,
                s = quarters == 0   ? behind
                    : quarters == 1 ? -ahead
                                    : -behind;
        return __gpu_isinf(x) ? T(0) : (p * c - q * s) * T(0.5641895835477563) / sqrt(x);
    }
    if (x >= centres[0].start) return __gpu_bessel_taylor(centres, order, x);
    T weighted;
    const T scale = order ? x / 2 : T(1);
    const T first_kind =
        scale * __gpu_bessel_series(order, -x * x / 4, __GPU_BY_TYPE(7, 12), is_second_kind ? &weighted : nullptr);
    if (!is_second_kind) return first_kind;
    if (x == 0) return -__gpu_infinity<T>();
    // The constant is Euler's, less the logarithm of 2.
    const T regular = (log(x) - T(0.11593151565841245)) * first_kind - scale * weighted / 2;
    return T(0.6366197723675814) * regular - (order ? T(0.6366197723675814) / x : T(0));
}

template <class T> inline T __gpu_modified_bessel(int order, T x) {
    if (x < __GPU_BY_TYPE(9, 19)) {
        const T q = __gpu_rounded(x * x / 4), sum = __gpu_bessel_series(order, q, __GPU_BY_TYPE(18, 38));
        // The sum is about exp(x), so it magnifies the rounding of q by about x / 2.
        const T lost = x > 2 ? fma(x / 2, x / 2, -q) / q * ((x - T(0.5f) - order) / 2) : T(0);
        return (order ? x / 2 : T(1)) * fma(sum, lost, sum);
    }
    T even, odd;
    __gpu_hankel(order, x, T(1), &even, &odd);
    // Where exp(x) overflows the result may not yet.
    const T part = x > __GPU_BY_TYPE(88, 709) ? T(16) : T(0);
    const T scaled = (even - odd) * T(0.3989422804014327) / sqrt(x) * exp(x - part);
    return __gpu_isinf(x) ? x : scaled * (part == 0 ? T(1) : T(8886110.520507872));
}

// From order 0 and 1 to any. That is stable for Y, and for J while the order is below x.
template <class T> inline T __gpu_bessel_upwards(int order, T x, T earlier, T later) {
    for (int k = 1; k < order && __gpu_isfinite(later); k++)
        earlier = std::exchange(later, T(2 * k) / x * later - earlier);
    return order < 0 ? __gpu_nan<T>() : order == 0 ? earlier : later;
}
template <class T> inline T __gpu_jn(int order, T x, T of_0, T of_1) {
    if (order < 2 || !(fabs(x) <= order)) return __gpu_bessel_upwards(order, x, of_0, of_1);
    // The ratios of neighbouring orders are a continued fraction, which is stable downwards.
    T ratio = 0, product = 1;
    for (int k = order + 20 + int(8 * cbrtf(order)); k > 1; k--) {
        ratio = x / (T(2 * k) - x * ratio);
        if (k <= order) product *= ratio;
    }
    return product * (fabs(of_1) >= fabs(of_0) ? of_1 : of_0 * x / (2 - x * ratio));
}

#define __GPU_BESSEL(T, Computed, suffix, type) \
    inline T j0##suffix(T x) { return __gpu_bessel(__gpu_j0_##type##_centres, false, 0, Computed(fabs(x))); } \
    inline T j1##suffix(T x) { \
        return __gpu_times_sign(__gpu_bessel(__gpu_j1_##type##_centres, false, 1, Computed(fabs(x))), Computed(x)); \
    } \
    inline T y0##suffix(T x) { return __gpu_bessel(__gpu_y0_##type##_centres, true, 0, Computed(x)); } \
    inline T y1##suffix(T x) { return __gpu_bessel(__gpu_y1_##type##_centres, true, 1, Computed(x)); } \
    inline T jn##suffix(int order, T x) { return __gpu_jn<Computed>(order, x, j0##suffix(x), j1##suffix(x)); } \
    inline T yn##suffix(int order, T x) { \
        return __gpu_bessel_upwards<Computed>(order, x, y0##suffix(x), y1##suffix(x)); \
    } \
    inline T cyl_bessel_i0##suffix(T x) { return __gpu_modified_bessel(0, Computed(fabs(x))); } \
    inline T cyl_bessel_i1##suffix(T x) { \
        return __gpu_times_sign(__gpu_modified_bessel(1, Computed(fabs(x))), Computed(x)); \
    }
__GPU_BESSEL(float, float, f, float)
#if defined(__GPU_LOWERED__) && !__GPU_HAS_DOUBLE__
__GPU_BESSEL(double, float, , float)
#else
__GPU_BESSEL(double, double, , double)
#endif
__GPU_OVERLOAD_1(float, j0)
__GPU_OVERLOAD_1(float, j1)
__GPU_OVERLOAD_1(float, y0)
__GPU_OVERLOAD_1(float, y1)
__GPU_OVERLOAD_1(float, cyl_bessel_i0)
__GPU_OVERLOAD_1(float, cyl_bessel_i1)
inline float jn(int order, float x) { return jnf(order, x); }
inline float yn(int order, float x) { return ynf(order, x); }
