#include <array>
#include <limits>
#include <type_traits>
#include <utility>
#include "check.h"

template <class T> __device__ int kind(T) { return 1; }
template <class T> __device__ int kind(T*) { return 2; }
template <class T> __device__ int kind(const T*) { return 3; }
template <> __device__ int kind<char>(char) { return 4; }
__device__ int kind(short) { return 5; }
template <class T, int N> __device__ int length(const T (&)[N]) { return N; }
template <class T> __device__ int category(T&&) { return std::is_lvalue_reference<T>::value; }
template <class T, std::enable_if_t<std::is_integral<T>::value, int> = 0> __device__ int sort(T) { return 1; }
template <class T, std::enable_if_t<!std::is_integral<T>::value, int> = 0> __device__ int sort(T) { return 2; }
template <class T> __device__ auto size_of(const T& value, int) -> decltype(value.size()) { return value.size(); }
template <class T> __device__ int size_of(const T&, long) { return -1; }
template <class, class = void> struct has_x : std::false_type {};
template <class T> struct has_x<T, std::void_t<decltype(T::x)>> : std::true_type {};

template <class A, class B> struct Pick { static constexpr int value = 0; };
template <class A> struct Pick<A, A> { static constexpr int value = 1; };
template <class A, class B> struct Pick<A*, B> { static constexpr int value = 2; };
template <class A> struct Pick<A*, A*> { static constexpr int value = 3; };
template <int N> struct Fibonacci { enum { value = Fibonacci<N - 1>::value + Fibonacci<N - 2>::value }; };
template <> struct Fibonacci<1> { enum { value = 1 }; };
template <> struct Fibonacci<0> { enum { value = 0 }; };
template <class T> constexpr T limit = T(100);
template <> constexpr char limit<char> = 9;

template <class T, int N = 2> struct Vector {
    T at[N];
    template <class U> __device__ Vector<U, N> as() const;
    __device__ T sum() const;
};
template <class T, int N> template <class U> __device__ Vector<U, N> Vector<T, N>::as() const {
    Vector<U, N> result;
    for (int i = 0; i < N; i++) result.at[i] = U(at[i]);
    return result;
}
template <class V, int M> __device__ V Vector<V, M>::sum() const { V total{}; for (V x : at) total += x; return total; }
template <> __device__ bool Vector<bool>::sum() const { return at[0] != at[1]; }
template <class T> using Triple = Vector<T, 3>;
template <class T> __device__ T last(const Triple<T>& v) { return v.at[2]; }
template <template <class, int> class C, class T, int N> __device__ int extent(C<T, N>) { return N; }

template <class... T> __device__ int subtract_right(T... x) { return (x - ...); }
template <class... T> __device__ int subtract_left(T... x) { return (100 - ... - x); }
template <class T> __device__ T largest(T x) { return x; }
template <class T, class... Rest> __device__ T largest(T x, Rest... rest) { return max(x, T(largest(rest...))); }
template <class F, size_t... I> __device__ void each(F&& f, std::index_sequence<I...>) { (f(std::integral_constant<int, I>{}), ...); }
template <class... T> __device__ int nested(T... x) { return subtract_left(largest(x...) + x...) + sizeof...(T); }
template <int (*F)(int)> __device__ int apply(int x) { return F(x); }
__device__ int negate(int x) { return -x; }
template <int N> __device__ auto power(int x) { if constexpr (N == 0) return 1; else return x * power<N - 1>(x); }
__device__ decltype(auto) element(int* values) { return values[1]; }
template <class Derived> struct Shape { __device__ int twice() const { return 2 * static_cast<const Derived*>(this)->area(); } };
struct Square : Shape<Square> { int side; __device__ int area() const { return side * side; } };
template <class D> __device__ int doubled(const Shape<D>& shape) { return shape.twice(); }

struct Table { int primes[6]; };
__host__ __device__ constexpr Table sieve() {
    Table table{};
    for (int n = 2, count = 0; count < 6; n++) {
        bool is_prime = true;
        for (int i = 0; i < count; i++) is_prime &= n % table.primes[i] != 0;
        if (is_prime) table.primes[count++] = n;
    }
    return table;
}
__host__ __device__ constexpr int bits(unsigned x) { return x ? 1 + bits(x >> 1) : 0; }
__device__ constexpr Table table = sieve();

TEST {
    int values[3] = {one, 2, 3};
    const int* view = values;
    CHECK(kind(one) == 1 && kind(values) == 2 && kind(view) == 3 && kind('a') == 4 && kind(short(1)) == 5 && kind<short>(1) == 1);
    CHECK(length(values) == 3 && length("four") == 5 && category(one) == 1 && category(one + 1) == 0);
    CHECK(sort(one) == 1 && sort(1.0f) == 2 && size_of(std::array<int, 4>{}, 0) == 4 && size_of(one, 0) == -1);
    CHECK(has_x<int2>::value && !has_x<int>::value && !has_x<Table>::value);
    CHECK(Pick<int, char>::value == 0 && Pick<int, int>::value == 1 && Pick<int*, int>::value == 2 && Pick<int*, int*>::value == 3);
    CHECK(Fibonacci<20>::value == 6765 && limit<int> == 100 && limit<char> == 9);
    const Triple<float> triple = {{1.5f * one, 2.5f, 3.5f}};
    CHECK(triple.as<int>().sum() == 6 && last(triple) == 3.5f && extent(triple) == 3 && !Vector<bool>{{true, true}}.sum());
    CHECK(subtract_right(10 * one, 3, 2) == 9 && subtract_left(one, 2) == 97 && subtract_left() == 100);
    CHECK(largest(one, 7, 'a' - 90, 3u) == 7 && nested(one, 5) == 86 && apply<negate>(one) == -1 && power<4>(3 * one) == 81);
    int digits = 0;
    each([&](auto i) { digits = digits * 10 + Fibonacci<i + 3>::value; }, std::make_index_sequence<4>{});
    element(values) = 8;
    CHECK(digits == 2358 && values[1] == 8 && doubled(Square{{}, 3 * one}) == 18);
    float by_bits[bits(255)];
    CHECK(table.primes[4 + one] == 13 && Fibonacci<sieve().primes[3]>::value == 13 && sizeof by_bits == 32);
    CHECK(std::numeric_limits<short>::min() == -32768 && std::is_same<std::common_type_t<char, unsigned>, unsigned>::value);
    CHECK(std::is_same<decltype(values[0]), int&>::value && std::is_same<std::decay_t<decltype(values)>, int*>::value);
}
