// The math functions that CUDA adds to C's. The float forms are computed in double.
#define __GPU_FROM_DOUBLE(name) inline float name##f(float x) { return float(name(double(x))); } __GPU_OVERLOAD_1(name)
constexpr double __gpu_pi = 3.141592653589793, __gpu_root_pi = 1.772453850905516, __gpu_root_2 = 1.4142135623730951;

inline double exp10(double x) { return pow(10.0, x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
__GPU_FROM_DOUBLE(exp10)
__GPU_FROM_DOUBLE(rcbrt)

// Taking out whole quarter turns is exact, so the zeros fall exactly on their arguments.
inline void sincospi(double x, double* sine, double* cosine) {
    const double turn = fmod(x, 2.0), quarters = rint(2 * turn), angle = (turn - quarters / 2) * __gpu_pi;
    const int quadrant = __gpu_to_integer<int>(__gpu_rz, quarters) & 3;
    const double s = quadrant & 1 ? cos(angle) : sin(angle), c = quadrant & 1 ? sin(angle) : cos(angle);
    *sine = s == 0 ? copysign(0.0, x) : quadrant & 2 ? -s : s;
    *cosine = c == 0 ? 0 : (quadrant + 1) & 2 ? -c : c;
}
inline void sincospif(float x, float* sine, float* cosine) {
    double s, c;
    sincospi(x, &s, &c);
    *sine = float(s), *cosine = float(c);
}
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
inline double sinpi(double x) { double s, c; sincospi(x, &s, &c); return s; }
inline double cospi(double x) { double s, c; sincospi(x, &s, &c); return c; }
__GPU_FROM_DOUBLE(sinpi)
__GPU_FROM_DOUBLE(cospi)

inline double erfcx(double x) {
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
        const double scaled = erfcx(x), miss = y > 1e-300 ? log(erfc(x) / y) : log(scaled) - x * x - log(y);
        x += miss * scaled * (__gpu_root_pi / 2);
    }
    return x;
}
inline double erfinv(double y) {
    if (!(fabs(y) < 1)) return fabs(y) == 1 ? y * __builtin_huge_val() : __builtin_nan("");
    if (fabs(y) > 0.5) return copysign(__gpu_erfc_tail_inverse(1 - fabs(y)), y);
    double x = y * (__gpu_root_pi / 2);
    for (int step = 0; step < 5; step++) x -= (erf(x) - y) * exp(x * x) * (__gpu_root_pi / 2);
    return x;
}
inline double erfcinv(double y) { return y > 0 && y < 0.5 ? __gpu_erfc_tail_inverse(y) : y < 0 ? __builtin_nan("") : erfinv(1 - y); }
// In the far tail the rounding of x / sqrt(2) would be magnified, so it is corrected for.
inline double normcdf(double x) {
    const double t = __gpu_rounded(-x * (__gpu_root_2 / 2)), lost = fma(-x, __gpu_root_2 / 2, -t) + x * 4.833646656726457e-17;
    return erfc(t) / 2 * (t > 1 && t < 28 ? 1 - 2 * t * lost : 1);
}
inline double normcdfinv(double p) { return 0 - __gpu_root_2 * erfcinv(2 * p); }
__GPU_FROM_DOUBLE(erfcx)
__GPU_FROM_DOUBLE(erfinv)
__GPU_FROM_DOUBLE(erfcinv)
__GPU_FROM_DOUBLE(normcdf)
__GPU_FROM_DOUBLE(normcdfinv)

#define __GPU_NORMS(T, suffix)                                                                         \
    inline T rhypot##suffix(T a, T b) { return T(1 / __builtin_hypot(a, b)); }                         \
    inline T norm3d##suffix(T a, T b, T c) { return T(__builtin_hypot(__builtin_hypot(a, b), c)); }    \
    inline T norm4d##suffix(T a, T b, T c, T d) { return T(__builtin_hypot(__builtin_hypot(a, b), __builtin_hypot(c, d))); } \
    inline T rnorm3d##suffix(T a, T b, T c) { return 1 / norm3d##suffix(a, b, c); }                    \
    inline T rnorm4d##suffix(T a, T b, T c, T d) { return 1 / norm4d##suffix(a, b, c, d); }            \
    inline T norm##suffix(int count, const T* parts) {                                                 \
        double length = 0;                                                                             \
        for (int i = 0; i < count; i++) length = __builtin_hypot(length, parts[i]);                    \
        return T(length);                                                                              \
    }                                                                                                  \
    inline T rnorm##suffix(int count, const T* parts) { return 1 / norm##suffix(count, parts); }
__GPU_NORMS(float, f)
__GPU_NORMS(double, )
