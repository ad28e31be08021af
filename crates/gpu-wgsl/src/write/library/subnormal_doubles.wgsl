// IEEE 754's operations on doubles, for adapters that flush subnormals. They work as those on floats do.

fn double_size(x: f64) -> u64 {
    return bitcast<u64>(x) & 0x7ffffffffffffffflu;
}

fn double_sign(x: f64) -> u64 {
    return bitcast<u64>(x) & 0x8000000000000000lu;
}

fn double_is_subnormal(x: f64) -> bool {
    return double_size(x) - 1lu < 0xffffffffffffflu;
}

// Whether it is a zero, an infinity or a NaN.
fn double_is_special(x: f64) -> bool {
    return double_size(x) - 1lu >= 0x7feffffffffffffflu;
}

// Whether it is finite and above the least normal double, so that nothing was flushed to make it.
fn double_is_plain(x: f64) -> bool {
    return double_size(x) - 0x10000000000001lu < 0x7fdffffffffffffflu;
}

// Whether it is below 2^-959. Beside anything larger, a subnormal is lost in rounding.
fn double_is_tiny(x: f64) -> bool {
    return double_size(x) < 0x400000000000000lu;
}

fn double_as_normal(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) | select(0lu, 0x10000000000000lu, double_is_subnormal(x)));
}

// The bits that a double's magnitude would have if exponents went on below 1.
fn double_normalised(x: f64) -> i64 {
    let size = double_size(x);
    let count = bitcast<f64>(size | 0x4330000000000000lu) - 4503599627370496.0lf;
    return select(i64(size), bitcast<i64>(count) - (1074li << 52u), size < 0x10000000000000lu);
}

// A tiny double times 2^1074, which is whole.
fn double_scale_up(x: f64) -> f64 {
    return bitcast<f64>(double_sign(x) | u64(double_normalised(x) + (1074li << 52u)));
}

fn double_scale_down(x: f64) -> f64 {
    let subnormal = bitcast<u64>(abs(x) + 4503599627370496.0lf) - 0x4330000000000000lu;
    let normal = double_size(x) - (1074lu << 52u);
    return bitcast<f64>(double_sign(x) | select(normal, subnormal, double_size(x) < 0x4330000000000000lu));
}

fn double_significand(x: f64) -> u64 {
    return (u64(double_normalised(x)) & 0xffffffffffffflu) | 0x10000000000000lu;
}

fn double_exponent(x: f64) -> i32 {
    return i32(double_normalised(x) >> 52u);
}

// The significand as a number from 1 to 2.
fn double_fraction(x: f64) -> f64 {
    return bitcast<f64>(double_significand(x) | 0x3ff0000000000000lu);
}

// Rounds a significand again if the exponent is below 1. `rest` has the sign of what was rounded off the first time.
fn nearest_double(sign: u64, biased_exponent: i32, rounded: u64, rest: i64) -> f64 {
    let significand = (rounded << 2u) + u64(rest > 0li) - u64(rest < 0li);
    let dropped = u32(clamp(3 - biased_exponent, 2, 60));
    let kept = (significand + (1lu << (dropped - 1u)) - 1lu + ((significand >> dropped) & 1lu)) >> dropped;
    let size = kept + (u64(clamp(biased_exponent, 1, 2047) - 1) << 52u);
    return bitcast<f64>(sign | min(size, 0x7ff0000000000000lu));
}

fn double_exact_add(a: f64, b: f64) -> f64 {
    if double_is_tiny(a) & double_is_tiny(b) {
        return double_scale_down(double_scale_up(a) + double_scale_up(b));
    }
    return a + b;
}

fn double_exact_mul(a: f64, b: f64) -> f64 {
    let rough = a * b;
    if double_is_plain(rough) {
        return rough;
    }
    if double_is_special(a) | double_is_special(b) {
        return double_as_normal(a) * double_as_normal(b);
    }
    let product = double_fraction(a) * double_fraction(b);
    let carry = u32(product >= 2.0lf);
    let rounded = double_significand(product);
    let rest = i64(double_significand(a) * double_significand(b) - (rounded << (52u + carry)));
    let exponent = double_exponent(a) + double_exponent(b) - 1023 + i32(carry);
    return nearest_double(double_sign(a) ^ double_sign(b), exponent, rounded, rest);
}

fn double_exact_div(a: f64, b: f64) -> f64 {
    let rough = a / b;
    if double_is_plain(rough) {
        return rough;
    }
    if double_is_special(a) | double_is_special(b) {
        return double_as_normal(a) / double_as_normal(b);
    }
    let quotient = double_fraction(a) / double_fraction(b);
    let borrow = u32(quotient < 1.0lf);
    let rounded = double_significand(quotient);
    let rest = i64((double_significand(a) << (52u + borrow)) - rounded * double_significand(b));
    let exponent = double_exponent(a) - double_exponent(b) + 1023 - i32(borrow);
    return nearest_double(double_sign(a) ^ double_sign(b), exponent, rounded, rest);
}

fn double_exact_sqrt(x: f64) -> f64 {
    let is_low = double_is_subnormal(x);
    let scale = bitcast<f64>(select(1023lu, 1023lu - 537lu, is_low) << 52u);
    return sqrt(select(x, double_scale_up(x), is_low)) * scale;
}

fn double_exact_rsqrt(x: f64) -> f64 {
    return 1.0lf / double_exact_sqrt(x);
}

// An integer that sorts as the double does, with -0 just below +0.
fn double_rank(x: f64) -> i64 {
    return i64(double_size(x)) ^ (bitcast<i64>(x) >> 63u);
}

fn double_exact_equal(a: f64, b: f64) -> bool {
    return ((double_rank(a) == double_rank(b)) & !double_is_nan(a)) | ((double_size(a) | double_size(b)) == 0lu);
}

fn double_exact_less(a: f64, b: f64) -> bool {
    return (double_rank(a) < double_rank(b)) & (max(double_size(a), double_size(b)) - 1lu < 0x7ff0000000000000lu);
}

fn double_exact_less_equal(a: f64, b: f64) -> bool {
    return double_exact_less(a, b) | double_exact_equal(a, b);
}

fn double_exact_min(a: f64, b: f64) -> f64 {
    return select(a, b, double_is_nan(a) | ((double_rank(b) < double_rank(a)) & !double_is_nan(b)));
}

fn double_exact_max(a: f64, b: f64) -> f64 {
    return select(a, b, double_is_nan(a) | ((double_rank(a) < double_rank(b)) & !double_is_nan(b)));
}
