// 64-bit integers where the adapter has them.

alias Wide = u64;

fn join64(low: u32, high: u32) -> Wide {
    return (u64(high) << 32u) | u64(low);
}

fn low64(a: Wide) -> u32 {
    return u32(a);
}

fn high64(a: Wide) -> u32 {
    return u32(a >> 32u);
}

fn equal64(a: Wide, b: Wide) -> bool {
    return a == b;
}

fn less64(a: Wide, b: Wide) -> bool {
    return a < b;
}

// By halves, since NVIDIA's driver 580 is suspected of losing the sign of a shifted operand.
fn less_signed64(a: Wide, b: Wide) -> bool {
    return (i32(high64(a)) < i32(high64(b))) | ((high64(a) == high64(b)) & (low64(a) < low64(b)));
}

fn add64(a: Wide, b: Wide) -> Wide {
    return a + b;
}

fn sub64(a: Wide, b: Wide) -> Wide {
    return a - b;
}

fn mul64(a: Wide, b: Wide) -> Wide {
    return a * b;
}

fn mul_high(a: u32, b: u32) -> u32 {
    return high64(u64(a) * u64(b));
}

// Most 64-bit quotients are of indices, which a word's far cheaper division serves.
fn div_unsigned64(a: Wide, b: Wide) -> Wide {
    if high64(a | b) == 0u {
        return u64(u32(a) / max(u32(b), 1u));
    }
    return a / max(b, 1lu);
}

fn shift_left64(a: Wide, count: u32) -> Wide {
    return select(0lu, a << (count & 63u), count < 64u);
}

fn shift_right64(a: Wide, count: u32) -> Wide {
    return select(0lu, a >> (count & 63u), count < 64u);
}

fn shift_right_signed64(a: Wide, count: u32) -> Wide {
    return u64(i64(a) >> min(count, 63u));
}
