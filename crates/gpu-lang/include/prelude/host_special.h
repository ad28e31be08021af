// The functions that CUDA adds to C's, for a host compiler: in double, over its C library.
constexpr double __gpu_pi = 3.141592653589793, __gpu_root_pi = 1.772453850905516, __gpu_root_2 = 1.4142135623730951;

inline double __gpu_exp10(double x) { return pow(10.0, x); }
inline double __gpu_rcbrt(double x) { return 1 / cbrt(x); }

// Taking out whole quarter turns is exact, so the zeros fall exactly on their arguments.
inline void __gpu_sincospi(double x, double* sine, double* cosine) {
    const double turn = fmod(x, 2.0), quarters = rint(2 * turn), angle = (turn - quarters / 2) * __gpu_pi;
    const int quadrant = __gpu_to_integer<int>(__gpu_rz, quarters) & 3;
    const double s = quadrant & 1 ? cos(angle) : sin(angle), c = quadrant & 1 ? sin(angle) : cos(angle);
    *sine = s == 0 ? copysign(0.0, x) : quadrant & 2 ? -s : s;
    *cosine = c == 0 ? 0 : (quadrant + 1) & 2 ? -c : c;
}
inline double __gpu_sinpi(double x) {
    double s, c;
    __gpu_sincospi(x, &s, &c);
    return s;
}
inline double __gpu_cospi(double x) {
    double s, c;
    __gpu_sincospi(x, &s, &c);
    return c;
}

inline double __gpu_erfcx(double x) {
    if (x < -27) return __builtin_huge_val();
    if (x < 25) {
        const double square = __gpu_rounded(x * x);
        return exp(square) * ((1 + fma(x, x, -square)) * erfc(x));
    }
    // The asymptotic series, whose ninth term is past the last bit here.
    double sum = 1;
    for (int k = 15; k > 0; k -= 2) sum = 1 - sum * k / (2 * x * x);
    return sum / __gpu_root_pi / x;
}
// Newton's method on log erfc, which is concave, so it closes in from above. For y in (0, 1].
inline double __gpu_erfc_tail_inverse(double y) {
    double x = sqrt(-log(y));
    for (int step = 0; step < 8; step++) {
        const double scaled = __gpu_erfcx(x), miss = y > 1e-300 ? log(erfc(x) / y) : log(scaled) - x * x - log(y);
        x += miss * scaled * (__gpu_root_pi / 2);
    }
    return x;
}
inline double __gpu_erfinv(double y) {
    if (!(fabs(y) < 1)) return fabs(y) == 1 ? y * __builtin_huge_val() : __builtin_nan("");
    if (fabs(y) > 0.5) return copysign(__gpu_erfc_tail_inverse(1 - fabs(y)), y);
    double x = y * (__gpu_root_pi / 2);
    for (int step = 0; step < 5; step++) x -= (erf(x) - y) * exp(x * x) * (__gpu_root_pi / 2);
    return x;
}
inline double __gpu_erfcinv(double y) {
    return y > 0 && y < 0.5 ? __gpu_erfc_tail_inverse(y) : y < 0 ? __builtin_nan("") : __gpu_erfinv(1 - y);
}
// In the far tail the rounding of x / sqrt(2) would be magnified, so it is corrected for.
inline double __gpu_normcdf(double x) {
    const double t = __gpu_rounded(-x * (__gpu_root_2 / 2)),
                 lost = fma(-x, __gpu_root_2 / 2, -t) + x * 4.833646656726457e-17;
    return erfc(t) / 2 * (t > 1 && t < 28 ? 1 - 2 * t * lost : 1);
}
inline double __gpu_normcdfinv(double p) { return 0 - __gpu_root_2 * __gpu_erfcinv(2 * p); }

inline double __gpu_length(bool is_inverse, int, double a, double b, double c, double d) {
    const double length = hypot(hypot(a, b), hypot(c, d));
    return is_inverse ? 1 / length : length;
}
