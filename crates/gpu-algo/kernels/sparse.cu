// A matrix owns its offsets and columns, and these jobs make them valid. That is queued work, which a graph may
// skip, so the jobs that use them stay in bounds whatever they hold.
#include "segments.cuh"

struct Bounded {
    typedef unsigned Value;
    static __device__ unsigned load(Index i, const unsigned* from, unsigned most, unsigned* is_wrong) {
        const unsigned value = from[i];
        if (value > most) *is_wrong = 1;
        return lesser(value, most);
    }
};

// An entry's key has its row above its column.
struct Keys {
    typedef Length Value;
    static __device__ Length load(
        Index i, const unsigned* rows, const unsigned* columns, unsigned height, unsigned width, unsigned column_bits,
        unsigned* is_wrong) {
        const unsigned row = rows[i], column = columns[i];
        if (row < height && column < width) return Length(row) << column_bits | column;
        *is_wrong = 1;
        return 0;
    }
};

struct Columns {
    typedef unsigned Value;
    static __device__ unsigned load(Index i, const Length* keys, unsigned column_bits) {
        return keys[i] & ((1ull << column_bits) - 1);
    }
};

struct RowOffsets {
    static __device__ void apply(
        Index row, unsigned* offsets, const Length* keys, const unsigned* count, unsigned length,
        unsigned column_bits) {
        unsigned low = 0, high = lesser(*count, length);
        while (low < high) {
            const unsigned middle = low + (high - low) / 2;
            if (keys[middle] >> column_bits < row) low = middle + 1;
            else high = middle;
        }
        offsets[row] = low;
    }
};

struct Products : Sum<T> {
    static __device__ T load(Index i, const T* values, const unsigned* columns, const T* x, unsigned last_column) {
        // Clamped at an index's own width, which costs a CPU nothing. At 32 bits it costs a tenth.
        return values[i] * x[lesser<Index>(columns[i], last_column)];
    }
};
