// CUB as the host has it: the types of the device's collectives, and the device-wide algorithms.
#pragma once
#include <gpu_cc/thrust/all.h>

#include <gpu/library/prelude/cub/cub.h>

#define CubDebug(error) (error)
#define CubDebugExit(error) \
    if (const cudaError_t __failure = (error)) exit((fprintf(stderr, "%s\n", cudaGetErrorString(__failure)), 1))

namespace __gpu_cc {

// Each algorithm is called twice. The first call only asks how much memory it needs, and these find their own.
template <class Work> cudaError_t two_phases(void* memory, size_t& bytes, cudaStream_t stream, Work work) {
    if (!memory) return bytes = 1, cudaSuccess;
    try {
        thrust::device.on(stream);
        work();
        return cudaSuccess;
    } catch (const system_error& failure) {
        return failure.error;
    } catch (const std::bad_alloc&) {
        return cudaErrorMemoryAllocation;
    }
}

template <class Out, class T> void store(Out out, T value) { assign<true>(view_of(out), constant_view<T>{value}, 1); }

// An output that is discarded does not say what its items are.
template <class Out, class In>
using result_of = std::conditional_t<
    std::is_same_v<item_of<view_type<Out>>, discard_view::sink>, item_of<view_type<In>>, item_of<view_type<Out>>>;

}  // namespace __gpu_cc

namespace cub {

template <class T> using CountingInputIterator = thrust::counting_iterator<T>;
template <class T> using ConstantInputIterator = thrust::constant_iterator<T>;
template <class T, class Function, class It> using TransformInputIterator = thrust::transform_iterator<Function, It>;

template <class T> struct DoubleBuffer {
    T* d_buffers[2];
    int selector = 0;
    DoubleBuffer(T* current = nullptr, T* alternate = nullptr) : d_buffers{current, alternate} {}
    T* Current() const { return d_buffers[selector]; }
    T* Alternate() const { return d_buffers[selector ^ 1]; }
};

struct DeviceReduce {
    template <class In, class Out, class Op, class T>
    static cudaError_t Reduce(
        void* memory, size_t& bytes, In in, Out out, ptrdiff_t count, Op op, T initial, cudaStream_t stream = 0) {
        using Total = std::decay_t<decltype(op(initial, std::declval<thrust::__item<In>>()))>;
        return __gpu_cc::two_phases(memory, bytes, stream, [&] {
            __gpu_cc::store(out, thrust::reduce(thrust::device, in, in + count, Total(initial), op));
        });
    }
    template <class In, class Out>
    static cudaError_t Sum(void* memory, size_t& bytes, In in, Out out, ptrdiff_t count, cudaStream_t stream = 0) {
        return Reduce(memory, bytes, in, out, count, std::plus<>(), __gpu_cc::result_of<Out, In>(), stream);
    }
    template <class In, class Out>
    static cudaError_t Min(void* memory, size_t& bytes, In in, Out out, ptrdiff_t count, cudaStream_t stream = 0) {
        return Reduce(memory, bytes, in, out, count, thrust::minimum<>(), Traits<thrust::__item<In>>::Max(), stream);
    }
    template <class In, class Out>
    static cudaError_t Max(void* memory, size_t& bytes, In in, Out out, ptrdiff_t count, cudaStream_t stream = 0) {
        return Reduce(memory, bytes, in, out, count, thrust::maximum<>(), Traits<thrust::__item<In>>::Lowest(), stream);
    }
    template <class In, class Out>
    static cudaError_t ArgMin(void* memory, size_t& bytes, In in, Out out, int count, cudaStream_t stream = 0) {
        return __extreme(memory, bytes, in, out, count, stream, false);
    }
    template <class In, class Out>
    static cudaError_t ArgMax(void* memory, size_t& bytes, In in, Out out, int count, cudaStream_t stream = 0) {
        return __extreme(memory, bytes, in, out, count, stream, true);
    }

private:
    template <class In, class Out>
    static cudaError_t __extreme(
        void* memory, size_t& bytes, In in, Out out, int count, cudaStream_t stream, bool is_greatest) {
        using T = thrust::__item<In>;
        return __gpu_cc::two_phases(memory, bytes, stream, [&] {
            KeyValuePair<int, T> found(1, is_greatest ? Traits<T>::Lowest() : Traits<T>::Max());
            if (count > 0) {
                found.key =
                    int(__gpu_cc::place_of_extreme<true>(__gpu_cc::view_of(in), count, std::less<>(), is_greatest));
                found.value = __gpu_cc::fetch<true>(__gpu_cc::view_of(in), found.key);
            }
            __gpu_cc::store(out, found);
        });
    }
};

struct DeviceSegmentedReduce {
    template <class In, class Out, class Starts, class Ends, class Op, class T>
    static cudaError_t Reduce(
        void* memory, size_t& bytes, In in, Out out, int segments, Starts starts, Ends ends, Op op, T initial,
        cudaStream_t stream = 0) {
        using namespace __gpu_cc;
        using Total = std::decay_t<decltype(op(initial, std::declval<thrust::__item<In>>()))>;
        using Step = segment_step<view_type<Out>, view_type<In>, view_type<Starts>, view_type<Ends>, Total, Op>;
        return two_phases(memory, bytes, stream, [&] {
            run<true>(segments, Step{view_of(out), view_of(in), view_of(starts), view_of(ends), Total(initial), op});
        });
    }
    template <class In, class Out, class Starts, class Ends>
    static cudaError_t Sum(
        void* memory, size_t& bytes, In in, Out out, int segments, Starts starts, Ends ends, cudaStream_t stream = 0) {
        return Reduce(
            memory, bytes, in, out, segments, starts, ends, std::plus<>(), __gpu_cc::result_of<Out, In>(), stream);
    }
};

struct DeviceScan {
    template <class In, class Out, class Op>
    static cudaError_t InclusiveScan(
        void* memory, size_t& bytes, In in, Out out, Op op, ptrdiff_t count, cudaStream_t stream = 0) {
        // Unlike Thrust's, a total has the operator's type, so a sum of narrow integers is an `int`.
        using Total =
            std::decay_t<decltype(op(std::declval<thrust::__item<In>>(), std::declval<thrust::__item<In>>()))>;
        const auto terms = thrust::make_transform_iterator(in, __gpu_cc::converted<Total>());
        return __gpu_cc::two_phases(
            memory, bytes, stream, [&] { thrust::inclusive_scan(thrust::device, terms, terms + count, out, op); });
    }
    template <class In, class Out, class Op, class T>
    static cudaError_t ExclusiveScan(
        void* memory, size_t& bytes, In in, Out out, Op op, T initial, ptrdiff_t count, cudaStream_t stream = 0) {
        using Total = std::decay_t<decltype(op(initial, std::declval<thrust::__item<In>>()))>;
        return __gpu_cc::two_phases(memory, bytes, stream, [&] {
            thrust::exclusive_scan(thrust::device, in, in + count, out, Total(initial), op);
        });
    }
    template <class In, class Out>
    static cudaError_t InclusiveSum(
        void* memory, size_t& bytes, In in, Out out, ptrdiff_t count, cudaStream_t stream = 0) {
        return InclusiveScan(memory, bytes, in, out, std::plus<>(), count, stream);
    }
    template <class In, class Out>
    static cudaError_t ExclusiveSum(
        void* memory, size_t& bytes, In in, Out out, ptrdiff_t count, cudaStream_t stream = 0) {
        return ExclusiveScan(memory, bytes, in, out, std::plus<>(), thrust::__item<In>(), count, stream);
    }
};

struct DeviceSelect {
    template <class In, class Out, class Count, class Test>
    static cudaError_t If(
        void* memory, size_t& bytes, In in, Out out, Count kept, ptrdiff_t count, Test test, cudaStream_t stream = 0) {
        return __gpu_cc::two_phases(memory, bytes, stream, [&] {
            __gpu_cc::store(kept, thrust::copy_if(thrust::device, in, in + count, out, test) - out);
        });
    }
    template <class In, class Flags, class Out, class Count>
    static cudaError_t Flagged(
        void* memory, size_t& bytes, In in, Flags flags, Out out, Count kept, ptrdiff_t count,
        cudaStream_t stream = 0) {
        return __gpu_cc::two_phases(memory, bytes, stream, [&] {
            __gpu_cc::store(
                kept, thrust::copy_if(thrust::device, in, in + count, flags, out, thrust::identity<>()) - out);
        });
    }
    template <class In, class Out, class Count>
    static cudaError_t Unique(
        void* memory, size_t& bytes, In in, Out out, Count kept, ptrdiff_t count, cudaStream_t stream = 0) {
        return __gpu_cc::two_phases(memory, bytes, stream, [&] {
            __gpu_cc::store(kept, thrust::unique_copy(thrust::device, in, in + count, out) - out);
        });
    }
};

struct DeviceMergeSort {
    template <class Keys, class Less>
    static cudaError_t SortKeys(
        void* memory, size_t& bytes, Keys keys, ptrdiff_t count, Less less, cudaStream_t stream = 0) {
        return __gpu_cc::two_phases(
            memory, bytes, stream, [&] { thrust::sort(thrust::device, keys, keys + count, less); });
    }
    template <class Keys, class Values, class Less>
    static cudaError_t SortPairs(
        void* memory, size_t& bytes, Keys keys, Values values, ptrdiff_t count, Less less, cudaStream_t stream = 0) {
        return __gpu_cc::two_phases(
            memory, bytes, stream, [&] { thrust::sort_by_key(thrust::device, keys, keys + count, values, less); });
    }
};

// With a double buffer, the result is in the current one.
#define __GPU_CC_RADIX_SORTS(suffix, Less) \
    template <class Key, class Value> \
    static cudaError_t SortPairs##suffix( \
        void* memory, size_t& bytes, const Key* keys, Key* out_keys, const Value* values, Value* out_values, \
        ptrdiff_t count, int first_bit = 0, int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0) { \
        return __gpu_cc::two_phases(memory, bytes, stream, [&] { \
            __sort(keys, out_keys, values, out_values, count, first_bit, end_bit, Less()); \
        }); \
    } \
    template <class Key> \
    static cudaError_t SortKeys##suffix( \
        void* memory, size_t& bytes, const Key* keys, Key* out, ptrdiff_t count, int first_bit = 0, \
        int end_bit = 8 * sizeof(Key), cudaStream_t stream = 0) { \
        return SortPairs##suffix<Key, Key>( \
            memory, bytes, keys, out, nullptr, nullptr, count, first_bit, end_bit, stream); \
    } \
    template <class Key, class Value, class... Rest> \
    static cudaError_t SortPairs##suffix( \
        void* memory, size_t& bytes, DoubleBuffer<Key>& keys, DoubleBuffer<Value>& values, Rest... rest) { \
        return SortPairs##suffix( \
            memory, bytes, keys.Current(), keys.Current(), values.Current(), values.Current(), rest...); \
    } \
    template <class Key, class... Rest> \
    static cudaError_t SortKeys##suffix(void* memory, size_t& bytes, DoubleBuffer<Key>& keys, Rest... rest) { \
        return SortKeys##suffix(memory, bytes, keys.Current(), keys.Current(), rest...); \
    }

struct DeviceRadixSort {
    __GPU_CC_RADIX_SORTS(, std::less<>)
    __GPU_CC_RADIX_SORTS(Descending, std::greater<>)

private:
    template <class Key, class Value, class Less>
    static void __sort(
        const Key* keys, Key* out_keys, const Value* values, Value* out_values, ptrdiff_t count, int first_bit,
        int end_bit, Less less) {
        using namespace __gpu_cc;
        const auto finish = [&](ordering<true>&& order) {
            order.copy(out_keys, keys);
            if (values) order.copy(out_values, values);
        };
        if (first_bit > 0 || end_bit < int(8 * sizeof(Key))) {
            if constexpr (std::is_integral_v<Key>)
                finish({transform_view<const Key*, bits_of<Key>>{keys, {first_bit, end_bit}}, count, less});
            else check(fail(cudaErrorNotSupported, "only integers can be sorted by some of their bits"));
        } else if (values) {
            finish({keys, count, less});
        } else {
            if (out_keys != keys) assign<true>(out_keys, keys, count);
            __gpu_cc::sort<true>(out_keys, count, less);
        }
    }
};

}  // namespace cub
