// <cuda/std/complex>
#pragma once

namespace std {
#define __GPU_COMPLEX_DEFAULT \
    constexpr complex() : __real(), __imag() {}
#include <gpu/complex_numbers.h>
}  // namespace std
