// On the host, libcu++ is the standard library.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

namespace __gpu_std {
using namespace ::std;
}
namespace cuda {
namespace std = ::__gpu_std;
}
