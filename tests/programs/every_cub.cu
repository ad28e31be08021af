// The rest of CUB's device layer.
#include <cub/cub.cuh>

#include "expect.h"

// Calls an algorithm twice: for the memory that it needs, and then to run.
#define RUN(algorithm, ...) \
    { \
        size_t bytes = 0; \
        OK(cub::algorithm(nullptr, bytes, __VA_ARGS__)); \
        OnDevice<char> memory(std::vector<char>(bytes, 0)); \
        OK(cub::algorithm(memory.items, bytes, __VA_ARGS__)); \
    }

struct Add {
    __host__ __device__ int operator()(int a, int b) const { return a + b; }
};
struct ByMagnitude {
    __host__ __device__ bool operator()(int a, int b) const { return a * a < b * b; }
};

void reductions() {
    OnDevice<int> x({3, -7, 9, 9, -7}), total({0}), totals({1, 1, 1}), offsets({0, 2, 2, 5});
    RUN(DeviceReduce::Max, x.items, total.items, 5);
    EXPECT(total.is({9}));
    RUN(DeviceReduce::Reduce, x.items, total.items, 5, Add(), 100);
    EXPECT(total.is({107}));
    RUN(DeviceReduce::Sum, x.items, total.items, 0);
    EXPECT(total.is({0}));
    RUN(DeviceSegmentedReduce::Sum, x.items, totals.items, 3, offsets.items, offsets.items + 1);
    EXPECT(totals.is({-4, 0, 11}));

    OnDevice<int> found({0, 0});
    const auto pair = reinterpret_cast<cub::KeyValuePair<int, int>*>(found.items);
    RUN(DeviceReduce::ArgMin, x.items, pair, 5);
    EXPECT(found.is({1, -7}));
    RUN(DeviceReduce::ArgMax, x.items, pair, 5);
    EXPECT(found.is({2, 9}));
}

// A total has the type that the operator gives, which may be wider than the items.
void narrow_items() {
    OnDevice<unsigned char> x({200, 200, 200});
    OnDevice<int> sums({0, 0, 0});
    RUN(DeviceReduce::Sum, x.items, sums.items, 3);
    EXPECT(sums.is({600, 0, 0}));
    RUN(DeviceScan::InclusiveSum, x.items, sums.items, 3);
    EXPECT(sums.is({200, 400, 600}));
    RUN(DeviceScan::ExclusiveScan, x.items, sums.items, Add(), 1, 3);
    EXPECT(sums.is({1, 201, 401}));
    RUN(DeviceScan::InclusiveScan, x.items, sums.items, Add(), 3);
    EXPECT(sums.is({200, 400, 600}));
}

void selections() {
    OnDevice<int> x({5, 5, 6, 5}), out({0, 0, 0, 0}), kept({0});
    OnDevice<char> flags({0, 2, 1, 0});
    RUN(DeviceSelect::Flagged, x.items, flags.items, out.items, kept.items, 4);
    EXPECT(kept.is({2}) && out.is({5, 6, 0, 0}));
    RUN(DeviceSelect::Unique, x.items, out.items, kept.items, 4);
    EXPECT(kept.is({3}) && out.is({5, 6, 5, 0}));
}

void sorts() {
    OnDevice<int> keys({2, -3, 2, -1, 3}), values({0, 1, 2, 3, 4}), out_keys({0, 0, 0, 0, 0}), out_values({0, 0, 0, 0, 0});
    RUN(DeviceRadixSort::SortPairsDescending, keys.items, out_keys.items, values.items, out_values.items, 5);
    EXPECT(out_keys.is({3, 2, 2, -1, -3}) && out_values.is({4, 0, 2, 3, 1}));
    RUN(DeviceMergeSort::SortPairs, keys.items, values.items, 5, ByMagnitude());
    EXPECT(keys.is({-1, 2, 2, -3, 3}) && values.is({3, 0, 2, 1, 4}));

    OnDevice<short> first({300, -300, 7}), second({0, 0, 0});
    cub::DoubleBuffer<short> both(first.items, second.items);
    RUN(DeviceRadixSort::SortKeys, both, 3);
    EXPECT((both.Current() == first.items ? first : second).is({-300, 7, 300}));
}

int main() {
    reductions();
    narrow_items();
    selections();
    sorts();
    return passed();
}
