// Thrust's algorithms as one thread runs them. In a kernel, `thrust::device` means that too.
namespace thrust {

struct __sequential {};
constexpr __sequential seq = {}, device = {};

template <class It, class F> inline It for_each(__sequential, It first, It last, F function) {
    for (; first != last; ++first) function(*first);
    return first;
}
template <class It, class Out, class F> inline Out transform(__sequential, It first, It last, Out out, F function) {
    for (; first != last; ++first, ++out) *out = function(*first);
    return out;
}
template <class It, class Other, class Out, class F>
inline Out transform(__sequential, It first, It last, Other other, Out out, F function) {
    for (; first != last; ++first, ++other, ++out) *out = function(*first, *other);
    return out;
}
template <class It, class Out> inline Out copy(__sequential, It first, It last, Out out) {
    return thrust::transform(seq, first, last, out, identity<>());
}
template <class It, class T> inline void fill(__sequential, It first, It last, const T& value) {
    for (; first != last; ++first) *first = value;
}
template <class It> inline void sequence(__sequential, It first, It last) {
    for (int index = 0; first != last; ++first) *first = index++;
}

template <class It> using __value_of = std::decay_t<decltype(*std::declval<It>())>;
template <class It, class T = __value_of<It>, class Op = plus<T>>
inline T reduce(__sequential, It first, It last, T total = T(), Op op = Op()) {
    for (; first != last; ++first) total = op(total, *first);
    return total;
}
template <class It, class Out, class Op = plus<>>
inline Out inclusive_scan(__sequential, It first, It last, Out out, Op op = Op()) {
    __value_of<It> total = {};
    for (It at = first; at != last; ++at, ++out) *out = total = at == first ? *at : op(total, *at);
    return out;
}
template <class It, class Out, class T = __value_of<It>, class Op = plus<>>
inline Out exclusive_scan(__sequential, It first, It last, Out out, T total = T(), Op op = Op()) {
    for (; first != last; ++first, ++out) *out = std::exchange(total, op(total, *first));
    return out;
}
template <class It, class Test> inline ptrdiff_t count_if(__sequential, It first, It last, Test test) {
    return thrust::reduce(
        seq, first, last, ptrdiff_t(0), [&](ptrdiff_t count, const auto& item) { return count + bool(test(item)); });
}
template <class It, class T> inline ptrdiff_t count(__sequential, It first, It last, const T& value) {
    return thrust::count_if(seq, first, last, [&](const auto& item) { return item == value; });
}
template <class It, class T> inline It find(__sequential, It first, It last, const T& value) {
    while (first != last && !(*first == value)) ++first;
    return first;
}
template <class It, class... Less> inline It min_element(__sequential, It first, It last, Less... less) {
    return std::min_element(first, last, less...);
}
template <class It, class... Less> inline It max_element(__sequential, It first, It last, Less... less) {
    return std::max_element(first, last, less...);
}

template <class It, class T, class Less = less<>>
inline It lower_bound(__sequential, It first, It last, const T& value, Less less = Less()) {
    for (ptrdiff_t count = last - first; count > 0;) {
        const ptrdiff_t half = count / 2;
        const bool is_later = less(first[half], value);
        first = first + (is_later ? half + 1 : 0);
        count = is_later ? count - half - 1 : half;
    }
    return first;
}
template <class It, class T, class Less = less<>>
inline It upper_bound(__sequential, It first, It last, const T& value, Less less = Less()) {
    return thrust::lower_bound(
        seq, first, last, value, [&](const auto& item, const T& sought) { return !less(sought, item); });
}
template <class It, class T, class Less = less<>>
inline bool binary_search(__sequential, It first, It last, const T& value, Less less = Less()) {
    const It found = thrust::lower_bound(seq, first, last, value, less);
    return found != last && !less(value, *found);
}

// A heap sort, which needs no memory and no recursion. `swap` exchanges two places in all the ranges.
template <class It, class Less, class Swap> inline void __heap_sort(It keys, ptrdiff_t count, Less less, Swap swap) {
    for (ptrdiff_t start = count / 2, end = count; end > 1;) {
        if (start > 0) start--;
        else swap(0, --end);
        for (ptrdiff_t parent = start, child; (child = 2 * parent + 1) < end; parent = child) {
            child += child + 1 < end && less(keys[child], keys[child + 1]);
            if (!less(keys[parent], keys[child])) break;
            swap(parent, child);
        }
    }
}
template <class It, class Less = less<>> inline void sort(__sequential, It first, It last, Less less = Less()) {
    thrust::__heap_sort(first, last - first, less, [&](ptrdiff_t a, ptrdiff_t b) { std::swap(first[a], first[b]); });
}
template <class It, class Values, class Less = less<>>
inline void sort_by_key(__sequential, It first, It last, Values values, Less less = Less()) {
    thrust::__heap_sort(first, last - first, less, [&](ptrdiff_t a, ptrdiff_t b) {
        std::swap(first[a], first[b]);
        std::swap(values[a], values[b]);
    });
}

}  // namespace thrust
