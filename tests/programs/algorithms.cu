// Thrust and CUB, beside the standard library.
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cub/cub.cuh>
#include <numeric>

#include "expect.h"

using Numbers = std::vector<int>;
Numbers of(const thrust::device_vector<int>& on_device) { return thrust::host_vector<int>(on_device); }

struct ByLastDigit {
    __host__ __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};
struct IsOdd {
    __host__ __device__ bool operator()(int x) const { return x % 2; }
};
struct Swap {
    template <class Pair> __device__ void operator()(Pair both) const {
        const int first = thrust::get<0>(both);
        thrust::get<0>(both) = thrust::get<1>(both);
        thrust::get<1>(both) = first;
    }
};

void thrust_algorithms(const Numbers& given) {
    thrust::device_vector<int> x = given, y(given.size());
    Numbers wanted = given;
    EXPECT(thrust::reduce(x.begin(), x.end(), 5) == std::accumulate(given.begin(), given.end(), 5));
    EXPECT(thrust::count_if(x.begin(), x.end(), IsOdd()) == std::count_if(given.begin(), given.end(), IsOdd()));
    EXPECT(thrust::max_element(x.begin(), x.end()) - x.begin() == std::max_element(given.begin(), given.end()) - given.begin());

    thrust::inclusive_scan(x.begin(), x.end(), y.begin(), thrust::maximum<int>());
    std::partial_sum(given.begin(), given.end(), wanted.begin(), [](int a, int b) { return std::max(a, b); });
    EXPECT(of(y) == wanted);

    const thrust::counting_iterator<int> places(0);
    const int factor = given.size();
    thrust::transform(places, places + y.size(), y.begin(), [=] __device__(int i) { return factor * i; });
    const auto pairs = thrust::make_zip_iterator(thrust::make_tuple(x.begin(), y.begin()));
    thrust::for_each(pairs, pairs + x.size(), Swap());
    EXPECT(of(y) == given && x[3] == 3 * factor);

    thrust::stable_sort(y.begin(), y.end(), ByLastDigit());
    wanted = given;
    std::stable_sort(wanted.begin(), wanted.end(), ByLastDigit());
    EXPECT(of(y) == wanted);

    y.erase(thrust::remove_if(y.begin(), y.end(), IsOdd()), y.end());
    wanted.erase(std::remove_if(wanted.begin(), wanted.end(), IsOdd()), wanted.end());
    EXPECT(of(y) == wanted);

    thrust::device_vector<int> keys = {3, 1, 3, 2, 1}, values = {1, 2, 4, 8, 16};
    thrust::sort_by_key(keys.begin(), keys.end(), values.begin(), thrust::greater<int>());
    const auto ends = thrust::reduce_by_key(keys.begin(), keys.end(), values.begin(), x.begin(), y.begin());
    EXPECT(Numbers(thrust::host_vector<int>(x.begin(), ends.first)) == Numbers{3, 2, 1});
    EXPECT(Numbers(thrust::host_vector<int>(y.begin(), ends.second)) == Numbers{5, 8, 18});

    thrust::host_vector<int> on_host = given;
    thrust::sort(on_host.begin(), on_host.end());
    EXPECT(std::is_sorted(on_host.begin(), on_host.end()) && on_host.size() == given.size());
}

void cub_algorithms() {
    OnDevice<int> keys({0x21, 0x13, 0x22, 0x10}), out({0, 0, 0, 0}), total({0});
    size_t bytes = 0;
    void* memory;
    OK(cub::DeviceScan::ExclusiveSum(nullptr, bytes, keys.items, out.items, 4));
    EXPECT(bytes > 0 && out.is({0, 0, 0, 0}));
    OK(cudaMalloc(&memory, bytes));
    OK(cub::DeviceScan::ExclusiveSum(memory, bytes, keys.items, out.items, 4));
    EXPECT(out.is({0, 0x21, 0x34, 0x56}));
    OK(cub::DeviceRadixSort::SortKeys(memory, bytes, keys.items, out.items, 4, 4, 8));
    EXPECT(out.is({0x13, 0x10, 0x21, 0x22}));
    OK(cub::DeviceReduce::Min(memory, bytes, keys.items, total.items, 4));
    EXPECT(total.is({0x10}));
    OK(cub::DeviceSelect::If(memory, bytes, keys.items, out.items, total.items, 4, IsOdd()));
    EXPECT(total.is({2}) && out.is({0x21, 0x13, 0x21, 0x22}));
    OK(cudaFree(memory));
}

int main() {
    Numbers given(150);
    for (size_t i = 0; i < given.size(); i++) given[i] = i * i * 7919 % 1009;
    thrust_algorithms(given);
    cub_algorithms();
    return passed();
}
