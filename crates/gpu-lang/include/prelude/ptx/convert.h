// Comparisons, selections and conversions.

// A scalar as a number that C++ can compute with.
template <__ptx_flags Flags, class T> inline auto __ptx_number(T x) {
    if constexpr (std::is_class_v<T>) return T::part(__ptx_flush<Flags>(x).bits, 0);
    else if constexpr (std::is_same_v<T, float>) return __ptx_flush<Flags>(x);
    else if constexpr (std::is_same_v<T, double>) return __gpu_real(x);
    else return x;
}

template <class T, __ptx_flags Flags> inline __ptx_both<bool> __ptx_setp(T x, T y, bool other = false) {
    const auto a = __ptx_number<Flags>(x), b = __ptx_number<Flags>(y);
    bool holds = (Flags & __PTX_LT && a < b) || (Flags & __PTX_EQ && a == b) || (Flags & __PTX_GT && a > b);
    if constexpr (bool(Flags & __PTX_NAN)) holds |= __gpu_isnan(a) || __gpu_isnan(b);
    if (Flags & __PTX_AND) return {holds && other, !holds && other};
    if (Flags & __PTX_OR) return {holds || other, !holds || other};
    return {holds != other, holds == other};
}
template <class D, class T, __ptx_flags Flags> inline D __ptx_set(T a, T b, bool other = false) {
    return __ptx_setp<T, Flags>(a, b, other).value ? D(std::is_integral_v<D> ? -1 : 1) : D(0);
}
template <class T> inline T __ptx_selp(T a, T b, bool takes_first) { return takes_first ? a : b; }
template <class T, class C, __ptx_flags Flags> inline T __ptx_slct(T a, T b, C c) {
    return __ptx_number<Flags>(c) >= 0 ? a : b;
}

template <class D, class A> inline D __ptx_saturate(A a) {
    const __ptx_u64 most = __ptx_low_bits<__ptx_u64>(__ptx_width<D> - std::is_signed_v<D>);
    if (a >= 0) return __ptx_u64(a) > most ? D(most) : D(a);
    return !std::is_signed_v<D> ? D(0) : __ptx_u64(~a) > most ? D(~most) : D(a);
}

template <__ptx_flags Flags, class Real> inline Real __ptx_whole(Real x) {
    if constexpr (!(Flags & __PTX_WHOLE)) return x;
    else return Flags & __PTX_RZ ? trunc(x) : Flags & __PTX_RM ? floor(x) : Flags & __PTX_RP ? ceil(x) : rint(x);
}

// A number as a `Real`, rounded in `mode`.
template <class Real, class Number> inline Real __ptx_to_real(__gpu_rounding mode, Number x) {
    if constexpr (std::is_integral_v<Number>) return __gpu_from_integer<Real>(mode, x);
    else if constexpr (std::is_same_v<Real, float>) return __gpu_to_float(mode, x);
    else return x;
}

template <class D, class A, __ptx_flags Flags> inline D __ptx_cvt(A a) {
    constexpr __gpu_rounding mode = __ptx_rounding(Flags);
    // Here `.ftz` is only about floats, and a GPU ignores it for those that become halves.
    const auto x = __ptx_number < std::is_class_v<A> || std::is_same_v<D, __ptx_f16> ? 0 : Flags > (a);
    if constexpr (std::is_integral_v<D> && std::is_integral_v<A>) {
        return Flags & __PTX_SAT ? __ptx_saturate<D>(a) : D(a);
    } else if constexpr (std::is_integral_v<D>) {
        return __gpu_to_integer<D>(mode, x);
    } else if constexpr (std::is_class_v<D>) {
        const float odd = __ptx_whole<Flags>(__ptx_to_real<float>(__gpu_odd, x));
        return {decltype(D::bits)(__ptx_narrow<D, Flags>(__ptx_limit<Flags>(odd), 0))};
    } else {
        const auto rounded = __ptx_whole<Flags>(__ptx_to_real<__ptx_real<D>>(mode, x));
        return __ptx_limit<Flags>(__ptx_flush<sizeof(D) == 4 ? Flags : 0>(rounded));
    }
}
template <class D, class, __ptx_flags Flags> inline D __ptx_cvt_floats(float high, float low) {
    const unsigned high_bits = __ptx_narrow<D, Flags>(__ptx_limit<Flags>(high), 1);
    return {decltype(D::bits)(high_bits | __ptx_narrow<D, Flags>(__ptx_limit<Flags>(low), 0))};
}
template <class D, class A, __ptx_flags Flags> inline D __ptx_cvt_pair(A a) {
    return __ptx_cvt_floats<D, float, Flags>(A::part(a.bits, 1), A::part(a.bits, 0));
}

// The width of any of PTX's integer types, or of the numbers in a packed type.
template <class T> constexpr int __ptx_part_width() {
    if constexpr (std::is_class_v<T>) return T::width;
    else return __ptx_width<T>;
}
// The number at `index` in a word of them.
template <class T> inline auto __ptx_part_of(unsigned word, int index) {
    if constexpr (std::is_class_v<T>) return T::part(word, index);
    else return int(T(word >> __ptx_width<T> * index));
}

// Two saturated integers at the bottom of a word, under what fits of `rest`.
template <class T> inline unsigned __ptx_cvt_pack(int high, int low, unsigned rest = 0) {
    constexpr int width = __ptx_part_width<T>(), mask = (1 << width) - 1;
    const int least = min(__ptx_part_of<T>(1u << (width - 1), 0), 0);
    const unsigned high_bits = min(max(high, least), least + mask) & mask,
                   low_bits = min(max(low, least), least + mask) & mask;
    return (rest << width | high_bits) << width | low_bits;
}
