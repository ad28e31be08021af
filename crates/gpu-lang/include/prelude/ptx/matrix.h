// The warp's matrix instructions, in NVIDIA's layout.
//
// A matrix is made of tiles of eight rows, and a tile takes one register in each lane. Each row belongs to a quad of
// four neighbouring lanes, which hold its columns in order.

inline unsigned __ptx_tile_row() { return __gpu_lane() / 4; }
inline unsigned __ptx_lane_in_quad() { return __gpu_lane() % 4; }

// Transposes a tile of 16-bit numbers.
inline unsigned __ptx_movmatrix(unsigned pair) {
    const unsigned column = __ptx_tile_row(), first_lane = 8 * __ptx_lane_in_quad() + column / 2;
    const unsigned low = __gpu_move(~0u, pair, first_lane), high = __gpu_move(~0u, pair, first_lane + 4);
    return column % 2 ? low >> 16 | (high & 0xffff0000) : (low & 0xffff) | high << 16;
}

// Each run of eight lanes has the addresses of one tile's rows.
inline unsigned* __ptx_place_in_tile(unsigned row_address, int tile) {
    const unsigned row = __gpu_move(~0u, row_address, 8 * tile + __ptx_tile_row());
    return (unsigned*)__cvta_shared_to_generic(row + 4 * __ptx_lane_in_quad());
}
// A GPU does each of these for the whole warp at once, and kernels rely on that to order them with other accesses.
template <__ptx_flags Flags, int Count> inline __ptx_vector<unsigned, Count> __ptx_ldmatrix(unsigned row_address) {
    __ptx_vector<unsigned, Count> tiles;
    __syncwarp();
#pragma unroll
    for (int tile = 0; tile < Count; tile++) {
        tiles.at[tile] = *__ptx_place_in_tile(row_address, tile);
        if constexpr (bool(Flags & __PTX_TRANS)) tiles.at[tile] = __ptx_movmatrix(tiles.at[tile]);
    }
    __syncwarp();
    return tiles;
}
template <__ptx_flags Flags, int Count>
inline void __ptx_stmatrix(unsigned row_address, __ptx_vector<unsigned, Count> tiles) {
    __syncwarp();
#pragma unroll
    for (int tile = 0; tile < Count; tile++) {
        if constexpr (bool(Flags & __PTX_TRANS)) tiles.at[tile] = __ptx_movmatrix(tiles.at[tile]);
        *__ptx_place_in_tile(row_address, tile) = tiles.at[tile];
    }
    __syncwarp();
}

// Adds the products of the numbers in two registers.
template <class A, class B, __ptx_flags Flags, class Sum, class Register>
inline Sum __ptx_dot(Sum sum, Register a, Register b) {
    if constexpr (std::is_same_v<A, double>) {
        return fma(a, b, sum);
    } else if constexpr (std::is_same_v<A, __ptx_b1>) {
        return sum + __popc(Flags & __PTX_AND ? a & b : a ^ b);
    } else {
#pragma unroll
        for (int i = 0; i < 32 / __ptx_part_width<A>(); i++) sum += __ptx_part_of<A>(a, i) * __ptx_part_of<B>(b, i);
        return sum;
    }
}

// B is transposed, so a quad holds a column of it. A lane computes two neighbouring sums in each tile of the result.
// With 16 rows, the tiles of A alternate between the upper and the lower eight.
template <class A, class B, __ptx_flags Flags, class Sum, class Register, int InA, int InB>
inline void __ptx_add_product(Sum* sums, __ptx_vector<Register, InA> a, __ptx_vector<Register, InB> b) {
    constexpr int tiles = InA / InB;
#if __GPU_MATRIX_UNITS__
    if constexpr (std::is_same_v<A, __ptx_f16> && InA == 4 && InB == 2) return __gpu_matrix_product(sums, a.at, b.at);
#endif
    // Left as a loop, since a kernel may have hundreds of these.
#pragma unroll 1
    for (unsigned lane = 0; lane < 4; lane++) {
#pragma unroll
        for (int k = 0; k < InB; k++) {
            const Register left = __gpu_move(~0u, b.at[k], 8 * __ptx_lane_in_quad() + lane);
            const Register right = __gpu_move(~0u, b.at[k], 8 * __ptx_lane_in_quad() + 4 + lane);
#pragma unroll
            for (int tile = 0; tile < tiles; tile++) {
                const Register row = __gpu_move(~0u, a.at[k * tiles + tile], 4 * __ptx_tile_row() + lane);
                sums[2 * tile] = __ptx_dot<A, B, Flags>(sums[2 * tile], row, left);
                sums[2 * tile + 1] = __ptx_dot<A, B, Flags>(sums[2 * tile + 1], row, right);
            }
        }
    }
}

template <class D, class A, class B, class C, __ptx_flags Flags, int Results, class Register, int InA, int InB, int InC>
inline __ptx_vector<Register, Results> __ptx_mma(
    __ptx_vector<Register, InA> a, __ptx_vector<Register, InB> b, __ptx_vector<Register, InC> c) {
    using Sum = std::conditional_t<std::is_class_v<D>, float, D>;
    constexpr int tiles = InA / InB, count = 2 * tiles;
    static_assert(
        InA == tiles * InB && InC * sizeof(Register) == count * sizeof(C) &&
            Results * sizeof(Register) == count * sizeof(D),
        "the operands of this `mma` do not fit its shape");

    Sum sums[count];
#pragma unroll
    for (int i = 0; i < count; i++) {
        if constexpr (std::is_class_v<C>) sums[i] = C::part(c.at[i / 2], i % 2);
        else sums[i] = Flags & __PTX_SATFINITE ? 0 : __ptx_read<C>(c.at[i]);
    }
    __ptx_add_product<A, B, Flags>(sums, a, b);

    __ptx_vector<Register, Results> d;
#pragma unroll
    for (int i = 0; i < Results; i++) {
        if constexpr (std::is_class_v<D>)
            d.at[i] = __ptx_narrow<D, 0>(sums[2 * i], 0) | __ptx_narrow<D, 0>(sums[2 * i + 1], 1);
        else if constexpr (bool(Flags & __PTX_SATFINITE)) d.at[i] = __ptx_add<int, __PTX_SAT>(sums[i], c.at[i]);
        else d.at[i] = __ptx_read<Register>(sums[i]);
    }
    return d;
}
