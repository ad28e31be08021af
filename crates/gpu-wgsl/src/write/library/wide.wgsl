// 64-bit integers as a low and a high word, even where the adapter has `u64`. NVIDIA's driver 580 narrows that type's
// products and comparisons wrongly, and a GPU's own arithmetic is on words anyway.

alias Wide = vec2<u32>;

fn join64(low: u32, high: u32) -> Wide {
    return vec2(low, high);
}

fn low64(a: Wide) -> u32 {
    return a.x;
}

fn high64(a: Wide) -> u32 {
    return a.y;
}

fn equal64(a: Wide, b: Wide) -> bool {
    return all(a == b);
}

fn less64(a: Wide, b: Wide) -> bool {
    return select((a.y < b.y), (a.x < b.x), a.y == b.y);
}

fn less_signed64(a: Wide, b: Wide) -> bool {
    return select((i32(a.y) < i32(b.y)), (a.x < b.x), a.y == b.y);
}

fn add64(a: Wide, b: Wide) -> Wide {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

fn sub64(a: Wide, b: Wide) -> Wide {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn mul64(a: Wide, b: Wide) -> Wide {
    return vec2(a.x * b.x, mul_high(a.x, b.x) + a.x * b.y + a.y * b.x);
}

// A count that wraps below zero is a large one, so the terms that do not apply vanish.
fn shift_left64(a: Wide, count: u32) -> Wide {
    let carried = shift_right(a.x, 32u - count) | shift_left(a.x, count - 32u);
    return vec2(shift_left(a.x, count), shift_left(a.y, count) | carried);
}

fn shift_right64(a: Wide, count: u32) -> Wide {
    let carried = shift_left(a.y, 32u - count) | shift_right(a.y, count - 32u);
    return vec2(shift_right(a.x, count) | carried, shift_right(a.y, count));
}

fn shift_right_signed64(a: Wide, count: u32) -> Wide {
    let sign = vec2(u32(i32(a.y) >> 31u));
    return shift_right64(a ^ sign, count) ^ sign;
}

fn negate64_if(a: Wide, negates: bool) -> Wide {
    return select(a, sub64(join64(0u, 0u), a), negates);
}

fn is_negative64(a: Wide) -> bool {
    return i32(high64(a)) < 0;
}

fn leading_zeros64(a: Wide) -> u32 {
    return select(countLeadingZeros(high64(a)), 32u + countLeadingZeros(low64(a)), high64(a) == 0u);
}

fn div_signed64(a: Wide, b: Wide) -> Wide {
    let size = div_unsigned64(negate64_if(a, is_negative64(a)), negate64_if(b, is_negative64(b)));
    return negate64_if(size, is_negative64(a ^ b));
}

// Rounds once: the bits that do not fit in a word leave a mark in its last.
fn float_of_unsigned64(a: Wide) -> f32 {
    let excess = 32u - countLeadingZeros(high64(a));
    let kept = shift_right64(a, excess);
    let is_exact = equal64(shift_left64(kept, excess), a);
    return float_of_unsigned(low64(kept) | u32(!is_exact)) * bitcast<f32>((127u + excess) << 23u);
}

fn float_of_signed64(a: Wide) -> f32 {
    let size = float_of_unsigned64(negate64_if(a, is_negative64(a)));
    return select(size, -size, is_negative64(a));
}

// The whole part of the size of a float below 2^64.
fn whole_size64(x: f32) -> Wide {
    let exponent = (bitcast<u32>(x) >> 23u) & 0xffu;
    let significand = join64(0u, (bitcast<u32>(x) << 8u) | 0x80000000u);
    return shift_right64(significand, 190u - exponent);
}

fn float_to_unsigned64(x: f32) -> Wide {
    let bits = bitcast<u32>(x);
    let clamped = select(whole_size64(x), join64(0xffffffffu, 0xffffffffu), bits >= 0x5f800000u);
    return select(select(clamped, join64(0u, 0u), i32(bits) < 0), join64(0u, 0x80000000u), is_nan(x));
}

fn float_to_signed64(x: f32) -> Wide {
    let bits = bitcast<u32>(x);
    let limit = select(join64(0u, 0x80000000u), join64(0xffffffffu, 0x7fffffffu), bits <= 0x7f800000u);
    return select(negate64_if(whole_size64(x), i32(bits) < 0), limit, (bits & 0x7fffffffu) >= 0x5f000000u);
}
