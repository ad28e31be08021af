// Finds what the adapter's float arithmetic gets right. Each word is set to 1 if its test passes.

@group(0) @binding(0) var<storage, read_write> words: array<u32>;

// The words start as zeros, which the compiler cannot know. Each operand reads its own, so that none is shared.
fn float(word: u32, bits: u32) -> f32 {
    return bitcast<f32>(words[word] | bits);
}

fn is(x: f32, bits: u32) -> bool {
    return bitcast<u32>(x) == bits;
}

fn packs(bits: u32, half: u32) -> bool {
    return pack2x16float(vec2(float(7, bits), 0.0)) == half;
}

fn converts(whole: u32, bits: u32) -> bool {
    return is(f32(words[8] | whole), bits);
}

const ONE = 0x3f800000u;
const HALF = 0x3f000000u;
const MINUS = 0x80000000u;
const NAN = 0x7fc00000u;
// The square of 1 + 2^-12 is 1 + 2^-11 + 2^-24, whose last term only a fused operation keeps.
const ROOT = 0x3f800800u;
const MINUS_SQUARE = 0xbf801000u;
const LAST_TERM = 0x33800000u;

@compute @workgroup_size(1)
fn main() {
    let fused_fma = is(fma(float(0, ROOT), float(1, ROOT), float(2, MINUS_SQUARE)), LAST_TERM);
    let fuses_constants = is(fma(0x1.001p0f, 0x1.001p0f, float(9, MINUS_SQUARE)), LAST_TERM);
    let fma_keeps = is(fma(float(0, 6u), float(1, HALF), float(2, 1u)), 4u);
    let sum_is_fused = is(float(3, ROOT) * float(4, ROOT) + float(5, MINUS_SQUARE), LAST_TERM);
    let fused_sum_keeps = is(float(3, 6u) * float(4, HALF) + float(5, 1u), 4u);

    let adds = is(float(0, 1u) + float(1, 2u), 3u);
    let multiplies = is(float(1, 0x800000u) * float(2, HALF), 0x400000u) & is(float(1, 6u) * float(2, HALF), 3u);
    let compares = (float(0, 1u) < float(1, 2u)) & !(float(2, 1u) == float(3, 0u));
    let signs = is(-float(4, 1u), MINUS | 1u) & is(abs(float(5, MINUS | 2u)), 2u);
    let rounds = is(ceil(float(0, 3u)), ONE) & is(floor(float(1, MINUS | 3u)), MINUS | ONE);
    let keeps_floats = adds & multiplies & compares & signs & rounds;

    let prefers_numbers = is(min(float(0, NAN), float(1, ONE)), ONE) & is(min(float(2, ONE), float(3, NAN)), ONE)
        & is(max(float(1, NAN), float(2, ONE)), ONE) & is(max(float(3, ONE), float(4, NAN)), ONE);
    let orders_zeros = is(min(float(0, MINUS), float(1, 0u)), MINUS) & is(min(float(2, 0u), float(3, MINUS)), MINUS)
        & is(max(float(1, MINUS), float(2, 0u)), 0u) & is(max(float(3, 0u), float(4, MINUS)), 0u);
    let extremes_keep = is(min(float(0, 2u), float(1, 1u)), 1u) & is(max(float(2, 2u), float(3, 1u)), 2u);
    let keeps_halves = is(unpack2x16float(words[0] | 1u).x, LAST_TERM);

    let packs_ties = packs(0x3f801000u, 0x3c00u) & packs(0x3f803000u, 0x3c02u) & packs(0xbf801001u, 0xbc01u);
    let packs_small = packs(0x33000000u, 0u) & packs(0x33000001u, 1u) & packs(0x33c00000u, 2u)
        & packs(0x387fe000u, 0x400u) & packs(MINUS | 1u, 0x8000u);
    let packs_large = packs(0x477fefffu, 0x7bffu) & packs(0x477ff000u, 0x7c00u) & packs(0x7f000000u, 0x7c00u)
        & packs(0xff800000u, 0xfc00u);

    let converts_near_ties = converts(0xc0000081u, 0x4f400001u) & converts(0xc000017fu, 0x4f400001u);
    let converts_ties = converts(0xc0000080u, 0x4f400000u) & converts(0xc0000180u, 0x4f400002u);

    // A driver may take its float controls and not heed them.
    let small = float(0, LAST_TERM);
    let large = float(1, 0x4b000000u);
    let keeps_order = is((small + large) - large, 0u) & is((float(2, ROOT) + 0x1p23f) - 0x1p23f, ONE);
    let keeps_zeros = is(0.0 - float(3, 0u), 0u) & is(float(4, MINUS) + 0.0, 0u);
    let keeps_nans = (bitcast<u32>(float(5, NAN) * 0.0) & ~MINUS) > 0x7f800000u;

    words[9] = u32(fuses_constants);
    words[8] = u32(converts_near_ties & converts_ties);
    words[7] = u32(packs_ties & packs_small & packs_large);
    words[6] = u32(keeps_order & keeps_zeros & keeps_nans);
    words[0] = u32(fused_fma);
    words[1] = u32(fused_fma & fma_keeps);
    words[2] = u32(sum_is_fused & fused_sum_keeps);
    words[3] = u32(prefers_numbers & orders_zeros & (extremes_keep | !keeps_floats));
    words[4] = u32(keeps_halves);
    words[5] = u32(keeps_floats);
}
