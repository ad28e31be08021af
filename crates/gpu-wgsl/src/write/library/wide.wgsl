// What is built on the 64-bit integers of either wide_native.wgsl or wide_pairs.wgsl.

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
    return f32(low64(kept) | u32(!is_exact)) * bitcast<f32>((127u + excess) << 23u);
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
