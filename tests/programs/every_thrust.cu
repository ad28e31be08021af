// The rest of Thrust, beside the standard library. The sizes lie on both sides of a run, a block and a run of runs.
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/equal.h>
#include <thrust/extrema.h>
#include <thrust/find.h>
#include <thrust/gather.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/logical.h>
#include <thrust/partition.h>
#include <thrust/remove.h>
#include <thrust/replace.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "expect.h"

using Numbers = std::vector<int>;
using Vector = thrust::device_vector<int>;
template <class T> std::vector<T> of(const thrust::device_vector<T>& on_device) {
    const thrust::host_vector<T> on_host = on_device;
    return std::vector<T>(on_host.begin(), on_host.end());
}
#define ALL(items) items.begin(), items.end()

struct IsOdd {
    __host__ __device__ bool operator()(int x) const { return x % 2; }
};
struct SameTens {
    __host__ __device__ bool operator()(int a, int b) const { return a / 10 == b / 10; }
};
// It is associative, and does not commute.
struct LastOdd {
    __host__ __device__ int operator()(int a, int b) const { return b % 2 ? b : a; }
};
struct Triple {
    __host__ __device__ int operator()(int x) const { return 3 * x; }
};

void maps(const Numbers& given) {
    Vector x = given, y(given.size()), places(given.size());
    Numbers wanted(given.size());
    thrust::sequence(ALL(y), 7, -2);
    for (size_t i = 0; i < given.size(); i++) wanted[i] = 7 - 2 * int(i);
    EXPECT(of(y) == wanted);
    thrust::tabulate(ALL(y), Triple());
    for (size_t i = 0; i < given.size(); i++) wanted[i] = 3 * int(i);
    EXPECT(of(y) == wanted);
    thrust::transform(ALL(x), y.begin(), y.begin(), thrust::minus<int>());
    std::transform(ALL(given), wanted.begin(), wanted.begin(), std::minus<int>());
    EXPECT(of(y) == wanted);

    thrust::sequence(ALL(places));
    thrust::reverse(ALL(places));
    thrust::gather(ALL(places), x.begin(), y.begin());
    EXPECT(of(y) == Numbers(given.rbegin(), given.rend()));
    thrust::fill(ALL(x), 0);
    thrust::scatter(ALL(y), places.begin(), x.begin());
    EXPECT(of(x) == given);

    wanted = given;
    thrust::replace_if(ALL(x), IsOdd(), -1);
    std::replace_if(ALL(wanted), IsOdd(), -1);
    thrust::replace(ALL(x), 0, 5);
    std::replace(ALL(wanted), 0, 5);
    thrust::adjacent_difference(ALL(x), x.begin());
    std::adjacent_difference(ALL(wanted), wanted.begin());
    EXPECT(of(x) == wanted);
}

void reductions(const Numbers& given) {
    const Vector x = given;
    const int last = given.empty() ? 0 : given.back();
    const int sum = std::accumulate(ALL(given), 0);
    EXPECT(thrust::transform_reduce(ALL(x), Triple(), 1, thrust::plus<int>()) == 1 + 3 * sum);
    EXPECT(thrust::inner_product(ALL(x), x.begin(), 2ll) == std::inner_product(ALL(given), given.begin(), 2ll));
    EXPECT(thrust::count(ALL(x), last) == std::count(ALL(given), last));
    EXPECT(thrust::find(ALL(x), last) - x.begin() == std::find(ALL(given), last) - given.begin());
    EXPECT(thrust::find(ALL(x), 1000) == x.end());
    EXPECT(thrust::any_of(ALL(x), IsOdd()) == std::any_of(ALL(given), IsOdd()));
    EXPECT(thrust::all_of(ALL(x), IsOdd()) == std::all_of(ALL(given), IsOdd()));
    EXPECT(thrust::none_of(ALL(x), IsOdd()) == std::none_of(ALL(given), IsOdd()));
    EXPECT(thrust::equal(ALL(x), x.rbegin()) == std::equal(ALL(given), given.rbegin()));
    EXPECT(thrust::is_sorted(ALL(x)) == std::is_sorted(ALL(given)));
    const auto extremes = thrust::minmax_element(ALL(x));
    EXPECT(extremes.first - x.begin() == std::min_element(ALL(given)) - given.begin());
    EXPECT(extremes.second - x.begin() == std::max_element(ALL(given)) - given.begin());
}

void scans(const Numbers& given) {
    Vector x = given, y(given.size());
    Numbers wanted(given.size());
    thrust::exclusive_scan(ALL(x), y.begin(), 9, LastOdd());
    std::exclusive_scan(ALL(given), wanted.begin(), 9, LastOdd());
    EXPECT(of(y) == wanted);
    thrust::inclusive_scan_by_key(ALL(x), x.begin(), y.begin(), SameTens());
    for (size_t i = 0; i < given.size(); i++) wanted[i] = given[i] + (i > 0 && SameTens()(given[i - 1], given[i]) ? wanted[i - 1] : 0);
    EXPECT(of(y) == wanted);
    thrust::inclusive_scan(ALL(x), x.begin());
    std::partial_sum(ALL(given), wanted.begin());
    EXPECT(of(x) == wanted);
}

void selections(const Numbers& given) {
    Vector x = given, y(given.size());
    Numbers wanted;
    y.erase(thrust::copy_if(ALL(x), y.begin(), IsOdd()), y.end());
    std::copy_if(ALL(given), std::back_inserter(wanted), IsOdd());
    EXPECT(of(y) == wanted);

    wanted = given;
    EXPECT(thrust::stable_partition(ALL(x), IsOdd()) - x.begin() == std::stable_partition(ALL(wanted), IsOdd()) - wanted.begin());
    EXPECT(of(x) == wanted);
    x.erase(thrust::remove(ALL(x), 4), x.end());
    wanted.erase(std::remove(ALL(wanted), 4), wanted.end());
    y = x;
    const auto ends = thrust::unique_by_key(ALL(x), y.begin(), SameTens());
    x.erase(ends.first, x.end());
    y.erase(ends.second, y.end());
    wanted.erase(std::unique(ALL(wanted), SameTens()), wanted.end());
    EXPECT(of(x) == wanted && of(y) == wanted);
}

void searches(const Numbers& given) {
    Vector x = given, sorted = given, lower(given.size()), upper(given.size());
    Numbers wanted = given;
    thrust::sort(ALL(sorted));
    std::sort(ALL(wanted));
    EXPECT(of(sorted) == wanted);
    thrust::lower_bound(ALL(sorted), ALL(x), lower.begin());
    thrust::upper_bound(ALL(sorted), ALL(x), upper.begin());
    const Numbers firsts = of(lower), ends = of(upper);
    for (size_t i = 0; i < given.size(); i++) {
        const auto range = std::equal_range(ALL(wanted), given[i]);
        EXPECT(firsts[i] == range.first - wanted.begin() && ends[i] == range.second - wanted.begin());
    }
    EXPECT(thrust::lower_bound(ALL(sorted), 3) - sorted.begin() == std::lower_bound(ALL(wanted), 3) - wanted.begin());
}

// The two zeros are equal keys, so each direction leaves them in their order.
template <class Less> void zeros_keep_their_order(const Numbers& wanted) {
    thrust::device_vector<float> keys = {0.0f, -0.0f, 1.0f, 0.0f, -1.0f, -0.0f};
    Vector places = {0, 1, 2, 3, 4, 5};
    thrust::stable_sort_by_key(ALL(keys), places.begin(), Less());
    EXPECT(of(places) == wanted);
}

void counting_from_a_fraction() {
    const thrust::counting_iterator<float> first(-1.5f);
    EXPECT(of(thrust::device_vector<float>(first, first + 3)) == std::vector<float>{-1.5f, -0.5f, 0.5f});
}

int main() {
    for (size_t size : {0, 1, 64, 65, 257, 4097, 70001}) {
        Numbers given(size);
        for (size_t i = 0; i < size; i++) given[i] = int((i + 1) * (i + 1) % 1009 * 7919 % 61) - 20;
        for (auto check : {maps, reductions, scans, selections, searches}) check(given);
    }
    zeros_keep_their_order<thrust::less<float>>({4, 0, 1, 3, 5, 2});
    zeros_keep_their_order<thrust::greater<float>>({2, 0, 1, 3, 5, 4});
    counting_from_a_fraction();
    return passed();
}
