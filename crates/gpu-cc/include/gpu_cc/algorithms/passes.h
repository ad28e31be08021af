// The few algorithms that Thrust's and CUB's are made of. `OnDevice` says where the memory is, and so who does the
// work.
//
// Sums and sorts of plain numbers go to the kernel library. Anything else is made of the steps in kernels.h.
#pragma once
#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include <gpu_cc/device_library.h>
#include <gpu_cc/thrust/tuple.h>

#include <gpu_cc/algorithms/kernels.h>

namespace __gpu_cc {

struct system_error : std::runtime_error {
    cudaError_t error;
    explicit system_error(cudaError_t error) : std::runtime_error(cudaGetErrorString(error)), error(error) {}
};
inline void check(cudaError_t error) {
    if (error == cudaErrorMemoryAllocation) throw std::bad_alloc();
    if (error) throw system_error(error);
}

// The type of a view's items, of which a tuple may hold references.
template <class T> struct plain {
    using type = T;
};
template <class... T> struct plain<thrust::tuple<T...>> {
    using type = thrust::tuple<typename plain<std::decay_t<T>>::type...>;
};
template <class View> using item_of = typename plain<std::decay_t<decltype(std::declval<View&>()[0])>>::type;

// Room for items that is not initialised.
template <bool OnDevice, class T> struct scratch {
    T* items = nullptr;
    explicit scratch(place count) {
        if (OnDevice) check(cudaMallocAsync(&items, count * sizeof(T), 0));
        else items = std::allocator<T>().allocate(count);
        size = count;
    }
    scratch(const scratch&) = delete;
    ~scratch() {
        if (OnDevice) cudaFreeAsync(items, 0);
        else std::allocator<T>().deallocate(items, size);
    }
    place size;
};

template <bool OnDevice, class Step> void run(place count, Step step) {
    if constexpr (!OnDevice) {
        for (place i = 0; i < count; i++) step(i);
    } else if (count > 0) {
#ifdef __CUDACC__
        constexpr unsigned threads = 256;
        void* arguments[] = {&count, &step};
        check(cudaLaunchKernel(each<Step>, unsigned((count - 1) / threads + 1), threads, arguments));
#else
        static_assert(!OnDevice, "an algorithm on the device has to be compiled as CUDA");
#endif
    }
}

template <bool OnDevice, class Out, class In> void assign(Out out, In in, place count) {
    if constexpr (
        OnDevice && std::is_pointer_v<Out> && std::is_pointer_v<In> && std::is_same_v<item_of<Out>, item_of<In>>) {
        check(cudaMemcpyAsync(out, in, count * sizeof *out, cudaMemcpyDeviceToDevice));
    } else {
        run<OnDevice>(count, assign_step<Out, In>{out, in});
    }
}

// One item, for the host.
template <bool OnDevice, class View> item_of<View> fetch(View view, place index) {
    using T = item_of<View>;
    if constexpr (!OnDevice) {
        return view[index];
    } else if constexpr (std::is_pointer_v<View>) {
        alignas(T) char bytes[sizeof(T)];
        check(cudaMemcpy(bytes, view + index, sizeof(T), cudaMemcpyDeviceToHost));
        return *std::launder(reinterpret_cast<T*>(bytes));
    } else {
        scratch<true, T> one(1);
        assign<true>(one.items, shifted_view<View>{view, index, 1}, 1);
        return fetch<true>(one.items, 0);
    }
}

enum primitive { sort_ascending, sort_descending, total_sum, inclusive_sum };
extern "C" cudaError_t __gpu_cc_primitive(primitive, cudaDataType, const void* data, size_t count, void* other);

template <class T> constexpr bool is_number = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);
template <class T, class Op, template <class> class Standard>
constexpr bool is_standard = is_number<T> && (std::is_same_v<Op, Standard<T>> || std::is_same_v<Op, Standard<void>>);

template <class T> void run_primitive(primitive kind, const T* data, place count, void* other) {
    constexpr cudaDataType types[][2] = {{CUDA_R_32U, CUDA_R_64U}, {CUDA_R_32I, CUDA_R_64I}, {CUDA_R_32F, CUDA_R_64F}};
    check(__gpu_cc_primitive(
        kind, types[std::is_signed_v<T> + std::is_floating_point_v<T>][sizeof(T) / 8], data, count, other));
}

inline place runs_in(place count) { return (count + run_length - 1) / run_length; }

// Leaves the total of at least one item in `out`. The operator has to be associative.
template <bool OnDevice, class T, class In, class Op> void fold(T* out, In in, place count, Op op) {
    if constexpr (OnDevice && std::is_convertible_v<In, const T*> && is_standard<T, Op, std::plus>) {
        run_primitive<T>(total_sum, in, count, out);
    } else if (count <= run_length) {
        run<OnDevice>(1, fold_step<T, In, Op>{out, in, count, op});
    } else {
        scratch<OnDevice, T> totals(runs_in(count));
        run<OnDevice>(totals.size, fold_step<T, In, Op>{totals.items, in, count, op});
        fold<OnDevice>(out, totals.items, totals.size, op);
    }
}

template <bool OnDevice, class T, class In, class Op> T reduce(In in, place count, T initial, Op op) {
    if (count <= 0) return initial;
    if constexpr (!OnDevice) {
        for (place i = 0; i < count; i++) initial = op(initial, in[i]);
        return initial;
    } else {
        // The operator may be only for the device, so the initial value is joined there too.
        scratch<true, T> total(1);
        fold<true>(total.items, in, count, op);
        assign<true>(total.items, binary_view<constant_view<T>, T*, Op>{{initial}, total.items, op}, 1);
        return fetch<true>(total.items, 0);
    }
}

template <bool OnDevice, class T, class In, class Op> void scan(T* out, In in, place count, Op op) {
    if (count <= 0) return;
    if constexpr (OnDevice && is_standard<T, Op, std::plus>) {
        scratch<true, T> terms(count);
        assign<true>(terms.items, in, count);
        run_primitive<T>(inclusive_sum, terms.items, count, out);
    } else {
        scratch<OnDevice, T> totals(runs_in(count));
        if (totals.size > 1) {
            run<OnDevice>(totals.size, fold_step<T, In, Op>{totals.items, in, count, op});
            scan<OnDevice>(totals.items, totals.items, totals.size, op);
        }
        run<OnDevice>(totals.size, scan_step<T, In, Op>{out, in, totals.items, count, op});
    }
}

template <bool OnDevice, class Out, class In, class Op> void inclusive_scan(Out out, In in, place count, Op op) {
    scratch<OnDevice, item_of<In>> sums(count);
    scan<OnDevice>(sums.items, in, count, op);
    assign<OnDevice>(out, sums.items, count);
}

template <bool OnDevice, class Out, class In, class T, class Op>
void exclusive_scan(Out out, In in, place count, T initial, Op op) {
    scratch<OnDevice, T> sums(count);
    scan<OnDevice>(sums.items, in, count, op);
    run<OnDevice>(count, lag_step<Out, T, Op>{out, sums.items, initial, op});
}

// Which items to keep, out of flags that are 0 or 1.
template <bool OnDevice> struct selection {
    scratch<OnDevice, unsigned> counts;
    place kept = 0;

    template <class Flags> selection(Flags flags, place count) : counts(count) {
        if (count > UINT_MAX) check(cudaErrorNotSupported);
        scan<OnDevice>(counts.items, flags, count, std::plus<>());
        if (count > 0) kept = fetch<OnDevice>(counts.items, count - 1);
    }
    // The output may be the input.
    template <class Out, class In> void copy(Out out, In in) {
        scratch<OnDevice, item_of<In>> items(kept);
        run<OnDevice>(counts.size, compact_step<item_of<In>*, In>{items.items, in, counts.items});
        assign<OnDevice>(out, items.items, kept);
    }
};

// The order of a stable sort: the place that each item of the result comes from.
template <bool OnDevice> struct ordering {
    scratch<OnDevice, unsigned> places;

    template <class Keys, class Less> ordering(Keys keys, place count, Less less) : places(count) {
        using Key = item_of<Keys>;
        if (count > UINT_MAX) check(cudaErrorNotSupported);
        assign<OnDevice>(places.items, counting_view<unsigned>{0, 1}, count);
        if constexpr (!OnDevice) {
            std::stable_sort(
                places.items, places.items + count, [&](unsigned a, unsigned b) { return less(keys[a], keys[b]); });
        } else if constexpr (is_standard<Key, Less, std::less> || is_standard<Key, Less, std::greater>) {
            scratch<true, Key> copies(count);
            assign<true>(copies.items, transform_view<Keys, unsigned_zero>{keys, {}}, count);
            if (count > 0)
                run_primitive(
                    is_standard<Key, Less, std::less> ? sort_ascending : sort_descending, copies.items, count,
                    places.items);
        } else {
            scratch<true, unsigned> merged(count);
            for (place width = 1; width < count; width *= 2) {
                run<true>(count, merge_step<Keys, Less>{merged.items, places.items, keys, count, width, less});
                std::swap(merged.items, places.items);
            }
        }
    }
    // The output may be the input.
    template <class Out, class In> void copy(Out out, In in) {
        scratch<OnDevice, item_of<In>> items(places.size);
        assign<OnDevice>(items.items, permutation_view<In, unsigned*>{in, places.items}, places.size);
        assign<OnDevice>(out, items.items, places.size);
    }
};

template <bool OnDevice, class Keys, class Less> void sort(Keys keys, place count, Less less) {
    using Key = item_of<Keys>;
    if constexpr (
        OnDevice && std::is_pointer_v<Keys> &&
        (is_standard<Key, Less, std::less> || is_standard<Key, Less, std::greater>)) {
        if (count > 0)
            run_primitive(is_standard<Key, Less, std::less> ? sort_ascending : sort_descending, keys, count, nullptr);
    } else {
        ordering<OnDevice>(keys, count, less).copy(keys, keys);
    }
}

template <bool OnDevice, class View, class Less>
place place_of_extreme(View view, place count, Less less, bool is_greatest) {
    return reduce<OnDevice>(
        counting_view<place>{0, 1}, count, place(0), extreme_place<View, Less>{view, less, is_greatest});
}

}  // namespace __gpu_cc
