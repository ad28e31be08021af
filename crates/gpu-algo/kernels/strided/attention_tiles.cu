// Attention on a GPU's matrix units. A block has a tile of queries that share their keys, and goes through those a tile
// at a time. The scores never leave the registers, where a lane has some of two rows.
#include "strided/attention.cu"
#include "units/instructions.cuh"

typedef FACTOR Factor;
constexpr float LOG2_E = 1.44269504f;

// A head is padded with zeros to a width that the instructions have, and to whole bands in a slab.
constexpr unsigned KEY_STEPS = (KEY_WIDTH + 15) / 16, KEY_BANDS = (KEY_WIDTH - 1) / BAND_COLUMNS + 1;
constexpr unsigned VALUE_BANDS = (VALUE_WIDTH - 1) / BAND_COLUMNS + 1;
constexpr unsigned RESULT_WIDTH = VALUE_WIDTH <= 32 ? 32 : VALUE_BANDS * BAND_COLUMNS;

__device__ inline float power_of_two(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ inline unsigned pair_of(float low, float high) {
    unsigned both;
    if constexpr (std::is_same<Factor, __half>::value)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
    return both;
}

// Folds what the four lanes that share a row have.
template <class Fold> __device__ float row_total(float own) {
    own = Fold::combine(own, __shfl_xor_sync(ALL_LANES, own, 1));
    return Fold::combine(own, __shfl_xor_sync(ALL_LANES, own, 2));
}

// The key that a line of a slab has. Of each 16, a lane then gets four neighbours, and loads their mask at once.
__device__ inline unsigned key_at(unsigned line) {
    return line / 16 * 16 + line % 8 / 2 * 4 + line / 8 % 2 * 2 + line % 2;
}

// Starts to copy `KEYS` heads of `WIDTH` elements, of which `real` exist, into a slab.
template <unsigned KEYS, unsigned WIDTH, unsigned THREADS, class Storage>
__device__ void copy_heads(Chunk* slab, const Storage* first, int stride, unsigned real) {
    constexpr unsigned TOGETHER = THREADS / LINE_CHUNKS;
    const unsigned own_line = threadIdx.x / LINE_CHUNKS, own_chunk = threadIdx.x % LINE_CHUNKS;
#pragma unroll
    for (unsigned band = 0; band * BAND_COLUMNS < WIDTH; ++band) {
        const unsigned element = band * BAND_COLUMNS + 8 * own_chunk;
#pragma unroll
        for (unsigned line = 0; line < KEYS; line += TOGETHER) {
            const unsigned key = key_at(own_line) + line;
            const bool is_real = key < real && (WIDTH % BAND_COLUMNS == 0 || element < WIDTH);
            const int offset = is_real ? int(key) * stride + int(element) : 0;
            start_copy(
                slab + (band * KEYS + line) * LINE_CHUNKS + slot(own_line, own_chunk), {first + offset, is_real});
        }
    }
}

// The softmax of a lane's two rows so far.
struct Softmax {
    // Until a row has a score its peak is the least float, and not minus infinity, so that differences are never NaN.
    float peaks[2] = {-3.4028235e38f, -3.4028235e38f}, totals[2] = {};
    // What the sums so far have to be multiplied by, since the peaks last rose.
    float corrections[2];

    // Turns scores into weights. A score counts as `scale` times itself, and that is positive.
    template <unsigned COUNT> __device__ void weigh(float (&scores)[COUNT], float scale) {
#pragma unroll
        for (unsigned row = 0; row < 2; ++row) {
            float peak = peaks[row];
#pragma unroll
            for (unsigned k = 0; k < COUNT / 2; ++k) peak = fmaxf(peak, scores[k / 2 * 4 + 2 * row + k % 2]);
            peak = row_total<Peak>(peak);
            const float rate = scale * LOG2_E;
            corrections[row] = power_of_two((peaks[row] - peak) * rate);
            peaks[row] = peak;
            // One fused operation is exact enough for products of halves, but a mask may be as large as a float.
            const float shift = fminf(-peak * rate, 3e38f);
            float total = 0;
#pragma unroll
            for (unsigned k = 0; k < COUNT / 2; ++k) {
                float& score = scores[k / 2 * 4 + 2 * row + k % 2];
                score = power_of_two(IS_ONLY_SCALED ? fmaf(score, rate, shift) : (score - peak) * rate);
                total += score;
            }
            totals[row] = totals[row] * corrections[row] + total;
        }
    }
};

// With `IS_WHOLE`, what `finish` loads is whole quads.
template <unsigned HEIGHT, unsigned KEYS, unsigned RESIDENT, bool IS_WHOLE>
__global__ void __launch_bounds__(2 * HEIGHT, RESIDENT)
    attend_tiles(Space batches, Space rows, Space keys, float scale, Offsets start, Words words, PARAMETERS) {
#if __CUDA_ARCH__ >= 800
    constexpr unsigned THREADS = 2 * HEIGHT;
    constexpr unsigned KEY_CHUNKS = KEY_BANDS * KEYS * LINE_CHUNKS, VALUE_CHUNKS = VALUE_BANDS * KEYS * LINE_CHUNKS;
    Chunk* const query_slab = all_chunks;
    Chunk* const key_slabs = query_slab + KEY_BANDS * HEIGHT * LINE_CHUNKS;
    Chunk* const value_slabs = key_slabs + 2 * KEY_CHUNKS;

    // Later queries see more keys, so their blocks start first.
    const unsigned tiles = (rows.len - 1) / HEIGHT + 1;
    if (block_index() >= tiles * batches.len) return;
    const unsigned top = (IS_CAUSAL ? tiles - 1 - block_index() / batches.len : block_index() % tiles) * HEIGHT;
    const Offsets corner = locate(batches, IS_CAUSAL ? block_index() % batches.len : block_index() / tiles, start);
    // Rows past the last repeat it.
    const auto locate_row = [&](unsigned row) { return locate(rows, min(top + row, rows.len - 1), corner); };
    const KeyRange range(keys.len, locate_row(HEIGHT - 1));
    const unsigned seen_by_all = KeyRange(keys.len, locate_row(0)).end;

    const Offsets& key_strides = keys.strides[0];
    const auto copy_keys = [&](unsigned first, unsigned side) {
        const auto* const from = KEY_DATA + (corner.at[KEY] + int(first) * key_strides.at[KEY]);
        copy_heads<KEYS, KEY_WIDTH, THREADS>(
            key_slabs + side * KEY_CHUNKS, from, key_strides.at[KEY], range.end - first);
    };
    const auto copy_values = [&](unsigned first, unsigned side) {
        const auto* const from = VALUE_DATA + (corner.at[VALUE] + int(first) * key_strides.at[VALUE]);
        copy_heads<KEYS, VALUE_WIDTH, THREADS>(
            value_slabs + side * VALUE_CHUNKS, from, key_strides.at[VALUE], range.end - first);
    };
    if (range.first < range.end) copy_keys(range.first, 0);
    commit_copies();
#pragma unroll
    for (unsigned row = threadIdx.x / LINE_CHUNKS, turn = 0; turn < 4; ++turn, row += HEIGHT / 4) {
        const auto* const query = QUERY_DATA + locate_row(row).at[QUERY];
#pragma unroll
        for (unsigned band = 0; band < KEY_BANDS; ++band) {
            const unsigned chunk = threadIdx.x % LINE_CHUNKS, element = band * BAND_COLUMNS + 8 * chunk;
            Chunk loaded = {};
            if (element < KEY_WIDTH)
                loaded = chunk_of<Factor>(load_quad<Factor>(query + element), load_quad<Factor>(query + element + 4));
            query_slab[slot(band * HEIGHT + row, chunk)] = loaded;
        }
    }

    const unsigned own_row = threadIdx.x / 32 * WARP_ROWS + threadIdx.x % 32 / 4, own_column = threadIdx.x % 4 * 2;
    const Offsets own[] = {locate_row(own_row), locate_row(own_row + 8)};
    const KeyRange own_ranges[] = {{keys.len, own[0]}, {keys.len, own[1]}};
    Softmax softmax;
    float scores[KEYS / 2], sums[RESULT_WIDTH / 2] = {};
    unsigned weights[KEYS / 16][4];

    const auto start_scores = [&](unsigned side) {
        open_products();
#pragma unroll
        for (unsigned step = 0; step < KEY_STEPS; ++step) {
            const unsigned band = step / STEPS_IN_LINE;
            const Strip queries = {query_slab, band * HEIGHT + threadIdx.x / 128 * 64, step % STEPS_IN_LINE, 0};
            const Strip own_keys = {key_slabs + side * KEY_CHUNKS, band * KEYS, step % STEPS_IN_LINE, 0};
            start_product<Factor, true, true>(scores, queries, own_keys, step == 0);
        }
        commit_products();
    };
    const auto start_sums = [&](unsigned side) {
        open_products();
#pragma unroll
        for (unsigned step = 0; step < KEYS / 16; ++step) {
            start_product<Factor>(sums, weights[step], {value_slabs + side * VALUE_CHUNKS, 0, step, KEYS});
        }
        commit_products();
    };
    // A lane's scores are in quads of neighbouring keys, which its two rows have in turn.
    const auto places_of = [&](unsigned first, unsigned quad) {
        const unsigned key = min(first + key_at(own_column) + quad / 2 * 16, keys.len - (IS_WHOLE ? 4 : 1));
        return Four<IS_WHOLE>{moved(own[quad % 2], lane_strides(key_strides), key), &key_strides, keys.len - key};
    };
    // Whole quads arrive while the scores are computed. Others would take too many registers for that.
    Loaded early[IS_WHOLE ? KEYS / 8 : 1];
    const auto load_early = [&](unsigned first) {
        if constexpr (IS_WHOLE)
            static_for<KEYS / 8>(
                [&](auto quad) { early[quad.value] = load_for_finish(places_of(first, quad.value), ARGUMENTS); });
    };
    const auto weigh_scores = [&](unsigned first) {
        settle(scores);
        const auto key_of = [&](unsigned k) { return first + key_at(own_column) + key_at(k / 4 * 8 + k % 2); };
        if constexpr (!IS_ONLY_SCALED) {
            static_for<KEYS / 8>([&](auto index) {
                const unsigned quad = index.value, first_score = quad / 2 * 8 + quad % 2 * 2;
                const auto places = places_of(first, quad);
                const Loaded loaded = IS_WHOLE ? early[IS_WHOLE * quad] : load_for_finish(places, ARGUMENTS);
#pragma unroll
                for (unsigned k = 0; k < 4; ++k) {
                    float& score = scores[first_score + k / 2 * 4 + k % 2];
                    score = finish(score * scale, loaded, k, places[k], words, ARGUMENTS);
                }
            });
        }
        if (first + KEYS > seen_by_all) {
#pragma unroll
            for (unsigned k = 0; k < KEYS / 2; ++k)
                scores[k] = key_of(k) < own_ranges[k / 2 % 2].end ? scores[k] : Peak::identity();
        }
        softmax.weigh(scores, IS_ONLY_SCALED ? scale : 1);
    };
    // The sums of a square are laid out as A's operands are.
    const auto round_weights = [&] {
#pragma unroll
        for (unsigned k = 0; k < KEYS / 4; ++k) weights[k / 4][k % 4] = pair_of(scores[2 * k], scores[2 * k + 1]);
    };
    // A tile's values are a round behind its keys, so that one product runs while the other's scores are weighed.
    const auto start_round = [&](unsigned first, unsigned side) {
        if (first + KEYS < range.end) copy_keys(first + KEYS, side ^ 1);
        copy_values(first, side);
        commit_copies();
    };

    if (range.first < range.end) {
        load_early(range.first);
        wait_for_copies<0>();
        start_scores(0);
        start_round(range.first, 0);
        wait_for_products<0>();
        weigh_scores(range.first);
        round_weights();
        unsigned side = 1;
#pragma unroll 1
        for (unsigned first = range.first + KEYS; first < range.end; first += KEYS, side ^= 1) {
            load_early(first);
            wait_for_copies<0>();
            start_scores(side);
            start_sums(side ^ 1);
            start_round(first, side);
            wait_for_products<1>();
            weigh_scores(first);
            wait_for_products<0>();
            settle(sums);
#pragma unroll
            for (unsigned k = 0; k < RESULT_WIDTH / 2; ++k) sums[k] *= softmax.corrections[k / 2 % 2];
            round_weights();
        }
        wait_for_copies<0>();
        start_sums(side ^ 1);
        wait_for_products<0>();
        settle(sums);
    }

#pragma unroll
    for (unsigned row = 0; row < 2; ++row) {
        const float total = row_total<Sum<float>>(softmax.totals[row]);
        if (top + own_row + 8 * row >= rows.len) continue;
        const float factor = scale_of(total, own_ranges[row]);
        OUT* const result = out + own[row].at[0];
        struct alignas(2 * sizeof(OUT)) Pair {
            OUT first, second;
        };
#pragma unroll
        for (unsigned square = 0; square < VALUE_WIDTH / 8; ++square) {
            const float* const pair = sums + 4 * square + 2 * row;
            *reinterpret_cast<Pair*>(result + 8 * square + own_column) = {
                OUT(scaled(pair[0], factor)), OUT(scaled(pair[1], factor))};
        }
        if (own_column == 0) store_share(result, softmax.peaks[row] * (IS_ONLY_SCALED ? scale : 1), total);
    }
#endif
}
