template <int SIDE> struct Tile {
    static_assert(SIDE % 4 == 0, "a tile is whole quads");
    float at[SIDE];
};
template <int SIDE> __device__ float corner() { return Tile<SIDE + 1>{}.at[0]; }

__global__ void kernel(float* out) { *out = corner<8>(); }
