// The part of <algorithm> that needs no include under nvcc.
#ifndef __GPU_MIN_MAX_H
#define __GPU_MIN_MAX_H
#include <utility>
namespace std {
template <class T> __device__ constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T, class Less> __device__ constexpr const T& min(const T& a, const T& b, Less less) {
    return less(b, a) ? b : a;
}
template <class T, class Less> __device__ constexpr const T& max(const T& a, const T& b, Less less) {
    return less(a, b) ? b : a;
}
template <class T> __device__ constexpr const T& clamp(const T& value, const T& low, const T& high) {
    return value < low ? low : high < value ? high : value;
}
template <class T> __device__ constexpr T min(initializer_list<T> values) {
    T least = *values.begin();
    for (const T& value : values) least = value < least ? value : least;
    return least;
}
template <class T> __device__ constexpr T max(initializer_list<T> values) {
    T most = *values.begin();
    for (const T& value : values) most = most < value ? value : most;
    return most;
}
}  // namespace std
#endif
