// Thrust as the host has it. Each of its headers includes all of this.
#pragma once
// Programs rely on what NVIDIA's headers bring along.
#include <chrono>
#include <iostream>

#include <gpu_cc/algorithms/passes.h>

#define THRUST_MAJOR_VERSION 2
#define THRUST_MINOR_VERSION 7
#define THRUST_SUBMINOR_VERSION 0
#define THRUST_VERSION 200700

namespace thrust {

using __gpu_cc::identity, __gpu_cc::maximum, __gpu_cc::minimum, __gpu_cc::square, __gpu_cc::system_error;
using std::bit_and, std::bit_or, std::bit_xor, std::logical_and, std::logical_not, std::logical_or;
using std::divides, std::minus, std::modulus, std::multiplies, std::negate, std::plus;
using std::equal_to, std::greater, std::greater_equal, std::less, std::less_equal, std::not_equal_to;
using std::max, std::min, std::swap;

template <class Argument, class Result> struct unary_function {
    using argument_type = Argument;
    using result_type = Result;
};
template <class First, class Second, class Result> struct binary_function {
    using first_argument_type = First;
    using second_argument_type = Second;
    using result_type = Result;
};

#define __GPU_COMPLEX_DEFAULT complex() = default;
#include <gpu/complex_numbers.h>

}  // namespace thrust

// libcu++ has this in every edition of C++.
#if __cplusplus < 202002L
namespace __gpu_std {
using identity = ::thrust::identity<>;
}
#endif

#include <gpu/thrust/random.h>

#include <gpu_cc/thrust/iterators.h>

#include <gpu_cc/thrust/algorithms.h>
#include <gpu_cc/thrust/vectors.h>
