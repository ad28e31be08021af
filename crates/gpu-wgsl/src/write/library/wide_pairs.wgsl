// 64-bit integers as a low and a high word.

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
