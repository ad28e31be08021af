// <cuda/std/complex>
#pragma once

namespace std {
#define __GPU_COMPLEX_DEFAULT \
    constexpr complex() : __real_part(), __imaginary_part() {}
#include <gpu/complex_numbers.h>
}  // namespace std
