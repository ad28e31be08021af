// Quotients, roots and `fma` of floats, rounded to nearest. WGSL promises that of none of them.

// The adapter's quotient of the significands is near enough that its remainder fits in 32 bits.
fn exact_div(a: f32, b: f32) -> f32 {
    if is_special(a) | is_special(b) {
        let inverse = select(select(size_bits(b), 0u, size_bits(b) == 0x7f800000u), 0x7f800000u, size_bits(b) == 0u);
        return special_product(a, bitcast<f32>(inverse | sign_bit(b)));
    }
    let borrow = u32(significand_of(a) < significand_of(b));
    let dividend = i32(significand_of(a) << borrow);
    let divisor = i32(significand_of(b));
    let inverse = 1.0 / f32(divisor);
    var quotient = i32(f32(dividend) * inverse * 0x1p24f);
    quotient += i32(round(f32((dividend << 24u) - quotient * divisor) * inverse));
    let rest = (dividend << 24u) - quotient * divisor;
    let exponent = exponent_of(a) - exponent_of(b) + 127 - i32(borrow);
    return nearest_float(sign_bit(a) ^ sign_bit(b), exponent, u32((quotient << 6u) + clamp(rest, -1, 1)));
}

// The adapter's root is near enough that integers can tell which neighbour is nearest.
fn exact_sqrt(x: f32) -> f32 {
    if is_special(x) | (sign_bit(x) != 0u) {
        return bitcast<f32>(select(0x7fc00000u, bitcast<u32>(x), (size_bits(x) == 0u) | (sign_bit(x) == 0u)));
    }
    let exponent = exponent_of(x) + 127;
    let square = i32(significand_of(x) << u32(exponent & 1));
    var root = i32(sqrt(f32(square) * 0x1p23f));
    root += i32(round(f32((square << 23u) - root * root) / f32(2 * root)));
    let excess = (square << 23u) - root * root;
    root = root + i32(excess > root) - i32(excess <= -root);
    return bitcast<f32>(root + (((exponent >> 1u) - 1) << 23u));
}

// Whether `rest` over `slope` is surely less than half the way from `result` to either neighbour. It is not if
// anything is special, or so small that it may have been flushed.
fn is_nearest(result: f32, rest: f32, slope: f32) -> bool {
    let binade = bitcast<f32>(bitcast<u32>(result * 0.99999994) & 0x7f800000u);
    return max(size_bits(rest), 0x800000u) + (24u << 23u) < size_bits(binade * slope);
}

// With an `fma` that rounds once, one step of Newton's method nearly always gives the nearest float.
fn fused_div(a: f32, b: f32) -> f32 {
    let inverse = 1.0 / b;
    let rough = hidden(a * inverse);
    let quotient = hidden(fma(fma(-b, rough, a), inverse, rough));
    if is_nearest(quotient, fma(-b, quotient, a), b) {
        return quotient;
    }
    return exact_div(a, b);
}

fn fused_sqrt(x: f32) -> f32 {
    let inverse = inverseSqrt(x);
    let rough = hidden(x * inverse);
    let root = hidden(fma(fma(-rough, rough, x), 0.5 * inverse, rough));
    if is_nearest(root, fma(-root, root, x), 2.0 * root) {
        return root;
    }
    return exact_sqrt(x);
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

// For a driver whose `fma` flushes, but which fuses a product and a sum into one that does not. The product is made to
// depend on `c`, so that it is neither shared with another sum nor moved out of a loop. `b` and `c` come hidden, by a zero
// that this one must not cancel.
fn contracted_fma(a: f32, b: f32, c: f32) -> f32 {
    let tied = bitcast<f32>(bitcast<u32>(a) ^ (bitcast<u32>(c) & (parameters.zero * 5u)));
    return tied * b + c;
}
