// Floats with CUDA's meaning. A compiler may assume that no value is NaN, so those are found by their bits.

fn float_of_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn is_nan(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u;
}

// The same float, of which the compiler knows nothing.
fn hidden(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) | parameters.zero);
}

// `size` is not negative unless `x` is.
fn with_sign(size: f32, x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(size) | sign_bit(x));
}

// WGSL clamps to the last float within the range, and CUDA to the last integer.
fn float_to_signed(x: f32) -> u32 {
    return select(select(u32(i32(x)), 0x7fffffffu, x >= 2147483648.0), 0u, is_nan(x));
}

fn float_to_unsigned(x: f32) -> u32 {
    return select(select(u32(x), 0xffffffffu, x >= 4294967296.0), 0u, is_nan(x));
}

// SwiftShader's `f32` rounds twice from 2^31 on. So such a number is halved, and its last bit leaves a mark.
fn float_of_unsigned(a: u32) -> f32 {
    let excess = a >> 31u;
    return f32(i32((a >> excess) | (a & 1u))) * select(1.0, 2.0, excess == 1u);
}

fn half_to_float(bits: u32) -> f32 {
    return unpack2x16float(bits).x;
}

fn exact_half_to_float(bits: u32) -> f32 {
    let subnormal = bitcast<u32>(f32(bits & 0x3ffu) * 0x1p-24f);
    let size = select(bitcast<u32>(half_to_float(bits & 0x7fffu)), subnormal, (bits & 0x7c00u) == 0u);
    return bitcast<f32>(size | ((bits & 0x8000u) << 16u));
}

// `pack2x16float` may round either way, and Direct3D's truncates.
fn exact_float_to_half(x: f32) -> u32 {
    let size = bitcast<u32>(x) & 0x7fffffffu;
    let normal = min((size - 0x37fff001u + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
    let subnormal = u32(round(abs(x) * 16777216.0));
    return select(normal, subnormal, size < 0x38800000u) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}

fn float_to_half(x: f32) -> u32 {
    return pack2x16float(vec2(x, 0.0));
}

// Rounds a significand whose leading bit is bit 30, and whose last is set if any beyond it was.
fn nearest_float(sign: u32, biased_exponent: i32, significand: u32) -> f32 {
    let dropped = u32(clamp(8 - biased_exponent, 7, 31));
    let rounded = (significand + (1u << (dropped - 1u)) - 1u + ((significand >> dropped) & 1u)) >> dropped;
    let size = min(rounded + (u32(clamp(biased_exponent, 1, 255) - 1) << 23u), 0x7f800000u);
    return bitcast<f32>(sign | select(size, 0u, biased_exponent < -23));
}

fn float_of_double_bits(bits: Wide) -> f32 {
    let high = high64(bits);
    let exponent = i32((high >> 20u) & 0x7ffu) - 896;
    let rest = u32((low64(bits) & 0x7fffffu) != 0u);
    let significand = 0x40000000u | ((high & 0xfffffu) << 10u) | (low64(bits) >> 22u) | rest;
    let nearest = nearest_float(high & 0x80000000u, exponent, significand);
    return select(nearest, float_of_bits(0x7fc00000u), (exponent == 1151) & (significand != 0x40000000u));
}

fn double_bits_of_float(x: f32) -> Wide {
    let size = bitcast<u32>(x) & 0x7fffffffu;
    let sign = bitcast<u32>(x) & 0x80000000u;
    let raised = max(countLeadingZeros(size), 8u) - 8u;
    let normal = size << raised;
    let bias = select(896u - raised, 1792u, size >= 0x7f800000u);
    return join64(normal << 29u, sign | select((normal >> 3u) + (bias << 20u), 0u, size == 0u));
}
