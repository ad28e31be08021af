// The device's half of Thrust's and CUB's algorithms. Both the host's compiler and the device's read this file.
//
// A view is whatever can be indexed, such as a pointer. A step is the work of one index, and one kernel runs them all.
#pragma once
#include <functional>
#include <type_traits>
#include <utility>
#ifdef __CUDA_ARCH__
#include <thrust/tuple.h>
#endif

namespace __gpu_cc {

typedef long long place;
// How many neighbouring items one thread folds.
constexpr place run_length = 64;

template <class Step> __global__ void each(place count, Step step) {
    const place index = place(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < count) step(index);
}

#define __GPU_CC_BOTH __host__ __device__

template <class T = void> struct maximum {
    template <class A, class B> __GPU_CC_BOTH auto operator()(const A& a, const B& b) const {
        using Result = std::conditional_t<std::is_void_v<T>, std::common_type_t<A, B>, T>;
        return Result(a) < Result(b) ? Result(b) : Result(a);
    }
};
template <class T = void> struct minimum {
    template <class A, class B> __GPU_CC_BOTH auto operator()(const A& a, const B& b) const {
        using Result = std::conditional_t<std::is_void_v<T>, std::common_type_t<A, B>, T>;
        return Result(b) < Result(a) ? Result(b) : Result(a);
    }
};
template <class T = void> struct identity {
    template <class U> __GPU_CC_BOTH U operator()(const U& x) const { return x; }
};
template <class T = void> struct square {
    template <class U> __GPU_CC_BOTH U operator()(const U& x) const { return x * x; }
};
template <class T> struct converted {
    template <class U> __GPU_CC_BOTH T operator()(const U& x) const { return T(x); }
};
// The kernel library sorts -0 before 0, but to a stable sort they are equal keys.
struct unsigned_zero {
    template <class T> __GPU_CC_BOTH T operator()(T x) const { return x == T(0) ? T(0) : x; }
};
// The bits that a radix sort goes by. The sign is flipped, so that negative numbers come first.
template <class Int> struct bits_of {
    int first, end;
    __GPU_CC_BOTH unsigned long long operator()(Int x) const {
        const unsigned long long ordered =
            (unsigned long long)x ^ (std::is_signed_v<Int> ? 1ull << (8 * sizeof x - 1) : 0);
        return first >= end ? 0 : ordered << (64 - end) >> (64 - end + first);
    }
};
template <class T> struct equals {
    T value;
    template <class U> __GPU_CC_BOTH bool operator()(const U& x) const { return x == value; }
};
// Gives 1 where a test comes out as wanted, and 0 elsewhere.
template <class Test> struct tally {
    Test test;
    bool wanted;
    template <class U> __GPU_CC_BOTH unsigned operator()(const U& x) { return bool(test(x)) == wanted; }
};

template <class T, class Stride = place> struct counting_view {
    T first;
    Stride stride;
    __GPU_CC_BOTH T operator[](place i) const { return T(first + stride * Stride(i)); }
};
template <class T> struct constant_view {
    T value;
    __GPU_CC_BOTH T operator[](place) const { return value; }
};
struct discard_view {
    struct sink {
        template <class T> __GPU_CC_BOTH void operator=(const T&) const {}
    };
    char unused;
    __GPU_CC_BOTH sink operator[](place) const { return {}; }
};
template <class View, class Function> struct transform_view {
    View view;
    Function function;
    __GPU_CC_BOTH decltype(auto) operator[](place i) { return function(view[i]); }
};
template <class First, class Second, class Function> struct binary_view {
    First first;
    Second second;
    Function function;
    __GPU_CC_BOTH auto operator[](place i) { return function(first[i], second[i]); }
};
template <class View, class Places> struct permutation_view {
    View view;
    Places places;
    __GPU_CC_BOTH decltype(auto) operator[](place i) { return view[places[i]]; }
};
template <class View> struct shifted_view {
    View view;
    place first, direction;
    __GPU_CC_BOTH decltype(auto) operator[](place i) { return view[first + direction * i]; }
};
template <class... Views> struct zip_view {
    thrust::tuple<Views...> views;
    template <size_t... Which> __GPU_CC_BOTH auto at(place i, std::index_sequence<Which...>) {
        return thrust::tuple<decltype(thrust::get<Which>(views)[i])...>(thrust::get<Which>(views)[i]...);
    }
    __GPU_CC_BOTH auto operator[](place i) { return at(i, std::index_sequence_for<Views...>()); }
};
// Gives 1 for each key that differs from the one before it.
template <class Keys, class Equal> struct head_view {
    Keys keys;
    Equal equal;
    __GPU_CC_BOTH unsigned operator[](place i) { return i == 0 || !equal(keys[i - 1], keys[i]); }
};
template <class View, class Subtract> struct difference_view {
    View view;
    Subtract subtract;
    __GPU_CC_BOTH auto operator[](place i) {
        using T = decltype(subtract(view[i], view[i]));
        return i == 0 ? T(view[0]) : subtract(view[i], view[i - 1]);
    }
};
// Gives the place of each item whose flag is set, and `none` for the others.
template <class Flags> struct flagged_view {
    Flags flags;
    place none;
    __GPU_CC_BOTH place operator[](place i) { return flags[i] ? i : none; }
};

// The first place in `[low, high)` whose item comes after `value`, or with `is_lower` does not come before it.
template <class View, class T, class Less>
__GPU_CC_BOTH place bound(View& view, place low, place high, const T& value, Less& less, bool is_lower) {
    while (low < high) {
        const place middle = low + (high - low) / 2;
        const bool is_later = is_lower ? bool(less(view[middle], value)) : !less(value, view[middle]);
        if (is_later) low = middle + 1;
        else high = middle;
    }
    return low;
}
template <class View, class Values, class Less> struct bound_view {
    View view;
    place count;
    Values values;
    Less less;
    bool is_lower;
    __GPU_CC_BOTH place operator[](place i) { return bound(view, 0, count, values[i], less, is_lower); }
};

// Of two places, the first whose item is the least, or with `is_greatest` the greatest.
template <class View, class Less> struct extreme_place {
    View view;
    Less less;
    bool is_greatest;
    __GPU_CC_BOTH place operator()(place a, place b) {
        return (is_greatest ? less(view[a], view[b]) : less(view[b], view[a])) ? b : a;
    }
};
// An item of a scan that starts afresh at each head.
template <class T> struct segment {
    unsigned has_head;
    T value;
};
template <class T> struct make_segment {
    template <class U> __GPU_CC_BOTH segment<T> operator()(unsigned is_head, const U& value) const {
        return {is_head, T(value)};
    }
};
struct segment_value {
    template <class T> __GPU_CC_BOTH T operator()(const segment<T>& item) const { return item.value; }
};
template <class Operator> struct join_segments {
    Operator op;
    template <class T> __GPU_CC_BOTH segment<T> operator()(const segment<T>& a, const segment<T>& b) {
        return {a.has_head | b.has_head, b.has_head ? b.value : T(op(a.value, b.value))};
    }
};

template <class View, class Function> struct visit_step {
    View view;
    Function function;
    __GPU_CC_BOTH void operator()(place i) { function(view[i]); }
};
template <class Out, class In> struct assign_step {
    Out out;
    In in;
    __GPU_CC_BOTH void operator()(place i) { out[i] = in[i]; }
};
template <class Out, class In, class Flags> struct assign_if_step {
    Out out;
    In in;
    Flags flags;
    __GPU_CC_BOTH void operator()(place i) {
        if (flags[i]) out[i] = in[i];
    }
};
// `counts` has the number of items that are kept up to each, and with it.
template <class Out, class In> struct compact_step {
    Out out;
    In in;
    const unsigned* counts;
    __GPU_CC_BOTH void operator()(place i) {
        const unsigned before = i == 0 ? 0 : counts[i - 1];
        if (counts[i] != before) out[before] = in[i];
    }
};
template <class T, class In, class Operator> struct fold_step {
    T* totals;
    In in;
    place count;
    Operator op;
    __GPU_CC_BOTH void operator()(place run) {
        const place first = run * run_length;
        T total = in[first];
        for (place i = first + 1; i < first + run_length && i < count; i++) total = op(total, in[i]);
        totals[run] = total;
    }
};
// `totals` has the total up to the end of each run.
template <class T, class In, class Operator> struct scan_step {
    T* out;
    In in;
    const T* totals;
    place count;
    Operator op;
    __GPU_CC_BOTH void operator()(place run) {
        const place first = run * run_length;
        T total = in[first];
        if (run > 0) total = op(totals[run - 1], total);
        out[first] = total;
        for (place i = first + 1; i < first + run_length && i < count; i++) out[i] = total = op(total, in[i]);
    }
};
// Makes an exclusive scan of an inclusive one.
template <class Out, class T, class Operator> struct lag_step {
    Out out;
    const T* inclusive;
    T initial;
    Operator op;
    __GPU_CC_BOTH void operator()(place i) { out[i] = i == 0 ? initial : T(op(initial, inclusive[i - 1])); }
};
template <class Out, class In, class Starts, class Ends, class T, class Operator> struct segment_step {
    Out out;
    In in;
    Starts starts;
    Ends ends;
    T initial;
    Operator op;
    __GPU_CC_BOTH void operator()(place which) {
        T total = initial;
        for (place i = starts[which]; i < place(ends[which]); i++) total = op(total, in[i]);
        out[which] = total;
    }
};
// Merges neighbouring sorted runs of places. Each finds its own rank in the other run.
template <class Keys, class Less> struct merge_step {
    unsigned* out;
    const unsigned* in;
    Keys keys;
    place count, width;
    Less less;
    __GPU_CC_BOTH void operator()(place i) {
        const place own = i - i % width, other = own ^ width;
        const place low = other < count ? other : count, high = other + width < count ? other + width : count;
        permutation_view<Keys, const unsigned*> sorted = {keys, in};
        const place rank = bound(sorted, low, high, sorted[i], less, own < other) - low;
        out[(own < other ? own : other) + (i - own) + rank] = in[i];
    }
};

}  // namespace __gpu_cc
