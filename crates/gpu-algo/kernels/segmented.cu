#include "scan.cuh"
#include "segments.cuh"

// Sets a bit for the first element of each segment.
struct MarkHeads {
    static __device__ void apply(Index i, unsigned* heads, const unsigned* offsets, unsigned length) {
        const unsigned offset = offsets[i];
        if (offset < length) atomicOr(&heads[offset / 32], 1u << offset % 32);
    }
};

struct SegmentedPrefix {
    struct Value {
        T value;
        unsigned has_head;
    };
    static constexpr bool commutes = false;
    static __device__ Value identity() { return {Chosen::identity(), 0}; }
    static __device__ Value combine(Value a, Value b) {
        return {b.has_head ? b.value : Chosen::combine(a.value, b.value), a.has_head | b.has_head};
    }
    static __device__ Value load(Index i, T*, const T* from, const unsigned* heads, bool) {
        return {Chosen::combine(Chosen::identity(), from[i]), heads[i / 32] >> unsigned(i) % 32 & 1};
    }
    static __device__ void store(
        Index i, Value before, Value own, T* out, const T*, const unsigned*, bool is_inclusive) {
        out[i] = is_inclusive ? combine(before, own).value : own.has_head ? Chosen::identity() : before.value;
    }
};
