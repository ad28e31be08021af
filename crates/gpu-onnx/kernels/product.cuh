// Matrix products and convolutions: for each batch, row and column, the sum over `depth` of A times B.
// A has no stride along the columns, and B has none along the rows.
#pragma once
#include "job.cuh"

// The operands after `out`. The next `BOUNDS` have no memory: they are A's coordinates along its padded axes.
enum { A = 1, B = 2, FIRST_BOUND = 3 };

struct Columns {
    unsigned len;
    Offsets strides;
    // How far B moves from one block's columns to the next's, which differs once it is packed.
    int panel_stride;
};

// A block's share. Neighbouring blocks have the same columns, so that B comes from memory once.
struct Tile {
    unsigned top, left, panel, batch;

    __device__ Tile(const Space& rows, const Columns& columns, unsigned height, unsigned width) {
        const unsigned down = (rows.len - 1) / height + 1, across = (columns.len - 1) / width + 1;
        top = block_index() % down * height;
        panel = block_index() / down % across;
        left = panel * width;
        batch = block_index() / down / across;
    }
};
