// `complex<T>`, under the name that kernels written for CuPy include it by. It has the layout of numpy's complex types.
#pragma once

template <class T> class alignas(2 * sizeof(T)) complex {
    T re, im;

public:
    typedef T value_type;

    complex() = default;
    __device__ constexpr complex(T real, T imaginary = T()) : re(real), im(imaginary) {}
    template <class U> __device__ constexpr complex(const complex<U>& other) : re(other.real()), im(other.imag()) {}

    __device__ constexpr T real() const { return re; }
    __device__ constexpr T imag() const { return im; }
    __device__ void real(T value) { re = value; }
    __device__ void imag(T value) { im = value; }

    __device__ complex& operator+=(complex other) { return *this = *this + other; }
    __device__ complex& operator-=(complex other) { return *this = *this - other; }
    __device__ complex& operator*=(complex other) { return *this = *this * other; }
    __device__ complex& operator/=(complex other) { return *this = *this / other; }

    // These are no templates, so that either side may be a real number.
    friend __device__ complex operator+(complex z) { return z; }
    friend __device__ complex operator-(complex z) { return {-z.re, -z.im}; }
    friend __device__ complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
    friend __device__ complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
    friend __device__ complex operator*(complex a, complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    friend __device__ complex operator*(complex z, T factor) { return {z.re * factor, z.im * factor}; }
    friend __device__ complex operator*(T factor, complex z) { return z * factor; }
    friend __device__ complex operator/(complex z, T divisor) { return {z.re / divisor, z.im / divisor}; }
    friend __device__ complex operator/(complex a, complex b) {
        // Scaling keeps the divisor's square from overflowing.
        const T scale = fabs(b.re) + fabs(b.im);
        const complex unit = b / scale;
        return (a / scale) * complex(unit.re, -unit.im) / (unit.re * unit.re + unit.im * unit.im);
    }
    friend __device__ bool operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }
    friend __device__ bool operator!=(complex a, complex b) { return !(a == b); }
};

template <class T> __device__ T real(complex<T> z) { return z.real(); }
template <class T> __device__ T imag(complex<T> z) { return z.imag(); }
template <class T> __device__ T abs(complex<T> z) { return hypot(z.real(), z.imag()); }
template <class T> __device__ T arg(complex<T> z) { return atan2(z.imag(), z.real()); }
template <class T> __device__ T norm(complex<T> z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> __device__ complex<T> conj(complex<T> z) { return {z.real(), -z.imag()}; }
template <class T> __device__ complex<T> polar(T radius, T angle) { return {radius * cos(angle), radius * sin(angle)}; }
template <class T> __device__ complex<T> exp(complex<T> z) { return polar(T(exp(z.real())), z.imag()); }
template <class T> __device__ complex<T> log(complex<T> z) { return {T(log(abs(z))), arg(z)}; }
