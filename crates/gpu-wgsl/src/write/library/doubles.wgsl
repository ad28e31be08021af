// For adapters with both f64 and u64.

fn double_of_bits(bits: u64) -> f64 {
    return bitcast<f64>(bits);
}

fn double_is_nan(x: f64) -> bool {
    return (bitcast<u64>(x) & 0x7ffffffffffffffflu) > 0x7ff0000000000000lu;
}

fn double_rsqrt(x: f64) -> f64 {
    return 1.0lf / sqrt(x);
}

fn double_with_sign(size: f64, x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(size) | (bitcast<u64>(x) & 0x8000000000000000lu));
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

fn double_of_signed64(a: u64) -> f64 {
    return f64(i64(a));
}

fn double_to_signed(x: f64) -> u32 {
    return select(u32(i32(x)), 0x80000000u, double_is_nan(x));
}

fn double_to_unsigned(x: f64) -> u32 {
    return select(u32(x), 0x80000000u, double_is_nan(x));
}

fn double_to_signed64(x: f64) -> u64 {
    let clamped = select(u64(i64(x)), 0x7ffffffffffffffflu, x >= 9223372036854775808.0lf);
    return select(clamped, 0x8000000000000000lu, double_is_nan(x));
}

fn double_to_unsigned64(x: f64) -> u64 {
    let clamped = select(u64(x), 0xfffffffffffffffflu, x >= 18446744073709551616.0lf);
    return select(clamped, 0x8000000000000000lu, double_is_nan(x));
}

fn exact_widen(x: f32) -> f64 {
    return bitcast<f64>(double_bits_of_float(x));
}

fn exact_narrow(x: f64) -> f32 {
    return float_of_double_bits(bitcast<u64>(x));
}
