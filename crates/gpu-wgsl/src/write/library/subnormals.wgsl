// IEEE 754's operations on floats, for adapters that flush subnormals. Where the adapter's own result
// may be wrong they work on the bits.

fn size_bits(x: f32) -> u32 {
    return bitcast<u32>(x) & 0x7fffffffu;
}

fn sign_bit(x: f32) -> u32 {
    return bitcast<u32>(x) & 0x80000000u;
}

fn is_subnormal(x: f32) -> bool {
    return size_bits(x) - 1u < 0x7fffffu;
}

// Whether it is a zero, an infinity or a NaN.
fn is_special(x: f32) -> bool {
    return size_bits(x) - 1u >= 0x7f7fffffu;
}

// Whether it is below 2^-100. Beside anything larger, a subnormal is lost in rounding.
fn is_tiny(x: f32) -> bool {
    return size_bits(x) < 0x0d800000u;
}

// A normal float in place of a subnormal, for where only its sign counts.
fn as_normal(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) | select(0u, 0x800000u, is_subnormal(x)));
}

// The bits that a float's magnitude would have if exponents went on below 1.
fn normalised(x: f32) -> i32 {
    let size = i32(size_bits(x));
    return select(size, bitcast<i32>(f32(size)) - (149i << 23u), size < 0x800000);
}

// A tiny float times 2^149, which is whole.
fn scale_up(x: f32) -> f32 {
    return with_sign(bitcast<f32>(normalised(x) + (149i << 23u)), x);
}

// The subnormal that is `count` times the least. The sum rounds the count to a whole number in its low bits.
fn subnormal_of(count: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(count + 0x1p23f) - 0x4b000000u);
}

fn scale_down(x: f32) -> f32 {
    let normal = bitcast<f32>(size_bits(x) - (149u << 23u));
    return with_sign(select(normal, subnormal_of(abs(x)), abs(x) < 0x1p23f), x);
}

// The significand of a float that is not special, with its leading bit at bit 23.
fn significand_of(x: f32) -> u32 {
    return (u32(normalised(x)) & 0x7fffffu) | 0x800000u;
}

// The biased exponent that goes with it.
fn exponent_of(x: f32) -> i32 {
    return normalised(x) >> 23u;
}

fn exact_add(a: f32, b: f32) -> f32 {
    if is_tiny(a) & is_tiny(b) {
        return scale_down(scale_up(a) + scale_up(b));
    }
    return a + b;
}

// A zero times infinity and a NaN are found by their bits, since a compiler may fold `0 * x`.
fn special_product(a: f32, b: f32) -> f32 {
    let least = min(size_bits(a), size_bits(b));
    let most = max(size_bits(a), size_bits(b));
    let size = select(select(most, 0x7fc00000u, least == 0u), 0u, most < 0x7f800000u);
    return bitcast<f32>(size | (sign_bit(a) ^ sign_bit(b)));
}

fn exact_mul(a: f32, b: f32) -> f32 {
    let rough = a * b;
    if size_bits(rough) - 0x800001u < 0x7efffffeu {
        return rough;
    }
    if is_special(a) | is_special(b) {
        return special_product(a, b);
    }
    // The adapter multiplies the significands. What it rounded off decides a tie when more is rounded off.
    let product = bitcast<u32>(f32(i32(significand_of(a))) * f32(i32(significand_of(b))));
    let carry = (product >> 23u) - (127u + 46u);
    let rounded = (product & 0x7fffffu) | 0x800000u;
    let rest = i32(significand_of(a) * significand_of(b) - (rounded << (23u + carry)));
    let exponent = exponent_of(a) + exponent_of(b) - 127 + i32(carry);
    return nearest_float(sign_bit(a) ^ sign_bit(b), exponent, (rounded << 7u) + u32(clamp(rest, -1, 1)));
}

// A subnormal or a zero times 2^126.
fn raised(x: f32) -> f32 {
    return with_sign(bitcast<f32>(size_bits(x) | 0x3f800000u) - 1.0, x);
}

fn exact_rsqrt(x: f32) -> f32 {
    let is_low = size_bits(x) < 0x800000u;
    return inverseSqrt(select(x, raised(x), is_low)) * select(1.0, 0x1p63f, is_low);
}

fn exact_log2(x: f32) -> f32 {
    let is_low = size_bits(x) < 0x800000u;
    return log2(select(x, raised(x), is_low)) - select(0.0, 126.0, is_low);
}

fn exact_exp2(x: f32) -> f32 {
    let is_low = x < -126.0;
    let power = exp2(select(x, x + 149.0, is_low));
    return select(power, subnormal_of(power), is_low);
}

// An integer that sorts as the float does, with -0 just below +0.
fn rank_of(x: f32) -> i32 {
    return i32(size_bits(x)) ^ (bitcast<i32>(x) >> 31u);
}

fn exact_equal(a: f32, b: f32) -> bool {
    return ((rank_of(a) == rank_of(b)) & !is_nan(a)) | ((size_bits(a) | size_bits(b)) == 0u);
}

fn exact_less(a: f32, b: f32) -> bool {
    return (rank_of(a) < rank_of(b)) & (max(size_bits(a), size_bits(b)) - 1u < 0x7f800000u);
}

fn exact_less_equal(a: f32, b: f32) -> bool {
    return exact_less(a, b) | exact_equal(a, b);
}

fn exact_min(a: f32, b: f32) -> f32 {
    return select(a, b, is_nan(a) | ((rank_of(b) < rank_of(a)) & !is_nan(b)));
}

fn exact_max(a: f32, b: f32) -> f32 {
    return select(a, b, is_nan(a) | ((rank_of(a) < rank_of(b)) & !is_nan(b)));
}
