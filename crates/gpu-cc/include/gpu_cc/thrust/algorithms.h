// Thrust's algorithms. Each is written with an execution policy, and the end of the file gives it the form without one.
#pragma once

namespace thrust {

template <bool OnDevice> struct __policy {
    // All streams share one queue, but a capture would miss this work.
    __policy on(cudaStream_t stream) const {
        cudaStreamCaptureStatus status;
        __gpu_cc::check(cudaStreamIsCapturing(stream, &status));
        if (status)
            __gpu_cc::check(
                __gpu_cc::fail(cudaErrorStreamCaptureUnsupported, "Thrust's and CUB's algorithms cannot be captured"));
        return *this;
    }
};
constexpr __policy<false> host, seq;
constexpr __policy<true> device;
namespace cuda {
constexpr __policy<true> par, par_nosync;
}

namespace __own = ::__gpu_cc;
using __own::view_of;
template <class It> using __view = __own::view_type<It>;
template <class It> using __item = __own::item_of<__view<It>>;

template <class It, class Function> __own::transform_view<__view<It>, Function> __mapped(It first, Function function) {
    return {view_of(first), function};
}
template <class It, class Test> auto __flags(It first, Test test, bool wanted = true) {
    return __mapped(first, __own::tally<Test>{test, wanted});
}
template <class A, class B, class Function>
__own::binary_view<__view<A>, __view<B>, Function> __paired(A a, B b, Function function) {
    return {view_of(a), view_of(b), function};
}
template <bool D, class Out, class View> Out __write(Out out, View view, ptrdiff_t count) {
    __own::assign<D>(view_of(out), view, count);
    return out + count;
}

// ---- One item at a time

template <bool D, class It, class Function> It for_each(__policy<D>, It first, It last, Function function) {
    __own::run<D>(last - first, __own::visit_step<__view<It>, Function>{view_of(first), function});
    return last;
}
template <bool D, class It, class Function>
It for_each_n(__policy<D> policy, It first, ptrdiff_t count, Function function) {
    return thrust::for_each(policy, first, first + count, function);
}
template <bool D, class It, class Out, class Function>
Out transform(__policy<D>, It first, It last, Out out, Function function) {
    return __write<D>(out, __mapped(first, function), last - first);
}
template <bool D, class It, class Other, class Out, class Function>
Out transform(__policy<D>, It first, It last, Other other, Out out, Function function) {
    return __write<D>(out, __paired(first, other, function), last - first);
}
template <bool D, class It, class T> It fill_n(__policy<D>, It first, ptrdiff_t count, const T& value) {
    return __write<D>(first, __own::constant_view<__item<It>>{__item<It>(value)}, count);
}
template <bool D, class It, class T> void fill(__policy<D> policy, It first, It last, const T& value) {
    thrust::fill_n(policy, first, last - first, value);
}
template <bool D, class It, class T = __item<It>>
void sequence(__policy<D>, It first, It last, T start = 0, T stride = 1) {
    __write<D>(first, __own::counting_view<T, T>{start, stride}, last - first);
}
template <bool D, class It, class Function> void tabulate(__policy<D>, It first, It last, Function function) {
    __write<D>(first, __mapped(counting_iterator<ptrdiff_t>(), function), last - first);
}
// Only the host calls a generator in turn.
template <class It, class Generator> void generate(It first, It last, Generator generator) {
    static_assert(__own::memories<It> == __own::on_host, "generate runs only on the host; use tabulate");
    std::generate(first, last, generator);
}
template <bool D, class Places, class It, class Out>
Out gather(__policy<D>, Places first, Places last, It items, Out out) {
    return __write<D>(out, view_of(make_permutation_iterator(items, first)), last - first);
}
template <bool D, class It, class Places, class Out>
void scatter(__policy<D>, It first, It last, Places places, Out out) {
    __write<D>(make_permutation_iterator(out, places), view_of(first), last - first);
}
template <bool D, class It, class Test, class T>
void replace_if(__policy<D>, It first, It last, Test test, const T& value) {
    auto flags = __flags(first, test);
    __own::run<D>(
        last - first,
        __own::assign_if_step<__view<It>, __own::constant_view<T>, decltype(flags)>{view_of(first), {value}, flags});
}
template <bool D, class It, class T>
void replace(__policy<D> policy, It first, It last, const T& old_value, const T& value) {
    thrust::replace_if(policy, first, last, __own::equals<T>{old_value}, value);
}
// The output may be the input.
template <bool D, class Out, class View> Out __write_later(Out out, View view, ptrdiff_t count) {
    __own::scratch<D, __own::item_of<View>> items(count);
    __own::assign<D>(items.items, view, count);
    return __write<D>(out, items.items, count);
}
template <bool D, class It> void reverse(__policy<D>, It first, It last) {
    __write_later<D>(first, view_of(thrust::make_reverse_iterator(last)), last - first);
}
template <bool D, class It, class Out, class Subtract = std::minus<>>
Out adjacent_difference(__policy<D>, It first, It last, Out out, Subtract subtract = {}) {
    return __write_later<D>(out, __own::difference_view<__view<It>, Subtract>{view_of(first), subtract}, last - first);
}

template <bool D, class It, class Out> Out copy(__policy<D>, It first, It last, Out out) {
    return __write<D>(out, view_of(first), last - first);
}
// This alone may go from one side to the other.
template <class It, class Out> Out copy(It first, It last, Out out) {
    constexpr bool from_device = __own::memories<It> & __own::on_device,
                   to_device = __own::memories<Out> & __own::on_device;
    if constexpr (!from_device && !to_device) {
        return std::copy(first, last, out);
    } else if constexpr (to_device && __own::memories<It> != __own::on_host) {
        return thrust::copy(device, first, last, out);
    } else {
        using T = std::conditional_t<
            from_device, __item<It>, typename iterator_traits<std::conditional_t<to_device, Out, It>>::value_type>;
        const ptrdiff_t count = std::distance(first, last);
        __own::scratch<false, T> on_host(count);
        __own::scratch<true, T> on_device(count);
        if constexpr (from_device) {
            __own::assign<true>(on_device.items, view_of(first), count);
            __own::check(cudaMemcpy(on_host.items, on_device.items, count * sizeof(T), cudaMemcpyDeviceToHost));
            return std::copy(on_host.items, on_host.items + count, out);
        } else {
            std::uninitialized_copy(first, last, on_host.items);
            __own::check(cudaMemcpy(on_device.items, on_host.items, count * sizeof(T), cudaMemcpyHostToDevice));
            return __write<true>(out, on_device.items, count);
        }
    }
}
template <class It, class Out> Out copy_n(It first, ptrdiff_t count, Out out) {
    return thrust::copy(first, first + count, out);
}

// ---- Reductions

template <bool D, class It, class T = __item<It>, class Op = std::plus<>>
T reduce(__policy<D>, It first, It last, T initial = T(), Op op = {}) {
    return __own::reduce<D>(view_of(first), last - first, initial, op);
}
template <bool D, class It, class Function, class T, class Op>
T transform_reduce(__policy<D>, It first, It last, Function function, T initial, Op op) {
    return __own::reduce<D>(__mapped(first, function), last - first, initial, op);
}
template <bool D, class It, class Other, class T, class Add = std::plus<>, class Multiply = std::multiplies<>>
T inner_product(__policy<D>, It first, It last, Other other, T initial, Add add = {}, Multiply multiply = {}) {
    return __own::reduce<D>(__paired(first, other, multiply), last - first, initial, add);
}
template <bool D, class It, class Test> ptrdiff_t count_if(__policy<D>, It first, It last, Test test) {
    return __own::reduce<D>(__flags(first, test), last - first, ptrdiff_t(0), std::plus<>());
}
template <bool D, class It, class T> ptrdiff_t count(__policy<D> policy, It first, It last, const T& value) {
    return thrust::count_if(policy, first, last, __own::equals<T>{value});
}
template <bool D, class It, class Test> It find_if(__policy<D>, It first, It last, Test test) {
    auto flags = __flags(first, test);
    const __own::place count = last - first;
    return first +
           __own::reduce<D>(__own::flagged_view<decltype(flags)>{flags, count}, count, count, __own::minimum<>());
}
template <bool D, class It, class T> It find(__policy<D> policy, It first, It last, const T& value) {
    return thrust::find_if(policy, first, last, __own::equals<T>{value});
}
template <bool D, class It, class Test> bool any_of(__policy<D> policy, It first, It last, Test test) {
    return thrust::count_if(policy, first, last, test) > 0;
}
template <bool D, class It, class Test> bool none_of(__policy<D> policy, It first, It last, Test test) {
    return thrust::count_if(policy, first, last, test) == 0;
}
template <bool D, class It, class Test> bool all_of(__policy<D> policy, It first, It last, Test test) {
    return thrust::count_if(policy, first, last, test) == last - first;
}
template <bool D, class It, class Other, class Equal = std::equal_to<>>
bool equal(__policy<D> policy, It first, It last, Other other, Equal same = {}) {
    return thrust::inner_product(policy, first, last, other, ptrdiff_t(0), std::plus<>(), same) == last - first;
}
template <bool D, class It, class Less = std::less<>> It min_element(__policy<D>, It first, It last, Less less = {}) {
    return first + __own::place_of_extreme<D>(view_of(first), last - first, less, false);
}
template <bool D, class It, class Less = std::less<>> It max_element(__policy<D>, It first, It last, Less less = {}) {
    return first + __own::place_of_extreme<D>(view_of(first), last - first, less, true);
}
template <bool D, class It, class Less = std::less<>>
pair<It, It> minmax_element(__policy<D> policy, It first, It last, Less less = {}) {
    return {thrust::min_element(policy, first, last, less), thrust::max_element(policy, first, last, less)};
}

// ---- Scans

template <bool D, class It, class Out, class Op = std::plus<>>
Out inclusive_scan(__policy<D>, It first, It last, Out out, Op op = {}) {
    __own::inclusive_scan<D>(view_of(out), view_of(first), last - first, op);
    return out + (last - first);
}
template <bool D, class It, class Out, class T = __item<It>, class Op = std::plus<>>
Out exclusive_scan(__policy<D>, It first, It last, Out out, T initial = T(), Op op = {}) {
    __own::exclusive_scan<D>(view_of(out), view_of(first), last - first, initial, op);
    return out + (last - first);
}
template <bool D, class Keys, class It, class Out, class Equal = std::equal_to<>, class Op = std::plus<>>
Out inclusive_scan_by_key(__policy<D>, Keys first, Keys last, It values, Out out, Equal same = {}, Op op = {}) {
    __own::scratch<D, __own::segment<__item<It>>> sums(last - first);
    const __own::head_view<__view<Keys>, Equal> heads = {view_of(first), same};
    __own::scan<D>(
        sums.items, __paired(heads, values, __own::make_segment<__item<It>>()), sums.size,
        __own::join_segments<Op>{op});
    return __write<D>(out, __mapped(sums.items, __own::segment_value()), sums.size);
}

// ---- Keeping some of the items

template <bool D, class Flags, class It, class Out> Out __keep(Flags flags, It first, It last, Out out) {
    __own::selection<D> chosen(flags, last - first);
    chosen.copy(view_of(out), view_of(first));
    return out + chosen.kept;
}
template <bool D, class It, class Stencil, class Out, class Test>
Out copy_if(__policy<D>, It first, It last, Stencil stencil, Out out, Test test) {
    return __keep<D>(__flags(stencil, test), first, last, out);
}
template <bool D, class It, class Out, class Test>
Out copy_if(__policy<D> policy, It first, It last, Out out, Test test) {
    return thrust::copy_if(policy, first, last, first, out, test);
}
template <bool D, class It, class Stencil, class Test>
It remove_if(__policy<D>, It first, It last, Stencil stencil, Test test) {
    return __keep<D>(__flags(stencil, test, false), first, last, first);
}
template <bool D, class It, class Test> It remove_if(__policy<D> policy, It first, It last, Test test) {
    return thrust::remove_if(policy, first, last, first, test);
}
template <bool D, class It, class T> It remove(__policy<D> policy, It first, It last, const T& value) {
    return thrust::remove_if(policy, first, last, __own::equals<T>{value});
}
template <bool D, class It, class Out, class Equal = std::equal_to<>>
Out unique_copy(__policy<D>, It first, It last, Out out, Equal same = {}) {
    return __keep<D>(__own::head_view<__view<It>, Equal>{view_of(first), same}, first, last, out);
}
template <bool D, class It, class Equal = std::equal_to<>>
It unique(__policy<D> policy, It first, It last, Equal same = {}) {
    return thrust::unique_copy(policy, first, last, first, same);
}
template <bool D, class Keys, class It, class OutKeys, class Out, class Equal = std::equal_to<>>
pair<OutKeys, Out> unique_by_key_copy(
    __policy<D>, Keys first, Keys last, It values, OutKeys out_keys, Out out, Equal same = {}) {
    __own::selection<D> chosen(__own::head_view<__view<Keys>, Equal>{view_of(first), same}, last - first);
    chosen.copy(view_of(out_keys), view_of(first));
    chosen.copy(view_of(out), view_of(values));
    return {out_keys + chosen.kept, out + chosen.kept};
}
template <bool D, class Keys, class It, class Equal = std::equal_to<>>
pair<Keys, It> unique_by_key(__policy<D> policy, Keys first, Keys last, It values, Equal same = {}) {
    return thrust::unique_by_key_copy(policy, first, last, values, first, values, same);
}
template <bool D, class Keys, class It, class OutKeys, class Out, class Equal = std::equal_to<>, class Op = std::plus<>>
pair<OutKeys, Out> reduce_by_key(
    __policy<D> policy, Keys first, Keys last, It values, OutKeys out_keys, Out out, Equal same = {}, Op op = {}) {
    __own::scratch<D, __item<It>> sums(last - first);
    thrust::inclusive_scan_by_key(policy, first, last, values, sums.items, same, op);
    // A segment's total is at its end, which is a head when the keys are read backwards.
    const __own::head_view<__view<reverse_iterator<Keys>>, Equal> heads = {
        view_of(thrust::make_reverse_iterator(last)), same};
    const Out end = __keep<D>(
        __own::shifted_view<std::decay_t<decltype(heads)>>{heads, sums.size - 1, -1}, sums.items,
        sums.items + sums.size, out);
    return {thrust::unique_copy(policy, first, last, out_keys, same), end};
}

// ---- Order

template <bool D, class It, class Less = std::less<>> void stable_sort(__policy<D>, It first, It last, Less less = {}) {
    __own::sort<D>(view_of(first), last - first, less);
}
template <bool D, class It, class Less = std::less<>> void sort(__policy<D> policy, It first, It last, Less less = {}) {
    thrust::stable_sort(policy, first, last, less);
}
template <bool D, class Keys, class It, class Less = std::less<>>
void stable_sort_by_key(__policy<D>, Keys first, Keys last, It values, Less less = {}) {
    __own::ordering<D> order(view_of(first), last - first, less);
    order.copy(view_of(first), view_of(first));
    order.copy(view_of(values), view_of(values));
}
template <bool D, class Keys, class It, class Less = std::less<>>
void sort_by_key(__policy<D> policy, Keys first, Keys last, It values, Less less = {}) {
    thrust::stable_sort_by_key(policy, first, last, values, less);
}
template <bool D, class It, class Test> It stable_partition(__policy<D> policy, It first, It last, Test test) {
    const ptrdiff_t passing = thrust::count_if(policy, first, last, test);
    __own::ordering<D>(__flags(first, test, false), last - first, std::less<>()).copy(view_of(first), view_of(first));
    return first + passing;
}
template <bool D, class It, class Test> It partition(__policy<D> policy, It first, It last, Test test) {
    return thrust::stable_partition(policy, first, last, test);
}
template <bool D, class It, class Less = std::less<>>
bool is_sorted(__policy<D> policy, It first, It last, Less less = {}) {
    return first == last ||
           thrust::inner_product(policy, first + 1, last, first, ptrdiff_t(0), std::plus<>(), less) == 0;
}

#define __GPU_CC_BOUND(name, is_lower) \
    template <bool D, class It, class Values, class Out, class Less = std::less<>> \
    Out name(__policy<D>, It first, It last, Values values, Values values_end, Out out, Less less = {}) { \
        using Bounds = __own::bound_view<__view<It>, __view<Values>, Less>; \
        return __write<D>( \
            out, Bounds{view_of(first), last - first, view_of(values), less, is_lower}, values_end - values); \
    } \
    template <bool D, class It, class T, class Less = std::less<>> \
    It name(__policy<D>, It first, It last, const T& value, Less less = {}) { \
        using Bounds = __own::bound_view<__view<It>, __own::constant_view<T>, Less>; \
        return first + __own::fetch<D>(Bounds{view_of(first), last - first, {value}, less, is_lower}, 0); \
    }
__GPU_CC_BOUND(lower_bound, true)
__GPU_CC_BOUND(upper_bound, false)

// ---- With no policy, the iterators say where an algorithm runs

template <class T> constexpr bool __is_policy = false;
template <bool D> constexpr bool __is_policy<__policy<D>> = true;

#define __GPU_CC_DEDUCED(name) \
    template <class First, class... Rest, class = std::enable_if_t<!__is_policy<First>>> \
    auto name(First first, Rest... rest) { \
        constexpr int memories = __own::memories<First, Rest...>; \
        static_assert(memories != (__own::on_host | __own::on_device), "the iterators are of both host and device"); \
        return thrust::name(__policy<memories != __own::on_host>(), first, rest...); \
    }
__GPU_CC_DEDUCED(adjacent_difference)
__GPU_CC_DEDUCED(all_of)
__GPU_CC_DEDUCED(any_of)
__GPU_CC_DEDUCED(copy_if)
__GPU_CC_DEDUCED(count)
__GPU_CC_DEDUCED(count_if)
__GPU_CC_DEDUCED(equal)
__GPU_CC_DEDUCED(exclusive_scan)
__GPU_CC_DEDUCED(fill)
__GPU_CC_DEDUCED(fill_n)
__GPU_CC_DEDUCED(find)
__GPU_CC_DEDUCED(find_if)
__GPU_CC_DEDUCED(for_each)
__GPU_CC_DEDUCED(for_each_n)
__GPU_CC_DEDUCED(gather)
__GPU_CC_DEDUCED(inclusive_scan)
__GPU_CC_DEDUCED(inclusive_scan_by_key)
__GPU_CC_DEDUCED(inner_product)
__GPU_CC_DEDUCED(is_sorted)
__GPU_CC_DEDUCED(lower_bound)
__GPU_CC_DEDUCED(max_element)
__GPU_CC_DEDUCED(min_element)
__GPU_CC_DEDUCED(minmax_element)
__GPU_CC_DEDUCED(none_of)
__GPU_CC_DEDUCED(partition)
__GPU_CC_DEDUCED(reduce)
__GPU_CC_DEDUCED(reduce_by_key)
__GPU_CC_DEDUCED(remove)
__GPU_CC_DEDUCED(remove_if)
__GPU_CC_DEDUCED(replace)
__GPU_CC_DEDUCED(replace_if)
__GPU_CC_DEDUCED(reverse)
__GPU_CC_DEDUCED(scatter)
__GPU_CC_DEDUCED(sequence)
__GPU_CC_DEDUCED(sort)
__GPU_CC_DEDUCED(sort_by_key)
__GPU_CC_DEDUCED(stable_partition)
__GPU_CC_DEDUCED(stable_sort)
__GPU_CC_DEDUCED(stable_sort_by_key)
__GPU_CC_DEDUCED(tabulate)
__GPU_CC_DEDUCED(transform)
__GPU_CC_DEDUCED(transform_reduce)
__GPU_CC_DEDUCED(unique)
__GPU_CC_DEDUCED(unique_by_key)
__GPU_CC_DEDUCED(unique_by_key_copy)
__GPU_CC_DEDUCED(unique_copy)
__GPU_CC_DEDUCED(upper_bound)

}  // namespace thrust
