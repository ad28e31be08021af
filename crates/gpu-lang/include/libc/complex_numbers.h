// Complex numbers. libcu++, Thrust and PyTorch each have a type of their own, so each includes this in its namespace.
template <class T> struct alignas(2 * sizeof(T)) complex {
    using value_type = T;
    T __real_part, __imaginary_part;

    __GPU_COMPLEX_DEFAULT
    __device__ constexpr complex(const T& real, const T& imag = T()) : __real_part(real), __imaginary_part(imag) {}
    template <class U>
    __device__ constexpr complex(const complex<U>& z)
        : __real_part(z.__real_part), __imaginary_part(z.__imaginary_part) {}
    __device__ constexpr T real() const { return __real_part; }
    __device__ constexpr T imag() const { return __imaginary_part; }
    __device__ constexpr void real(T value) { __real_part = value; }
    __device__ constexpr void imag(T value) { __imaginary_part = value; }
    template <class U> __device__ constexpr complex& operator+=(const U& other) {
        return *this = *this + __same(other);
    }
    template <class U> __device__ constexpr complex& operator-=(const U& other) {
        return *this = *this - __same(other);
    }
    template <class U> __device__ constexpr complex& operator*=(const U& other) {
        return *this = *this * __same(other);
    }
    template <class U> __device__ constexpr complex& operator/=(const U& other) {
        return *this = *this / __same(other);
    }

    __device__ static constexpr T __same(const T& x) { return x; }
    template <class U> __device__ static constexpr complex __same(const complex<U>& z) { return z; }
};
template <class T> using __real_of = typename complex<T>::value_type;

#define __GPU_OF_COMPLEX(Result, name, ...) \
    template <class T> __device__ constexpr Result name(const complex<T>& z) { \
        const T x = z.__real_part, y = z.__imaginary_part; \
        return __VA_ARGS__; \
    }
__GPU_OF_COMPLEX(T, real, x)
__GPU_OF_COMPLEX(T, imag, y)
__GPU_OF_COMPLEX(T, norm, x* x + y * y)
__GPU_OF_COMPLEX(T, abs, ::hypot(x, y))
__GPU_OF_COMPLEX(T, arg, ::atan2(y, x))
__GPU_OF_COMPLEX(complex<T>, conj, {x, -y})
__GPU_OF_COMPLEX(complex<T>, operator+, {x, y})
__GPU_OF_COMPLEX(complex<T>, operator-, {-x, -y})

// Dividing through by the larger part keeps the squares in range.
template <class T> __device__ constexpr complex<T> __quotient(T a, T b, T c, T d) {
    const T scale = ::fmax(::fabs(c), ::fabs(d));
    const T near_c = c / scale, near_d = d / scale, size = (near_c * near_c + near_d * near_d) * scale;
    if (scale == 0) return {a / scale, b / scale};
    return {(a * near_c + b * near_d) / size, (b * near_c - a * near_d) / size};
}

// With the parts `a` and `b` on the left, and `c` and `d` on the right.
#define __GPU_COMPLEX_OPERATOR(Result, op, of_both, of_left, of_right) \
    template <class T> __device__ constexpr Result operator op(const complex<T>& z, const complex<T>& w) { \
        const T a = z.__real_part, b = z.__imaginary_part, c = w.__real_part, d = w.__imaginary_part; \
        return Result of_both; \
    } \
    template <class T> __device__ constexpr Result operator op(const complex<T>& z, const __real_of<T>& c) { \
        const T a = z.__real_part, b = z.__imaginary_part; \
        return Result of_left; \
    } \
    template <class T> __device__ constexpr Result operator op(const __real_of<T>& a, const complex<T>& w) { \
        const T c = w.__real_part, d = w.__imaginary_part; \
        return Result of_right; \
    }
__GPU_COMPLEX_OPERATOR(complex<T>, +, (a + c, b + d), (a + c, b), (a + c, d))
__GPU_COMPLEX_OPERATOR(complex<T>, -, (a - c, b - d), (a - c, b), (a - c, -d))
__GPU_COMPLEX_OPERATOR(complex<T>, *, (a * c - b * d, a* d + b * c), (a * c, b* c), (a * c, a* d))
__GPU_COMPLEX_OPERATOR(complex<T>, /, (__quotient(a, b, c, d)), (a / c, b / c), (__quotient(a, T(), c, d)))
__GPU_COMPLEX_OPERATOR(bool, ==, (a == c && b == d), (a == c && b == 0), (a == c && d == 0))
__GPU_COMPLEX_OPERATOR(bool, !=, (a != c || b != d), (a != c || b != 0), (a != c || d != 0))

template <class T> __device__ complex<T> polar(const T& size, const T& angle = T()) {
    return {size * ::cos(angle), size * ::sin(angle)};
}
template <class T> __device__ complex<T> sqrt(const complex<T>& z) {
    const T larger = ::sqrt(::fabs(z.__real_part) / 2 + abs(z) / 2),
            smaller = larger == 0 ? 0 : ::fabs(z.__imaginary_part) / larger / 2;
    if (z.__real_part < 0) return {smaller, ::copysign(larger, z.__imaginary_part)};
    return {larger, ::copysign(smaller, z.__imaginary_part)};
}
template <class T> __device__ constexpr complex<T> __turned_left(const complex<T>& z) {
    return {-z.__imaginary_part, z.__real_part};
}
template <class T> __device__ constexpr complex<T> __turned_right(const complex<T>& z) {
    return {z.__imaginary_part, -z.__real_part};
}

__GPU_OF_COMPLEX(complex<T>, exp, {::exp(x) * ::cos(y), y == 0 ? y : ::exp(x) * ::sin(y)})
__GPU_OF_COMPLEX(complex<T>, log, {::log(abs(z)), arg(z)})
__GPU_OF_COMPLEX(complex<T>, log10, log(z) / ::log(T(10)))
__GPU_OF_COMPLEX(complex<T>, sinh, {::sinh(x) * ::cos(y), ::cosh(x) * ::sin(y)})
__GPU_OF_COMPLEX(complex<T>, cosh, {::cosh(x) * ::cos(y), ::sinh(x) * ::sin(y)})
__GPU_OF_COMPLEX(complex<T>, tanh, complex<T>(::tanh(x), ::tan(y)) / complex<T>(1, ::tanh(x) * ::tan(y)))
__GPU_OF_COMPLEX(complex<T>, sin, __turned_right(sinh(__turned_left(z))))
__GPU_OF_COMPLEX(complex<T>, cos, cosh(__turned_left(z)))
__GPU_OF_COMPLEX(complex<T>, tan, __turned_right(tanh(__turned_left(z))))
// Kahan's formulas, which lose no digits near the branch points.
__GPU_OF_COMPLEX(
    complex<T>, asin, {::atan2(x, real(sqrt(1 - z) * sqrt(1 + z))), ::asinh(imag(conj(sqrt(1 - z)) * sqrt(1 + z)))})
__GPU_OF_COMPLEX(
    complex<T>, acos,
    {2 * ::atan2(real(sqrt(1 - z)), real(sqrt(1 + z))), ::asinh(imag(conj(sqrt(1 + z)) * sqrt(1 - z)))})
__GPU_OF_COMPLEX(
    complex<T>, acosh,
    {::asinh(real(conj(sqrt(z - 1)) * sqrt(z + 1))), 2 * ::atan2(imag(sqrt(z - 1)), real(sqrt(z + 1)))})
__GPU_OF_COMPLEX(complex<T>, atanh, {::log1p(4 * x / norm(1 - z)) / 4, ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2})
__GPU_OF_COMPLEX(complex<T>, asinh, __turned_right(asin(__turned_left(z))))
__GPU_OF_COMPLEX(complex<T>, atan, __turned_right(atanh(__turned_left(z))))

template <class T> __device__ complex<T> pow(const complex<T>& z, const complex<T>& power) {
    return z == T() ? complex<T>(power == T()) : exp(power * log(z));
}
template <class T> __device__ complex<T> pow(const complex<T>& z, const __real_of<T>& power) {
    return pow(z, complex<T>(power));
}
template <class T> __device__ complex<T> pow(const __real_of<T>& x, const complex<T>& power) {
    return pow(complex<T>(x), power);
}
#undef __GPU_COMPLEX_DEFAULT
