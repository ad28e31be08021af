// What wide.wgsl takes from `u64`, for an adapter that lacks it.

fn mul_high(a: u32, b: u32) -> u32 {
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

// Long division, with a step for each bit that the quotient can have.
fn div_unsigned64(a: Wide, b: Wide) -> Wide {
    if (a.y | b.y) == 0u {
        return vec2(a.x / max(b.x, 1u), 0u);
    }
    var rest = a;
    var quotient = vec2(0u);
    for (var bit = i32(leading_zeros64(b)) - i32(leading_zeros64(a)); bit >= 0; bit--) {
        let part = shift_left64(b, u32(bit));
        let fits = !less64(rest, part);
        rest = select(rest, sub64(rest, part), fits);
        quotient = shift_left64(quotient, 1u) | vec2(u32(fits), 0u);
    }
    return quotient;
}
