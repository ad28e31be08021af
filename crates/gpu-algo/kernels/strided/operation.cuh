// What the families over strided tensors share. Two generated headers describe an operation: `shape.h` has its counts
// and types, and `terms.h` has its fused functions. `element` gives what the family works on, and `finish` makes what
// is stored of the family's result.
//
// A kernel walks spaces of indices, and follows an offset for each operand. Operand 0 is `out`. Sizes and strides
// are all arguments, so one kernel serves every shape and layout.
#pragma once
#include "collectives.cuh"
#include "functions.cuh"
#include "product/product.cuh"
#include "shape.h"

struct Offsets {
    int at[OPERANDS];
};

// The scalars that the terms use.
struct Words {
    unsigned at[WORD_COUNT];
};

// Axis 0 is the innermost, and there are `runs` of it. Axes from `rank` on have no strides.
struct Space {
    unsigned rank, len, runs, sizes[RANK];
    Offsets strides[RANK];
#if DIVIDES_BY_PRODUCTS
    unsigned reciprocals[RANK], shifts[RANK];

    // The index is below 2^31.
    __device__ unsigned quotient(unsigned index, unsigned axis) const {
        return (__umulhi(index, reciprocals[axis]) + index) >> shifts[axis];
    }
#else
    __device__ unsigned quotient(unsigned index, unsigned axis) const { return index / sizes[axis]; }
#endif
};

__device__ inline Offsets moved(Offsets from, const Offsets& strides, unsigned steps) {
#pragma unroll
    for (unsigned k = 0; k < OPERANDS; ++k) from.at[k] += strides.at[k] * int(steps);
    return from;
}

// An operand's stride between neighbouring threads, if the kernel is compiled for that. Otherwise it is negative.
__device__ inline int known_stride(unsigned operand) {
    constexpr int KNOWN[OPERANDS] = {LANE_STRIDES};
    return KNOWN[operand];
}

// Those strides, with the known ones as constants.
__device__ inline Offsets lane_strides(Offsets strides) {
#pragma unroll
    for (unsigned k = 0; k < OPERANDS; ++k) strides.at[k] = known_stride(k) < 0 ? strides.at[k] : known_stride(k);
    return strides;
}

// With a `FIRST` of 1, the index counts runs.
template <unsigned FIRST = 0> __device__ Offsets locate(const Space& space, unsigned index, Offsets from) {
#pragma unroll
    for (unsigned axis = FIRST; axis < RANK; ++axis) {
        unsigned outer = 0;
        if (axis + 1 < RANK && axis + 1 < space.rank) outer = space.quotient(index, axis);
        from = moved(from, space.strides[axis], index - outer * space.sizes[axis]);
        index = outer;
    }
    return from;
}

// Calls `visit` for one of the `RESULTS` shares of a block's places in a space. A share has `ITEMS` places.
// On a CPU a block stays in one run, so that its lanes' offsets are a stride apart and need no division.
template <class Visit> __device__ void for_own_places(const Space& space, Offsets start, unsigned lane, Visit visit) {
    if constexpr (FOLLOWS_RUNS) {
        const unsigned blocks = (space.sizes[0] - 1) / (RESULTS * ITEMS) + 1;
        const unsigned run = block_index() / blocks, first = block_index() % blocks * (RESULTS * ITEMS);
        if (run >= space.runs) return;
        const Offsets corner = locate<1>(space, run, start);
        const Offsets strides = RESULTS > 1 ? lane_strides(space.strides[0]) : space.strides[0];
        const unsigned end = min(first + RESULTS * ITEMS, space.sizes[0]);
#pragma unroll 1
        for (unsigned strip = first; strip < end; strip += RESULTS) {
            if (strip + lane < end) visit(moved(corner, strides, strip + lane));
        }
    } else {
#pragma unroll
        for (unsigned item = 0; item < ITEMS; ++item) {
            const unsigned index = (block_index() * ITEMS + item) * RESULTS + lane;
            if (index < space.len) visit(locate(space, index, start));
        }
    }
}

// Calls `visit` with the offsets of this thread's slice of a space that `SHARERS` threads share, and with their
// indices along a run.
template <class Visit> __device__ void for_own_slice(const Space& space, Offsets start, Visit visit) {
    const Offsets strides = RESULTS > 1 ? space.strides[0] : lane_strides(space.strides[0]);
#pragma unroll 1
    for (unsigned run = 0; run < space.runs; ++run) {
        const Offsets corner = locate<1>(space, run, start);
#pragma unroll 4
        for (unsigned first = 0; first < space.sizes[0]; first += SHARERS) {
            const unsigned index = first + (SHARERS > 1 ? threadIdx.x / RESULTS : 0);
            if (index < space.sizes[0]) visit(moved(corner, strides, index), index);
        }
    }
}

template <class X> __device__ X word(const Words& words, unsigned index) {
    if constexpr (sizeof(X) == 8) return op::bitcast<X>(words.at[index] | Length(words.at[index + 1]) << 32);
    else if constexpr (sizeof(X) == 4) return op::bitcast<X>(words.at[index]);
    else if constexpr (sizeof(X) == 2) return op::bitcast<X>((unsigned short)words.at[index]);
    else return X(words.at[index]);
}

// Two 4-bit integers, the low one first.
template <class X> struct Nibbles {
    X both;
};

template <class X> __device__ X load(const X* data, int offset) { return data[offset]; }

template <class X> __device__ X load(const Nibbles<X>* data, int offset) {
    const unsigned both = data[offset >> 1].both;
    return X(offset & 1 ? both : both << 4) >> 4;
}

// Up to four places that are the lanes' `strides` apart. Those past the last repeat it. With `IS_WHOLE` there are four,
// and an operand whose stride is 1 has them in one aligned quad. With `NARROWS_STORES` too, `out` is such an operand.
template <bool IS_WHOLE> struct Four {
    Offsets first;
    const Offsets* strides;
    unsigned remaining;

    __device__ unsigned count() const { return IS_WHOLE ? 4 : min(remaining, 4u); }
    __device__ Offsets operator[](unsigned index) const {
        return moved(first, lane_strides(*strides), min(index, count() - 1));
    }

    // Whether an operand's elements there are one quad of memory.
    template <class X> __device__ bool is_quad(const X* data, int operand) const {
        if (IS_WHOLE && NARROWS_STORES && operand == 0) return true;
        if (lane_strides(*strides).at[operand] != 1) return false;
        return IS_WHOLE || (count() == 4 && size_t(data + first.at[operand]) % alignof(Quad<X>) == 0);
    }
};

template <class Storage, class Places>
__device__ auto load_four(const Storage* data, const Places& places, int operand) {
    typedef decltype(load(data, 0)) X;
    if constexpr (std::is_same<X, Storage>::value) {
        if (places.is_quad(data, operand)) return *reinterpret_cast<const RawQuad<X>*>(data + places.first.at[operand]);
    }
    Quad<X> quad;
#pragma unroll
    for (unsigned k = 0; k < 4; ++k) quad.at[k] = load(data, places[k].at[operand]);
    return raw(quad);
}

template <class X, class Places> __device__ void store_four(X* out, const Places& places, Quad<X> quad) {
    if (places.is_quad(out, 0)) {
        *reinterpret_cast<RawQuad<X>*>(out + places.first.at[0]) = raw(quad);
        return;
    }
#pragma unroll
    for (unsigned k = 0; k < 4; ++k) {
        if (k < places.count()) out[places[k].at[0]] = quad.at[k];
    }
}

// An index into one axis of a gather's data or a scatter's result.
struct Pick {
    int index, size, stride;
};

template <class... Picks> __device__ bool are_inside(Picks... picks) {
    return (... & (unsigned(picks.index) < unsigned(picks.size)));
}

template <class... Picks> __device__ int shift_of(Picks... picks) {
    return are_inside(picks...) ? (... + (picks.index * picks.stride)) : -1;
}

template <class Storage, class X, class... Picks>
__device__ X gather(const Storage* data, int offset, X outside, Picks... picks) {
    if (!are_inside(picks...)) return outside;
    return load(data, (offset + ... + (picks.index * picks.stride)));
}

template <class X> __device__ X check(X value, bool is_right, unsigned* fault) {
    if (!is_right) *fault = 1;
    return value;
}

#include "terms.h"
