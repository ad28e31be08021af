// Floating-point arithmetic. Short floats are computed as floats, which are wide enough to round twice.

// What a value of type T is computed as.
template <class T> using __ptx_real = std::conditional_t<std::is_same_v<T, double>, __gpu_real, float>;

// Applies `.ftz`.
template <__ptx_flags Flags, class T> inline T __ptx_flush(T x) {
    if constexpr (!(Flags & __PTX_FTZ)) {
        return x;
    } else if constexpr (std::is_class_v<T>) {
        for (int i = 0; i < T::count; i++) {
            const unsigned size = T::Format::nan << T::width * i;
            if ((x.bits & size) >> T::width * i < T::Format::least) x.bits &= ~size;
        }
        return x;
    } else if constexpr (sizeof(T) == 8 && !(Flags & __PTX_APPROX)) {
        // A GPU flushes doubles only in its approximations.
        return x;
    } else {
        return __gpu_magnitude(x) < __gpu_format<T>::least ? __gpu_copysign(T(0), x) : x;
    }
}

// Applies `.sat` and `.relu`.
template <__ptx_flags Flags, class Real> inline Real __ptx_limit(Real x) {
    if constexpr (bool(Flags & __PTX_SAT)) return x > 1 ? Real(1) : x > 0 ? x : Real(0);
    if constexpr (bool(Flags & __PTX_RELU)) return __gpu_signbit(x) && !__gpu_isnan(x) ? Real(0) : x;
    return x;
}

// The bits of `x` in the place of the part `index` of a T.
template <class T, __ptx_flags Flags> inline unsigned __ptx_narrow(float x, int index) {
    const unsigned bits = T::Format::narrow(x, __ptx_rounding(Flags), Flags & __PTX_SATFINITE, Flags & __PTX_RNA);
    return bits << (T::width * index + T::spare);
}

// Applies `op` to each part of the operands, and the modifiers around it.
template <class T, __ptx_flags Flags, class Op, class... Operands> inline T __ptx_compute(Op op, Operands... operands) {
    if constexpr (std::is_class_v<T>) {
        T result = {0};
#pragma unroll
        for (int i = 0; i < T::count; i++) {
            const float exact = op(T::part(__ptx_flush<Flags>(operands).bits, i)...);
            result.bits |= __ptx_narrow<T, Flags>(__ptx_limit<Flags>(exact), i);
        }
        return __ptx_flush<Flags>(result);
    } else {
        return __ptx_limit<Flags>(
            __ptx_flush<Flags>(__ptx_real<T>(op(__ptx_flush<Flags>(__ptx_real<T>(operands))...))));
    }
}

#define __PTX_UNARY(name, ...) \
    template <class T, __ptx_flags Flags> inline T __ptx_##name(T x) { \
        return __ptx_compute<T, Flags>([](__ptx_real<T> a) { return __VA_ARGS__; }, x); \
    }
#define __PTX_BINARY(name, ...) \
    template <class T, __ptx_flags Flags> inline T __ptx_##name(T x, T y) { \
        return __ptx_compute<T, Flags>([](__ptx_real<T> a, __ptx_real<T> b) { return __VA_ARGS__; }, x, y); \
    }
#define __PTX_TERNARY(name, ...) \
    template <class T, __ptx_flags Flags> inline T __ptx_##name(T x, T y, T z) { \
        using Real = __ptx_real<T>; \
        return __ptx_compute<T, Flags>([](Real a, Real b, Real c) { return __VA_ARGS__; }, x, y, z); \
    }

// With no rounding named, a sum and a product may be fused.
template <__ptx_flags Flags, class Real> inline Real __ptx_rounded_sum(Real a, Real b) {
    if constexpr (__ptx_rounding(Flags) != __gpu_rn) return __gpu_directed_add(__ptx_rounding(Flags), a, b);
    else return Flags & __PTX_RN ? __gpu_rounded(__gpu_rounded(a) + __gpu_rounded(b)) : a + b;
}
template <__ptx_flags Flags, class Real> inline Real __ptx_rounded_product(Real a, Real b) {
    if constexpr (__ptx_rounding(Flags) != __gpu_rn) return __gpu_directed_mul(__ptx_rounding(Flags), a, b);
    else return Flags & __PTX_RN ? __gpu_rounded(a * b) : a * b;
}
template <__ptx_flags Flags, class Real> inline Real __ptx_rounded_fma(Real a, Real b, Real c) {
    if constexpr (__ptx_rounding(Flags) != __gpu_rn) return __gpu_directed_fma(__ptx_rounding(Flags), a, b, c);
    else return __gpu_fma(a, b, c);
}
template <__ptx_flags Flags, class Real> inline Real __ptx_rounded_quotient(Real a, Real b) {
    if constexpr (__ptx_rounding(Flags) != __gpu_rn) return __gpu_directed_div(__ptx_rounding(Flags), a, b);
    else return Flags & __PTX_APPROX ? a / b : __gpu_nearest_div(a, b);
}
// `.ftz` also flushes a quotient that is the least normal number only since subnormals have fewer digits.
template <__ptx_flags Flags, class Real> inline Real __ptx_quotient(Real a, Real b) {
    const Real quotient = __ptx_rounded_quotient<Flags>(a, b);
    if constexpr (Flags & __PTX_FTZ && !(Flags & __PTX_APPROX)) {
        const bool is_least = __gpu_magnitude(quotient) == __gpu_format<Real>::least;
        if (is_least && __ptx_rounded_quotient<Flags>(2 * a, b) != 2 * quotient) return 0 * quotient;
    }
    return quotient;
}
template <__ptx_flags Flags, class Real> inline Real __ptx_rounded_root(Real a) {
    if constexpr (__ptx_rounding(Flags) != __gpu_rn) return __gpu_directed_sqrt(__ptx_rounding(Flags), a);
    else return Flags & __PTX_APPROX ? sqrt(a) : __gpu_nearest_sqrt(a);
}
template <__ptx_flags Flags, bool IsMaximum, class Real> inline Real __ptx_extreme(Real a, Real b) {
    if (Flags & __PTX_NAN && (__gpu_isnan(a) || __gpu_isnan(b))) return __gpu_nan<Real>();
    const Real x = Flags & __PTX_XORSIGN ? fabs(a) : a, y = Flags & __PTX_XORSIGN ? fabs(b) : b;
    return IsMaximum ? fmax(x, y) : fmin(x, y);
}
// Applies `.xorsign` to the operands' own bits, since a NaN loses its sign when it is widened.
template <__ptx_flags Flags, class T> inline T __ptx_xorsign(T size, T x, T y) {
    if constexpr (!(Flags & __PTX_XORSIGN)) return size;
    else if constexpr (std::is_class_v<T>) return {decltype(T::bits)(size.bits | ((x.bits ^ y.bits) & 0x80008000))};
    else return __gpu_times_sign(__gpu_times_sign(size, x), y);
}

__PTX_BINARY(add_float, __ptx_rounded_sum<Flags>(a, b))
__PTX_BINARY(sub_float, __ptx_rounded_sum<Flags>(a, -b))
__PTX_BINARY(mul_float, __ptx_rounded_product<Flags>(a, b))
__PTX_TERNARY(fma, __ptx_rounded_fma<Flags>(a, b, c))
__PTX_BINARY(div_float, __ptx_quotient<Flags>(a, b))
__PTX_UNARY(rcp, __ptx_rounded_quotient<Flags>(decltype(a)(1), a))
__PTX_UNARY(sqrt, __ptx_rounded_root<Flags>(a))
__PTX_UNARY(rsqrt, rsqrt(a))
__PTX_UNARY(sin, __sinf(a))
__PTX_UNARY(cos, __cosf(a))
__PTX_UNARY(lg2, log2f(a))
__PTX_UNARY(ex2, exp2f(a))
__PTX_UNARY(tanh, tanhf(a))
__PTX_UNARY(abs_float, fabs(a))
__PTX_UNARY(neg_float, -a)
__PTX_BINARY(lesser, __ptx_extreme<Flags, false>(a, b))
__PTX_BINARY(greater, __ptx_extreme<Flags, true>(a, b))
__PTX_BINARY(add_halves, a + b)
__PTX_BINARY(sub_halves, a - b)
__PTX_BINARY(mul_halves, a* b)
__PTX_TERNARY(fma_halves, __gpu_odd_fma(a, b, c))

template <class T, __ptx_flags Flags> inline T __ptx_min_float(T x, T y) {
    return __ptx_xorsign<Flags>(__ptx_lesser<T, Flags>(x, y), x, y);
}
template <class T, __ptx_flags Flags> inline T __ptx_max_float(T x, T y) {
    return __ptx_xorsign<Flags>(__ptx_greater<T, Flags>(x, y), x, y);
}
template <class T> inline T __ptx_copysign(T sign, T size) { return copysign(size, sign); }
template <class T> inline bool __ptx_testp_finite(T a) { return isfinite(a); }
template <class T> inline bool __ptx_testp_infinite(T a) { return isinf(a); }
template <class T> inline bool __ptx_testp_number(T a) { return !isnan(a); }
template <class T> inline bool __ptx_testp_notanumber(T a) { return isnan(a); }
template <class T> inline bool __ptx_testp_subnormal(T a) {
    return __gpu_magnitude(__ptx_real<T>(a)) - 1 < __gpu_format<__ptx_real<T>>::least - 1;
}
// A zero counts as normal.
template <class T> inline bool __ptx_testp_normal(T a) { return isfinite(a) && !__ptx_testp_subnormal(a); }
