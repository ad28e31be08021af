// The parts of Thrust that a kernel can use. Its containers and parallel algorithms are for the host to call.
#pragma once
#include <algorithm>
#include <gpu/cccl.h>
#include <tuple>

#define THRUST_MAJOR_VERSION 2
#define THRUST_MINOR_VERSION 7
#define THRUST_SUBMINOR_VERSION 0
#define THRUST_VERSION 200700

namespace thrust {

using cuda::maximum;
using cuda::minimum;
using std::bit_and;
using std::bit_or;
using std::bit_xor;
using std::divides;
using std::equal_to;
using std::get;
using std::greater;
using std::greater_equal;
using std::less;
using std::less_equal;
using std::logical_and;
using std::logical_not;
using std::logical_or;
using std::make_pair;
using std::make_tuple;
using std::max;
using std::min;
using std::minus;
using std::modulus;
using std::multiplies;
using std::negate;
using std::not_equal_to;
using std::pair;
using std::plus;
using std::swap;
using std::tie;
using std::tuple;
using std::tuple_element;
using std::tuple_size;

template <class T = void> struct identity {
    template <class U> constexpr U operator()(const U& x) const { return x; }
};
template <class T = void> struct square {
    template <class U> constexpr U operator()(const U& x) const { return x * x; }
};
template <class Argument, class Result> struct unary_function {
    using argument_type = Argument;
    using result_type = Result;
};
template <class First, class Second, class Result> struct binary_function {
    using first_argument_type = First;
    using second_argument_type = Second;
    using result_type = Result;
};

// In a kernel it is a pointer like any other.
template <class T> class device_ptr {
    T* __raw;

public:
    using value_type = std::remove_cv_t<T>;
    constexpr explicit device_ptr(T* raw = nullptr) : __raw(raw) {}
    constexpr T* get() const { return __raw; }
    constexpr operator T*() const { return __raw; }
    constexpr T* operator->() const { return __raw; }
    template <class Int> constexpr device_ptr operator+(Int steps) const { return device_ptr(__raw + steps); }
    constexpr device_ptr& operator++() { return ++__raw, *this; }
};
template <class T> constexpr device_ptr<T> device_pointer_cast(T* raw) { return device_ptr<T>(raw); }
template <class T> constexpr T* raw_pointer_cast(device_ptr<T> pointer) { return pointer.get(); }
template <class T> constexpr T* raw_pointer_cast(T* pointer) { return pointer; }

#define __GPU_COMPLEX_DEFAULT complex() = default;
#include <gpu/complex_numbers.h>

}  // namespace thrust

#include <gpu/thrust/random.h>
#include <gpu/thrust/sequential.h>
