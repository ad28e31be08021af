// IEEE 754's operations on the bits of doubles, for adapters that have no `f64`.

fn soft_sign(a: Wide) -> u32 {
    return a.y & 0x80000000u;
}

fn soft_abs(a: Wide) -> Wide {
    return vec2(a.x, a.y & 0x7fffffffu);
}

fn soft_negate(a: Wide) -> Wide {
    return vec2(a.x, a.y ^ 0x80000000u);
}

fn soft_nan() -> Wide {
    return vec2(0u, 0xfff80000u);
}

fn soft_is_nan(a: Wide) -> bool {
    return ((a.y & 0x7fffffffu) | u32(a.x != 0u)) > 0x7ff00000u;
}

fn soft_is_finite(a: Wide) -> bool {
    return (a.y & 0x7ff00000u) != 0x7ff00000u;
}

fn soft_is_zero(a: Wide) -> bool {
    return (a.x | (a.y << 1u)) == 0u;
}

// Whether it is a zero, an infinity or a NaN.
fn soft_is_special(a: Wide) -> bool {
    return soft_is_zero(a) | !soft_is_finite(a);
}

// How far a subnormal's leading bit is below a normal number's.
fn soft_shortfall(a: Wide) -> u32 {
    return max(leading_zeros64(soft_abs(a)), 11u) - 11u;
}

// From 2^52 to 2^53, for a number that is not special.
fn soft_significand(a: Wide) -> Wide {
    let raised = shift_left64(a, soft_shortfall(a));
    return vec2(raised.x, (raised.y & 0xfffffu) | 0x100000u);
}

// The biased exponent that goes with that significand. A subnormal's is below 1.
fn soft_exponent(a: Wide) -> i32 {
    return max(i32((a.y >> 20u) & 0x7ffu), 1) - i32(soft_shortfall(a));
}

// Sets the last bit if anything was `lost`, so that a later rounding sees it.
fn marked64(a: Wide, lost: Wide) -> Wide {
    return vec2(a.x | u32((lost.x | lost.y) != 0u), a.y);
}

fn marking_shift64(a: Wide, count: u32) -> Wide {
    let kept = shift_right64(a, count);
    return marked64(kept, a ^ shift_left64(kept, count));
}

// The double nearest `significand * 2^(exponent - 1085)`, for a significand from 1 to 2^63 - 1.
fn soft_nearest(sign: u32, exponent: i32, significand: Wide) -> Wide {
    let raised = leading_zeros64(significand) - 1u;
    let biased = exponent - i32(raised);
    let aligned = marking_shift64(shift_left64(significand, raised), u32(max(1 - biased, 0)));
    let half = vec2(0x1ffu + ((aligned.x >> 10u) & 1u), 0u);
    let kept = shift_right64(add64(aligned, half), 10u);
    let high = kept.y + (u32(clamp(biased, 1, 2047) - 1) << 20u);
    return select(vec2(kept.x, sign | high), vec2(0u, sign | 0x7ff00000u), high >= 0x7ff00000u);
}

fn soft_add(a: Wide, b: Wide) -> Wide {
    let swaps = less64(soft_abs(a), soft_abs(b));
    let large = select(a, b, swaps);
    let small = select(b, a, swaps);
    if equal64(a, soft_negate(b)) {
        return select(soft_nan(), Wide(), soft_is_finite(a));
    }
    if soft_is_zero(small) | !soft_is_finite(large) {
        return large;
    }
    let gap = u32(soft_exponent(large) - soft_exponent(small));
    let addend = marking_shift64(shift_left64(soft_significand(small), 9u), gap);
    let sum = add64(shift_left64(soft_significand(large), 9u), negate64_if(addend, is_negative64(a ^ b)));
    return soft_nearest(soft_sign(large), soft_exponent(large) + 1, sum);
}

fn soft_sub(a: Wide, b: Wide) -> Wide {
    return soft_add(a, soft_negate(b));
}

fn full_product32(a: u32, b: u32) -> Wide {
    return vec2(a * b, mul_high(a, b));
}

// Four words, the lowest first.
fn full_product64(a: Wide, b: Wide) -> vec4<u32> {
    let low = full_product32(a.x, b.x);
    let first = add64(full_product32(a.y, b.x), vec2(low.y, 0u));
    let second = add64(full_product32(a.x, b.y), vec2(first.x, 0u));
    let high = add64(add64(full_product32(a.y, b.y), vec2(first.y, 0u)), vec2(second.y, 0u));
    return vec4(low.x, second.x, high);
}

// The product where a factor is special.
fn soft_special_product(a: Wide, b: Wide) -> Wide {
    let has_zero = soft_is_zero(a) | soft_is_zero(b);
    let is_finite = soft_is_finite(a) & soft_is_finite(b);
    let is_invalid = soft_is_nan(a) | soft_is_nan(b) | (has_zero & !is_finite);
    return select(vec2(0u, soft_sign(a ^ b) | select(0x7ff00000u, 0u, is_finite)), soft_nan(), is_invalid);
}

fn soft_mul(a: Wide, b: Wide) -> Wide {
    if soft_is_special(a) | soft_is_special(b) {
        return soft_special_product(a, b);
    }
    let product = full_product64(shift_left64(soft_significand(a), 11u), shift_left64(soft_significand(b), 10u));
    let exponent = soft_exponent(a) + soft_exponent(b) - 1022;
    return soft_nearest(soft_sign(a ^ b), exponent, marked64(product.zw, product.xy));
}

// As in `shift_right64`, a count that wraps below zero makes its term vanish.
fn marking_shift128(a: vec4<u32>, wanted: u32) -> vec4<u32> {
    let count = min(wanted, 127u);
    let low = shift_right64(a.xy, count) | shift_left64(a.zw, 64u - count) | shift_right64(a.zw, count - 64u);
    let lost = shift_left64(a.xy, 64u - min(count, 64u)) | shift_left64(a.zw, 128u - count);
    return vec4(marked64(low, lost), shift_right64(a.zw, count));
}

fn add128(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    let low = add64(a.xy, b.xy);
    return vec4(low, add64(add64(a.zw, b.zw), vec2(u32(less64(low, a.xy)), 0u)));
}

fn negate128_if(a: vec4<u32>, negates: bool) -> vec4<u32> {
    return select(a, add128(~a, vec4(1u, 0u, 0u, 0u)), negates);
}

fn soft_mul_add(a: Wide, b: Wide, c: Wide) -> Wide {
    if soft_is_special(a) | soft_is_special(b) {
        return soft_add(soft_special_product(a, b), c);
    }
    if !soft_is_finite(c) {
        return c;
    }
    let product = full_product64(shift_left64(soft_significand(a), 10u), shift_left64(soft_significand(b), 10u));
    let product_exponent = soft_exponent(a) + soft_exponent(b) - 1021;
    let addend = vec4(Wide(), select(shift_left64(soft_significand(c), 9u), Wide(), soft_is_zero(c)));
    let addend_exponent = select(soft_exponent(c) + 1, product_exponent, soft_is_zero(c));
    let exponent = max(product_exponent, addend_exponent);
    let first = marking_shift128(product, u32(exponent - product_exponent));
    let second = marking_shift128(addend, u32(exponent - addend_exponent));
    let sum = add128(first, negate128_if(second, is_negative64(a ^ b ^ c)));
    if all(sum == vec4(0u)) {
        return Wide();
    }
    let size = negate128_if(sum, is_negative64(sum.zw));
    let raised = select(leading_zeros64(size.zw), 64u + leading_zeros64(size.xy), all(size.zw == Wide())) - 1u;
    let top = shift_left64(size.zw, raised) | shift_right64(size.xy, 64u - raised) | shift_left64(size.xy, raised - 64u);
    return soft_nearest(soft_sign(a ^ b ^ sum.zw), exponent - i32(raised), marked64(top, shift_left64(size.xy, raised)));
}

// Adds 18 bits to the quotient in `xy`, whose remainder in `zw` is below twice the divisor and stays so. `scale`
// is low by a part in 2^20, which is more than all the floats' errors, so a digit is never too large.
fn division_step(state: vec4<u32>, divisor: Wide, scale: f32) -> vec4<u32> {
    let digit = vec2(u32(f32(shift_right64(state.zw, 22u).x) * scale), 0u);
    return vec4(add64(shift_left64(state.xy, 18u), digit), sub64(shift_left64(state.zw, 18u), mul64(digit, divisor)));
}

fn soft_div(a: Wide, b: Wide) -> Wide {
    if soft_is_special(a) | soft_is_special(b) {
        // Only the kind of the reciprocal matters: 0 and infinity change places.
        let swaps = soft_is_special(b) & !soft_is_nan(b);
        return soft_special_product(a, vec2(b.x, b.y ^ select(0u, 0x7ff00000u, swaps)));
    }
    let divisor = soft_significand(b);
    let scale = 524287.5 / f32(shift_right64(divisor, 21u).x);
    var state = vec4(Wide(), soft_significand(a));
    state = division_step(state, divisor, scale);
    state = division_step(state, divisor, scale);
    state = division_step(state, divisor, scale);
    let is_short = !less64(state.zw, divisor);
    let quotient = add64(state.xy, vec2(u32(is_short), 0u));
    let rest = select(state.zw, sub64(state.zw, divisor), is_short);
    let exponent = soft_exponent(a) - soft_exponent(b) + 1030;
    return soft_nearest(soft_sign(a ^ b), exponent, marked64(shift_left64(quotient, 1u), rest));
}

// Finds a bit of the root for each two of the number.
fn soft_sqrt(a: Wide) -> Wide {
    if soft_is_special(a) | is_negative64(a) {
        return select(a, soft_nan(), is_negative64(a) & !soft_is_zero(a));
    }
    let exponent = soft_exponent(a) - 1023;
    var unread = shift_left64(soft_significand(a), 10u + u32(exponent & 1));
    var root = Wide();
    var rest = Wide();
    for (var bit = 0; bit < 54; bit++) {
        rest = shift_left64(rest, 2u) | vec2(unread.y >> 30u, 0u);
        unread = shift_left64(unread, 2u);
        let trial = shift_left64(root, 2u) | vec2(1u, 0u);
        let fits = !less64(rest, trial);
        rest = select(rest, sub64(rest, trial), fits);
        root = shift_left64(root, 1u) | vec2(u32(fits), 0u);
    }
    return soft_nearest(0u, (exponent >> 1u) + 1031, marked64(shift_left64(root, 1u), rest));
}

fn soft_one() -> Wide {
    return vec2(0u, 0x3ff00000u);
}

fn soft_rsqrt(a: Wide) -> Wide {
    return soft_div(soft_one(), soft_sqrt(a));
}

fn soft_trunc(a: Wide) -> Wide {
    let exponent = (a.y >> 20u) & 0x7ffu;
    let fraction_bits = select(1075u - min(exponent, 1075u), 63u, exponent < 1023u);
    return shift_left64(shift_right64(a, fraction_bits), fraction_bits);
}

fn soft_ceil(a: Wide) -> Wide {
    let whole = soft_trunc(a);
    return select(soft_add(whole, soft_one()), whole, is_negative64(a) | equal64(whole, a));
}

fn soft_floor(a: Wide) -> Wide {
    return soft_negate(soft_ceil(soft_negate(a)));
}

// A sum with 2^52 has no room for a fraction.
fn soft_rint(a: Wide) -> Wide {
    let large = vec2(0u, 0x43300000u);
    let size = soft_sub(soft_add(soft_abs(a), large), large);
    return select(a, vec2(size.x, size.y | soft_sign(a)), less64(soft_abs(a), large));
}

// An integer that sorts as the double does, with -0 just below +0.
fn soft_rank(a: Wide) -> Wide {
    return soft_abs(a) ^ vec2(u32(i32(a.y) >> 31u));
}

fn soft_equal(a: Wide, b: Wide) -> bool {
    return (equal64(a, b) & !soft_is_nan(a)) | soft_is_zero(a | b);
}

fn soft_not_equal(a: Wide, b: Wide) -> bool {
    return !soft_equal(a, b);
}

fn soft_less(a: Wide, b: Wide) -> bool {
    return less_signed64(soft_rank(a), soft_rank(b)) & !(soft_is_nan(a) | soft_is_nan(b) | soft_is_zero(a | b));
}

fn soft_less_equal(a: Wide, b: Wide) -> bool {
    return soft_less(a, b) | soft_equal(a, b);
}

fn soft_min(a: Wide, b: Wide) -> Wide {
    return select(a, b, soft_is_nan(a) | (less_signed64(soft_rank(b), soft_rank(a)) & !soft_is_nan(b)));
}

fn soft_max(a: Wide, b: Wide) -> Wide {
    return select(a, b, soft_is_nan(a) | (less_signed64(soft_rank(a), soft_rank(b)) & !soft_is_nan(b)));
}

fn soft_of_unsigned64(a: Wide) -> Wide {
    let excess = a.y >> 31u;
    return select(soft_nearest(0u, 1085 + i32(excess), marking_shift64(a, excess)), a, all(a == Wide()));
}

fn soft_of_signed64(a: Wide) -> Wide {
    return soft_of_unsigned64(negate64_if(a, is_negative64(a))) | vec2(0u, soft_sign(a));
}

fn soft_of_unsigned(a: u32) -> Wide {
    return soft_of_unsigned64(vec2(a, 0u));
}

fn soft_of_signed(a: u32) -> Wide {
    return soft_of_signed64(vec2(a, u32(i32(a) >> 31u)));
}

// The whole part of the size of `a`, or `limit` if that is less.
fn soft_whole_size(a: Wide, limit: Wide) -> Wide {
    let exponent = (a.y >> 20u) & 0x7ffu;
    let whole = shift_right64(shift_left64(a, 11u) | vec2(0u, 0x80000000u), 1086u - exponent);
    return select(whole, limit, (exponent > 1086u) | less64(limit, whole));
}

fn soft_to_unsigned64(a: Wide) -> Wide {
    let whole = soft_whole_size(a, select(~Wide(), Wide(), is_negative64(a)));
    return select(whole, vec2(0u, 0x80000000u), soft_is_nan(a));
}

fn soft_to_signed64(a: Wide) -> Wide {
    let limit = add64(vec2(0xffffffffu, 0x7fffffffu), vec2(a.y >> 31u, 0u));
    return select(negate64_if(soft_whole_size(a, limit), is_negative64(a)), vec2(0u, 0x80000000u), soft_is_nan(a));
}

fn soft_to_unsigned(a: Wide) -> u32 {
    let whole = soft_whole_size(a, vec2(select(0xffffffffu, 0u, is_negative64(a)), 0u));
    return select(whole.x, 0x80000000u, soft_is_nan(a));
}

fn soft_to_signed(a: Wide) -> u32 {
    let whole = soft_whole_size(a, vec2(0x7fffffffu + (a.y >> 31u), 0u));
    return select(negate64_if(whole, is_negative64(a)).x, 0x80000000u, soft_is_nan(a));
}
