// Host code never runs here, but it still decides what device code means.
#include <cstdint>
#include <type_traits>
#include <utility>
#include "check.h"

struct Counted {
    int items;
    int size() const { return items; }
};
template <class T, class = void> struct has_size : std::false_type {};
template <class T> struct has_size<T, std::void_t<decltype(std::declval<T>().size())>> : std::true_type {};

long measured_on_the_host(char);
template <class T> T rounded_on_the_host(T x, T step = T(1));
struct Owner {
    int handle;
    Owner(const Owner& other) : handle(other.handle) {}
};
struct Closer {
    ~Closer() {}
};

__device__ int width(long) { return 1; }
__device__ int width(long long) { return 2; }

typedef int Counted::*Field;
template <class T> struct is_field : std::false_type {};
template <class T, class C> struct is_field<T C::*> : std::true_type {};

__device__ __const int limit = 7;

TEST {
    CHECK(has_size<Counted>::value && !has_size<Owner>::value);
    CHECK(sizeof(measured_on_the_host('a')) == 8 && sizeof(rounded_on_the_host(1.0f)) == 4);
    CHECK(!std::is_trivially_copyable<Owner>::value && !std::is_trivially_copyable<Closer>::value);
    CHECK(width(int64_t(one)) == 1 && width(1ll) == 2);
    CHECK(std::is_same<uint64_t, size_t>::value);
    CHECK(!is_field<int>::value && limit == 7);
}
