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

// A tiny float times 2^149, which is whole.
fn scale_up(x: f32) -> f32 {
    let size = size_bits(x);
    return bitcast<f32>(sign_bit(x) | select(size + (149u << 23u), bitcast<u32>(f32(size)), size < 0x800000u));
}

fn scale_down(x: f32) -> f32 {
    return bitcast<f32>(sign_bit(x) | select(size_bits(x) - (149u << 23u), u32(abs(x)), abs(x) < 8388608.0));
}

// The significand of a float that is not special, with its leading bit at bit 23.
fn significand_of(x: f32) -> u32 {
    let size = size_bits(x);
    return ((size << (max(countLeadingZeros(size), 8u) - 8u)) & 0x7fffffu) | 0x800000u;
}

// The biased exponent that goes with it.
fn exponent_of(x: f32) -> i32 {
    let size = size_bits(x);
    return select(i32(size >> 23u), 9 - i32(countLeadingZeros(size)), size < 0x800000u);
}

fn exact_floor(x: f32) -> f32 {
    return floor(as_normal(x));
}

fn exact_ceil(x: f32) -> f32 {
    return ceil(as_normal(x));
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
    let left = significand_of(a) << 8u;
    let right = significand_of(b) << 7u;
    let top = mul_high(left, right) | u32(left * right != 0u);
    let carry = top >> 30u;
    let exponent = exponent_of(a) + exponent_of(b) - 127 + i32(carry);
    return nearest_float(sign_bit(a) ^ sign_bit(b), exponent, top << (1u - carry));
}

// Long division, seven bits at a time. No adapter's own is sure to round correctly.
fn exact_div(a: f32, b: f32) -> f32 {
    if is_special(a) | is_special(b) {
        let inverse = select(select(size_bits(b), 0u, size_bits(b) == 0x7f800000u), 0x7f800000u, size_bits(b) == 0u);
        return special_product(a, bitcast<f32>(inverse | sign_bit(b)));
    }
    let divisor = significand_of(b);
    let borrow = u32(significand_of(a) < divisor);
    var rest = (significand_of(a) << borrow) - divisor;
    var quotient = 1u;
    for (var digit = 0; digit < 4; digit++) {
        quotient = (quotient << 7u) | ((rest << 7u) / divisor);
        rest = (rest << 7u) % divisor;
    }
    let exponent = exponent_of(a) - exponent_of(b) + 127 - i32(borrow);
    return nearest_float(sign_bit(a) ^ sign_bit(b), exponent, (quotient << 2u) | u32(rest != 0u));
}

// Rounds once, whether or not the adapter's `fma` does.
fn soft_fma(a: f32, b: f32, c: f32) -> f32 {
    if is_special(a) | is_special(b) {
        return exact_add(special_product(a, b), c);
    }
    if is_special(c) {
        return select(c, exact_mul(a, b), size_bits(c) == 0u);
    }
    // Both have their unit at bit 60.
    let product = mul64(join64(significand_of(a) << 7u, 0u), join64(significand_of(b) << 7u, 0u));
    let addend = join64(0u, significand_of(c) << 5u);
    let lead = exponent_of(a) + exponent_of(b) - 127 - exponent_of(c);
    let lesser = select(product, addend, lead >= 0);
    let kept = shift_right64(lesser, u32(abs(lead)));
    let aligned = kept | join64(u32(!equal64(shift_left64(kept, u32(abs(lead))), lesser)), 0u);
    let product_sign = sign_bit(a) ^ sign_bit(b);
    let sum = add64(select(addend, product, lead >= 0), negate64_if(aligned, product_sign != sign_bit(c)));
    let size = negate64_if(sum, is_negative64(sum));
    let zeros = leading_zeros64(size);
    let top = shift_left64(size, zeros - 1u);
    let sign = select(sign_bit(c), product_sign, lead >= 0) ^ (high64(sum) & 0x80000000u);
    let exponent = exponent_of(c) + max(lead, 0) + 3 - i32(zeros);
    return select(nearest_float(sign, exponent, high64(top) | u32(low64(top) != 0u)), 0.0, zeros == 64u);
}

// For an adapter whose `fma` rounds once.
fn exact_fma(a: f32, b: f32, c: f32) -> f32 {
    let rough = fma(a, b, c);
    if is_tiny(rough) | is_subnormal(a) | is_subnormal(b) | is_subnormal(c) {
        return soft_fma(a, b, c);
    }
    return rough;
}

// The adapter's root is near enough that integers can tell which neighbour is nearest.
fn exact_sqrt(x: f32) -> f32 {
    if is_special(x) | (sign_bit(x) != 0u) {
        return select(float_of_bits(0x7fc00000u), x, (size_bits(x) == 0u) | (sign_bit(x) == 0u));
    }
    let exponent = exponent_of(x) + 127;
    let square = significand_of(x) << u32(exponent & 1);
    var root = u32(sqrt(f32(square) * 8388608.0));
    root += u32(i32(round(f32(i32((square << 23u) - root * root)) / f32(2u * root))));
    let excess = i32((square << 23u) - root * root);
    root = root + u32(excess > i32(root)) - u32(excess <= -i32(root));
    return bitcast<f32>(root + (u32((exponent >> 1u) - 1) << 23u));
}

fn exact_rsqrt(x: f32) -> f32 {
    return select(inverseSqrt(x), inverseSqrt(2.0 * scale_up(x)) * 0x1p75f, is_subnormal(x));
}

fn exact_log2(x: f32) -> f32 {
    return select(log2(x), log2(scale_up(x)) - 149.0, is_subnormal(x));
}

fn exact_exp2(x: f32) -> f32 {
    return select(exp2(x), bitcast<f32>(u32(round(exp2(x + 149.0)))), x < -126.0);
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
