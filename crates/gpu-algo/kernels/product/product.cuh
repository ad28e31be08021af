// The matrix product: for each row and column, the sum over a depth of A times B.
//
// A strategy says how a block shares out the work: `pipeline.cuh`, `relay.cuh`, `tiles.cuh`, `slices.cuh` and
// `rows.cuh` on a GPU, and `panels.cuh` and `strips.cuh` on a CPU. It knows nothing of where the matrices lie. It reads
// each through a loader, and hands its sums to an epilogue.
//
// There are three types. A loader reads its `Storage` and gives its `Compute`, which is what is staged and
// multiplied. The strategy adds the products up in its `Accumulator`.
//
// A line is a row of A or a column of B, and a level is a place along the depth. On a GPU a loader gives quads, which
// are zero past the end of the depth. What it gives for a line past the last is never stored. There are two kinds:
//
// - One with `IS_DEEP` gives four levels of one line. `line(index)` finds a line, and `load(quads, lines, quad)` loads
//   the levels from `4 * quad` of several.
// - Any other gives one level of four lines. `line(first)` finds the four, and `load(quads, line, level)` loads up
//   to four levels, from one that is a multiple of their number.
//
// On a CPU an epilogue has `store(row, column, sum)`. On a GPU it takes a quad along a row, in two steps, so that many
// wait for memory together: `fetch(row, column)` starts to load what it needs, and `store(fetched, sums)` goes on from
// there. The first column is inside the matrix, and the others may not be.
#pragma once
#include "common.cuh"

template <class X> struct alignas(sizeof(X) < 4 ? 4 * sizeof(X) : 16) Quad {
    X at[4];
};

template <class To, class X> __device__ Quad<To> converted(Quad<X> quad) {
    if constexpr (std::is_same<To, X>::value) return quad;
    else return {{To(quad.at[0]), To(quad.at[1]), To(quad.at[2]), To(quad.at[3])}};
}

// Loads four adjacent elements at once. `from` is aligned as a quad is.
template <class Compute, class Storage> __device__ Quad<Compute> load_quad(const Storage* from) {
    return converted<Compute>(*reinterpret_cast<const Quad<Storage>*>(from));
}

// A quad as it lies in memory. Nothing waits for its load until an element is taken out.
template <class X> struct alignas(Quad<X>) RawQuad {
    unsigned words[sizeof(X)];

    __device__ X operator[](unsigned index) const {
        Quad<X> quad;
        memcpy(&quad, this, sizeof quad);
        return quad.at[index];
    }
};

template <class X> __device__ RawQuad<X> raw(Quad<X> quad) {
    RawQuad<X> words;
    memcpy(&words, &quad, sizeof words);
    return words;
}

// A block's share of the results: `HEIGHT` by `WIDTH` of one matrix, which has `rows` by `columns` in all.
template <unsigned HEIGHT, unsigned WIDTH> struct Tile {
    unsigned rows, columns;
    unsigned batch, top, left;

    // Neighbouring blocks share their columns, so that B comes from memory once.
    static __device__ Tile down_first(unsigned rows, unsigned columns) {
        const unsigned down = (rows - 1) / HEIGHT + 1;
        const unsigned across = (columns - 1) / WIDTH + 1;
        const unsigned block = block_index();
        return {rows, columns, block / down / across, block % down * HEIGHT, block / down % across * WIDTH};
    }

    // Neighbouring blocks share their rows, so that A comes from memory once.
    static __device__ Tile across_first(unsigned rows, unsigned columns) {
        const unsigned down = (rows - 1) / HEIGHT + 1;
        const unsigned across = (columns - 1) / WIDTH + 1;
        const unsigned block = block_index();
        return {rows, columns, block / across / down, block / across % down * HEIGHT, block % across * WIDTH};
    }

    // The blocks that run at once cover a patch that is about square, so that the cache holds the lines of both.
    static __device__ Tile in_bands(unsigned rows, unsigned columns) {
        constexpr unsigned BAND = 16;
        const unsigned down = (rows - 1) / HEIGHT + 1;
        const unsigned across = (columns - 1) / WIDTH + 1;
        const unsigned batch = block_index() / (down * across), own = block_index() % (down * across);
        const unsigned first = own / (BAND * across) * BAND, in_band = own - first * across;
        const unsigned band = lesser(down - first, BAND);
        return {rows, columns, batch, (first + in_band % band) * HEIGHT, in_band / band * WIDTH};
    }
};
