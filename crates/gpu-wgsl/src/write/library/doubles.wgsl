// For adapters with both f64 and u64.

fn double_of_bits(bits: Wide) -> f64 {
    return bitcast<f64>(native64(bits));
}

fn bits_of_double(x: f64) -> Wide {
    return pair64(bitcast<u64>(x));
}

fn double_is_nan(x: f64) -> bool {
    let bits = bits_of_double(x);
    return ((bits.y & 0x7fffffffu) | u32(bits.x != 0u)) > 0x7ff00000u;
}

fn double_rsqrt(x: f64) -> f64 {
    return 1.0lf / sqrt(x);
}

fn double_with_sign(size: f64, x: f64) -> f64 {
    return double_of_bits(bits_of_double(size) | (bits_of_double(x) & vec2(0u, 0x80000000u)));
}

fn double_trunc(x: f64) -> f64 {
    return double_with_sign(floor(abs(x)), x);
}

fn double_round(x: f64) -> f64 {
    let below = floor(abs(x));
    let rest = abs(x) - below;
    let is_odd = 2.0lf * floor(0.5lf * below) < below;
    return double_with_sign(select(below, below + 1.0lf, (rest > 0.5lf) | ((rest == 0.5lf) & is_odd)), x);
}

fn double_of_signed64(a: Wide) -> f64 {
    return f64(i64(native64(a)));
}

fn double_of_unsigned64(a: Wide) -> f64 {
    return f64(native64(a));
}

fn double_to_signed(x: f64) -> u32 {
    return select(u32(i32(x)), 0x80000000u, double_is_nan(x));
}

fn double_to_unsigned(x: f64) -> u32 {
    return select(u32(x), 0x80000000u, double_is_nan(x));
}

fn double_to_signed64(x: f64) -> Wide {
    let clamped = select(pair64(u64(i64(x))), vec2(0xffffffffu, 0x7fffffffu), x >= 9223372036854775808.0lf);
    return select(clamped, vec2(0u, 0x80000000u), double_is_nan(x));
}

fn double_to_unsigned64(x: f64) -> Wide {
    let clamped = select(pair64(u64(x)), vec2(0xffffffffu), x >= 18446744073709551616.0lf);
    return select(clamped, vec2(0u, 0x80000000u), double_is_nan(x));
}

fn exact_widen(x: f32) -> f64 {
    return double_of_bits(double_bits_of_float(x));
}

fn exact_narrow(x: f64) -> f32 {
    return float_of_double_bits(bits_of_double(x));
}
