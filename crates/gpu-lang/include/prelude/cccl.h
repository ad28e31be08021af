// What CUB, Thrust and libcu++ all bring. The version is that of the toolkit that the prelude stands for.
#pragma once
#include <functional>

#define CCCL_MAJOR_VERSION 2
#define CCCL_MINOR_VERSION 7
#define CCCL_PATCH_VERSION 0
#define CCCL_VERSION 2007000

namespace cuda {

#define __GPU_EXTREME(name, takes_second) \
    template <class T = void> struct name { \
        constexpr T operator()(const T& a, const T& b) const { return takes_second ? b : a; } \
    }; \
    template <> struct name<void> { \
        template <class A, class B> constexpr std::common_type_t<A, B> operator()(const A& a, const B& b) const { \
            return takes_second ? b : a; \
        } \
    };
__GPU_EXTREME(maximum, a < b)
__GPU_EXTREME(minimum, b < a)

template <class A, class B> constexpr auto ceil_div(A a, B b) { return a / b + (a % b != 0); }
template <class A, class B> constexpr auto round_up(A a, B b) { return cuda::ceil_div(a, b) * b; }
template <class A, class B> constexpr auto round_down(A a, B b) { return a / b * b; }

}  // namespace cuda
