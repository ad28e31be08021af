// All that uses the adapter's `u64`, apart from doubles and atomics.

fn native64(a: Wide) -> u64 {
    return (u64(a.y) << 32u) | u64(a.x);
}

fn pair64(a: u64) -> Wide {
    return vec2(u32(a), u32(a >> 32u));
}

// Without the sum, NVIDIA's driver 580 takes a comparison with 0 for a test of overflow, and fails to compile that.
fn mul_high(a: u32, b: u32) -> u32 {
    return pair64(u64(a) * u64(b) + u64(parameters.zero)).y;
}

// Most 64-bit quotients are of indices, which a word's far cheaper division serves.
fn div_unsigned64(a: Wide, b: Wide) -> Wide {
    if (a.y | b.y) == 0u {
        return vec2(a.x / max(b.x, 1u), 0u);
    }
    return pair64(native64(a) / native64(vec2(b.x | u32(all(b == Wide())), b.y)));
}
