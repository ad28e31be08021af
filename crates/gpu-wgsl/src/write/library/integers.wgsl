// Arithmetic on words that never traps, even where the compiler adds no guards of its own.

fn div_unsigned(a: u32, b: u32) -> u32 {
    return select(a / max(b, 1u), 0xffffffffu, b == 0u);
}

fn rem_unsigned(a: u32, b: u32) -> u32 {
    return select(a % max(b, 1u), 0xffffffffu, b == 0u);
}

fn div_signed(a: u32, b: u32) -> u32 {
    let size = u32(abs(i32(a))) / max(u32(abs(i32(b))), 1u);
    return select(select(size, 0u - size, i32(a ^ b) < 0), 0xffffffffu, b == 0u);
}

// WGSL takes a count modulo 32, where a GPU shifts every bit out.
fn shift_left(a: u32, count: u32) -> u32 {
    return select(0u, a << (count & 31u), count < 32u);
}

fn shift_right(a: u32, count: u32) -> u32 {
    return select(0u, a >> (count & 31u), count < 32u);
}

fn shift_right_signed(a: u32, count: u32) -> u32 {
    return u32(i32(a) >> min(count, 31u));
}

fn dot_pairs(a: u32, b: u32) -> u32 {
    let halves = vec2(i32(a << 16u), i32(a)) >> vec2(16u);
    let bytes = vec2(i32(b << 24u), i32(b << 16u)) >> vec2(24u);
    return u32(dot(halves, bytes));
}
