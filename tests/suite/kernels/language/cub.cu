#include <cub/cub.cuh>
#include "check.h"

// The block has 96 threads, with 3 items each. Every result is held to a plain loop over `item`.
constexpr int threads = 96, each = 3, tile = threads * each;

__device__ int item(int place) { return int(place * 2654435761u) >> 24; }
__device__ int sum(int first, int end) {
    int total = 0;
    for (int place = first; place < end; place++) total += item(place);
    return total;
}
template <class Test> __device__ bool all_items(Test test) { return test(0) && test(1) && test(2); }
__device__ void fill(int (&items)[each]) {
    for (int i = 0; i < each; i++) items[i] = item(threadIdx.x * each + i);
}

// Associative, but not commutative.
struct Latest {
    __device__ int operator()(int earlier, int later) const { return later % 4 == 0 ? later : earlier; }
};
struct Running {
    int total;
    __device__ int operator()(int of_block) {
        total += of_block;
        return total - of_block;
    }
};
struct Differ {
    __device__ bool operator()(int a, int b) const { return a / 64 != b / 64; }
};
struct Minus {
    __device__ int operator()(int a, int b) const { return a - b; }
};

__device__ void warps(int* passed) {
    const int thread = threadIdx.x, warp = thread / 32, lane = thread % 32;
    __shared__ cub::WarpReduce<int>::TempStorage whole[3];
    __shared__ cub::WarpReduce<int, 8>::TempStorage eighths[12];
    __shared__ cub::WarpScan<int>::TempStorage scans[3];
    const int total = cub::WarpReduce<int>(whole[warp]).Sum(item(thread));
    CHECK(lane != 0 || total == sum(thread, thread + 32));
    const int partial = cub::WarpReduce<int, 8>(eighths[thread / 8]).Sum(item(thread), 5);
    CHECK(lane % 8 != 0 || partial == sum(thread, thread + 5));
    const int segment = cub::WarpReduce<int>(whole[warp]).HeadSegmentedSum(item(thread), lane % 5 == 0);
    CHECK(lane % 5 != 0 || segment == sum(thread, min(thread + 5, 32 * warp + 32)));
    int before, all;
    cub::WarpScan<int>(scans[warp]).ExclusiveSum(item(thread), before, all);
    CHECK(before == sum(32 * warp, thread) && all == sum(32 * warp, 32 * warp + 32));
}

__device__ void folds(int* passed) {
    const int thread = threadIdx.x;
    using Reduce = cub::BlockReduce<int, threads>;
    using Scan = cub::BlockScan<int, threads>;
    __shared__ union {
        Reduce::TempStorage reduce;
        Scan::TempStorage scan;
    } storage;
    int items[each], results[each], total;
    fill(items);
    total = Reduce(storage.reduce).Sum(items);
    CHECK(thread != 0 || total == sum(0, tile));
    __syncthreads();
    total = Reduce(storage.reduce).Sum(item(thread), 41);
    CHECK(thread != 0 || total == sum(0, 41));
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(items, results, total);
    CHECK(total == sum(0, tile) && all_items([&](int i) { return results[i] == sum(0, thread * each + i); }));
    __syncthreads();
    int latest, expected = item(0);
    Scan(storage.scan).InclusiveScan(item(thread), latest, Latest());
    for (int place = 1; place <= thread; place++) expected = Latest()(expected, item(place));
    CHECK(latest == expected);
    __syncthreads();
    Running running{1000};
    Scan(storage.scan).InclusiveSum(item(thread), total, running);
    CHECK(total == 1000 + sum(0, thread + 1));
}

__device__ void movement(int* passed) {
    const int thread = threadIdx.x;
    using Load = cub::BlockLoad<int, threads, each, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<int, threads, each, cub::BLOCK_STORE_TRANSPOSE>;
    using Exchange = cub::BlockExchange<int, threads, each>;
    __shared__ union {
        Load::TempStorage load;
        Store::TempStorage store;
        Exchange::TempStorage exchange;
    } storage;
    __shared__ int memory[tile];
    int items[each];
    fill(items);
    Store(storage.store).Store(memory, items);
    __syncthreads();
    CHECK(memory[tile - 1 - thread] == item(tile - 1 - thread));
    Load(storage.load).Load(memory, items, 200, -999);
    CHECK(all_items([&](int i) { return items[i] == (thread * each + i < 200 ? item(thread * each + i) : -999); }));
    __syncthreads();
    fill(items);
    Exchange(storage.exchange).BlockedToStriped(items, items);
    CHECK(all_items([&](int i) { return items[i] == item(i * threads + thread); }));
}

__device__ void neighbours(int* passed) {
    const int first = threadIdx.x * each;
    using Flag = cub::BlockDiscontinuity<int, threads>;
    using Subtract = cub::BlockAdjacentDifference<int, threads>;
    __shared__ Flag::TempStorage flagging;
    __shared__ Subtract::TempStorage subtracting;
    int items[each], heads[each], tails[each], steps[each];
    fill(items);
    Flag(flagging).FlagHeadsAndTails(heads, tails, items, Differ());
    CHECK(all_items([&](int i) { return heads[i] == (first + i == 0 || Differ()(item(first + i - 1), items[i])); }));
    CHECK(all_items([&](int i) { return tails[i] == (first + i == tile - 1 || Differ()(items[i], item(first + i + 1))); }));
    Subtract(subtracting).SubtractLeft(items, steps, Minus());
    CHECK(all_items([&](int i) { return steps[i] == items[i] - (first + i == 0 ? 0 : item(first + i - 1)); }));
}

__device__ void sorting(int* passed) {
    const int first = threadIdx.x * each;
    using Sort = cub::BlockRadixSort<float, threads, each, int>;
    using Histogram = cub::BlockHistogram<unsigned char, threads, each, 16, cub::BLOCK_HISTO_ATOMIC>;
    __shared__ Sort::TempStorage sorter;
    __shared__ Histogram::TempStorage counter;
    __shared__ unsigned counts[16];
    float keys[each];
    int places[each];
    unsigned char bins[each];
    for (int i = 0; i < each; i++) keys[i] = item(first + i), places[i] = first + i, bins[i] = item(first + i) & 15;
    Sort(sorter).SortDescending(keys, places);
    const auto rank_of = [](int place) {
        int rank = 0;
        for (int other = 0; other < tile; other++) rank += item(other) > item(place) || (item(other) == item(place) && other < place);
        return rank;
    };
    CHECK(all_items([&](int i) { return keys[i] == item(places[i]) && rank_of(places[i]) == first + i; }));
    Histogram(counter).Histogram(bins, counts);
    __syncthreads();
    unsigned expected = 0;
    for (int place = 0; place < tile; place++) expected += (item(place) & 15) == threadIdx.x % 16;
    CHECK(counts[threadIdx.x % 16] == expected);
}

TEST {
    warps(passed);
    folds(passed);
    movement(passed);
    neighbours(passed);
    sorting(passed);
}
