// Thrust's tuple. Its elements lie in order, as they do on the device, and as `std::tuple`'s may not.
#pragma once
#include <tuple>
#include <utility>

namespace thrust {

using std::make_pair;
using std::pair;
using std::tuple_element;
using std::tuple_size;

template <size_t Index, class T> struct __leaf {
    T __value;
};
template <class Indices, class... T> struct __leaves;
template <size_t... Index, class... T> struct __leaves<std::index_sequence<Index...>, T...> : __leaf<Index, T>... {
    __leaves() : __leaf<Index, T>()... {}
    __leaves(T... values) : __leaf<Index, T>{values}... {}
    template <class... U>
    __leaves(const __leaves<std::index_sequence<Index...>, U...>& other)
        : __leaf<Index, T>{T(other.__leaf<Index, U>::__value)}... {}

    // References to the elements.
    std::tuple<T&...> __tie() const { return {const_cast<T&>(this->__leaf<Index, T>::__value)...}; }
};

template <class... T> struct tuple : __leaves<std::index_sequence_for<T...>, T...> {
    using __leaves<std::index_sequence_for<T...>, T...>::__leaves;
    tuple() = default;
    tuple(const tuple&) = default;
    tuple& operator=(const tuple& other) { return this->__tie() = other.__tie(), *this; }
    template <class... U> tuple& operator=(const tuple<U...>& other) { return this->__tie() = other.__tie(), *this; }
};

template <size_t Index, class T> T& get(__leaf<Index, T>& leaf) { return leaf.__value; }
template <size_t Index, class T> const T& get(const __leaf<Index, T>& leaf) { return leaf.__value; }
template <size_t Index, class A, class B> auto& get(pair<A, B>& both) { return std::get<Index>(both); }
template <size_t Index, class A, class B> auto& get(const pair<A, B>& both) { return std::get<Index>(both); }
template <class... T> tuple<T...> make_tuple(T... values) { return {values...}; }
template <class... T> tuple<T&...> tie(T&... places) { return {places...}; }

#define __GPU_CC_COMPARISON(op) \
    template <class... A, class... B> bool operator op(const tuple<A...>& a, const tuple<B...>& b) { \
        return a.__tie() op b.__tie(); \
    }
__GPU_CC_COMPARISON(==)
__GPU_CC_COMPARISON(!=)
__GPU_CC_COMPARISON(<)
__GPU_CC_COMPARISON(>)
__GPU_CC_COMPARISON(<=)
__GPU_CC_COMPARISON(>=)

}  // namespace thrust

namespace std {
template <class... T> struct tuple_size<thrust::tuple<T...>> : tuple_size<tuple<T...>> {};
template <size_t Index, class... T>
struct tuple_element<Index, thrust::tuple<T...>> : tuple_element<Index, tuple<T...>> {};
}  // namespace std
