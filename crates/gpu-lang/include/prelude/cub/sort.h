// Sorting a tile, and counting its values.
namespace cub {

// A key's bits, changed so that they are in the order of the keys.
template <class Key> inline auto __sortable_bits(Key key) {
    using Bits = std::make_unsigned_t<Key>;
    constexpr Bits sign = Bits(1) << (8 * sizeof(Key) - 1);
    const Bits bits = __gpu_bits<Bits>(key);
    if constexpr (std::is_integral_v<Key>) return Bits(std::is_signed_v<Key> ? bits ^ sign : bits);
    // Both zeros are one key.
    else return Bits(bits > sign ? ~bits : bits | sign);
}

template <class Key, class Value, int X, int Y, int Z, int Items> union __sort_storage {
    // Each thread counts its keys by their digit. A word holds the counts for a digit and for that plus eight.
    struct {
        unsigned counts[8 * X * Y * Z];
        typename BlockScan<unsigned, X, BLOCK_SCAN_WARP_SCANS, Y, Z>::TempStorage scan;
    } ranking;
    typename BlockExchange<Key, X, Items, false, Y, Z>::TempStorage keys;
    typename BlockExchange<Value, X, Items, false, Y, Z>::TempStorage values;
};

template <
    class Key, int X, int Items, class Value = NullType, int = 4, bool = true,
    BlockScanAlgorithm = BLOCK_SCAN_WARP_SCANS, int = 0, int Y = 1, int Z = 1, int = 0>
class BlockRadixSort : __block_collective<__sort_storage<Key, Value, X, Y, Z, Items>, X, Y, Z> {
    static constexpr int __digit_bits = 4, __key_bits = 8 * sizeof(Key);
    static_assert(X * Y * Z * Items < 1 << 16, "a tile to be sorted has fewer than 65,536 items");
    __GPU_CUB_COLLECTIVE(BlockRadixSort, __sort_storage<Key, Value, X, Y, Z, Items>)

#define __GPU_CUB_SORT(Name, is_descending, ends_striped) \
    void Name(Key(&keys)[Items], int begin_bit = 0, int end_bit = __key_bits) { \
        __sort<is_descending, ends_striped>(begin_bit, end_bit, keys); \
    } \
    void Name(Key(&keys)[Items], Value(&values)[Items], int begin_bit = 0, int end_bit = __key_bits) { \
        __sort<is_descending, ends_striped>(begin_bit, end_bit, keys, values); \
    }
    __GPU_CUB_SORT(Sort, false, false)
    __GPU_CUB_SORT(SortDescending, true, false)
    __GPU_CUB_SORT(SortBlockedToStriped, false, true)
    __GPU_CUB_SORT(SortDescendingBlockedToStriped, true, true)

private:
    // Where each item goes in a stable sort by `digits`.
    void __rank_digits(const unsigned (&digits)[Items], int (&ranks)[Items]) {
        unsigned* const counts = __storage.ranking.counts;
        for (int row = 0; row < 8; row++) counts[row * __threads + __rank] = 0;
#pragma unroll
        for (int i = 0; i < Items; i++) {
            unsigned& count = counts[digits[i] % 8 * __threads + __rank];
            ranks[i] = count >> digits[i] / 8 * 16 & 0xffff;
            count += 1u << digits[i] / 8 * 16;
        }
        __syncthreads();
        unsigned run[8], total;
        LoadDirectBlocked(__rank, counts, run);
        BlockScan<unsigned, X, BLOCK_SCAN_WARP_SCANS, Y, Z>(__storage.ranking.scan).ExclusiveSum(run, run, total);
        // The higher digits come after all the lower ones.
        for (unsigned& count : run) count += total << 16;
        StoreDirectBlocked(__rank, counts, run);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Items; i++)
            ranks[i] += counts[digits[i] % 8 * __threads + __rank] >> digits[i] / 8 * 16 & 0xffff;
    }

    template <class T, class Storage>
    void __scatter(Storage& storage, T (&items)[Items], int (&ranks)[Items], bool to_striped) {
        __syncthreads();
        BlockExchange<T, X, Items, false, Y, Z> exchange(storage);
        if (to_striped) exchange.ScatterToStriped(items, ranks);
        else exchange.ScatterToBlocked(items, ranks);
    }

    template <bool IsDescending, bool EndsStriped, class... Values>
    void __sort(int begin_bit, int end_bit, Key (&keys)[Items], Values&... values) {
#pragma unroll 1
        for (int bit = begin_bit;; bit += __digit_bits) {
            const bool is_last = bit + __digit_bits >= end_bit;
            const unsigned mask = (1u << min(__digit_bits, end_bit - bit)) - 1;
            unsigned digits[Items];
            int ranks[Items];
#pragma unroll
            for (int i = 0; i < Items; i++)
                digits[i] = (unsigned(__sortable_bits(keys[i]) >> bit) ^ -IsDescending) & mask;
            __rank_digits(digits, ranks);
            __scatter(__storage.keys, keys, ranks, EndsStriped && is_last);
            (__scatter(__storage.values, values, ranks, EndsStriped && is_last), ...);
            if (is_last) return;
            __syncthreads();
        }
    }
};

enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };

template <
    class T, int X, int Items, int Bins, BlockHistogramAlgorithm = BLOCK_HISTO_SORT, int Y = 1, int Z = 1, int = 0>
struct BlockHistogram {
    struct TempStorage {};
    BlockHistogram() = default;
    BlockHistogram(TempStorage&) {}

    template <class Counter> void InitHistogram(Counter* counts) {
        for (int bin = RowMajorTid(X, Y, Z); bin < Bins; bin += X * Y * Z) counts[bin] = 0;
    }
    template <class Counter> void Composite(T (&items)[Items], Counter* counts) {
        __syncthreads();
        for (const T& item : items) {
            if constexpr (sizeof(Counter) == 4) atomicAdd(counts + item, Counter(1));
            else __gpu_atomic_update(counts + item, [](Counter count) { return count + 1; });
        }
    }
    template <class Counter> void Histogram(T (&items)[Items], Counter* counts) {
        InitHistogram(counts);
        Composite(items, counts);
    }
};

}  // namespace cub
