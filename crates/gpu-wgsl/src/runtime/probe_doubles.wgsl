// As for floats, finds what the adapter's arithmetic on doubles gets right.

enable wgpu_f64;

@group(0) @binding(0) var<storage, read_write> words: array<u32>;

fn double(word: u32, bits: u64) -> f64 {
    return bitcast<f64>(u64(words[word]) | bits);
}

fn is(x: f64, bits: u64) -> bool {
    return bitcast<u64>(x) == bits;
}

const ONE = 0x3ff0000000000000lu;
const HALF = 0x3fe0000000000000lu;
const MINUS = 0x8000000000000000lu;
const NAN = 0x7ff8000000000000lu;
// The square of 1 + 2^-27 is 1 + 2^-26 + 2^-54.
const ROOT = 0x3ff0000002000000lu;
const MINUS_SQUARE = 0xbff0000004000000lu;
const LAST_TERM = 0x3c90000000000000lu;
// 2^-149, the least subnormal float, and 2^-537, the root of the least subnormal double.
const LEAST_FLOAT = 0x36a0000000000000lu;
const LEAST_ROOT = 0x1e60000000000000lu;

@compute @workgroup_size(1)
fn main() {
    let fused_fma = is(fma(double(0, ROOT), double(1, ROOT), double(2, MINUS_SQUARE)), LAST_TERM);
    let fma_keeps = is(fma(double(0, 6lu), double(1, HALF), double(2, 1lu)), 4lu);

    let adds = is(double(0, 1lu) + double(1, 2lu), 3lu);
    let multiplies = is(double(1, 6lu) * double(2, HALF), 3lu) & is(double(2, 3lu) / double(3, HALF), 6lu);
    let compares = double(0, 1lu) < double(1, 2lu);
    let rounds = is(ceil(double(0, 3lu)), ONE) & is(sqrt(double(1, 1lu)), LEAST_ROOT);
    let keeps_doubles = adds & multiplies & compares & rounds;

    let prefers_numbers = is(min(double(0, NAN), double(1, ONE)), ONE) & is(max(double(2, ONE), double(3, NAN)), ONE);
    let orders_zeros = is(min(double(0, MINUS), double(1, 0lu)), MINUS) & is(min(double(2, 0lu), double(3, MINUS)), MINUS)
        & is(max(double(1, MINUS), double(2, 0lu)), 0lu) & is(max(double(3, 0lu), double(0, MINUS)), 0lu);
    let widens = is(f64(bitcast<f32>(words[0] | 1u)), LEAST_FLOAT);
    let narrows = bitcast<u32>(f32(double(1, LEAST_FLOAT))) == 1u;

    words[0] = u32(fused_fma & fma_keeps);
    words[1] = u32(keeps_doubles);
    words[2] = u32(prefers_numbers & orders_zeros);
    words[3] = u32(widens & narrows);
}
