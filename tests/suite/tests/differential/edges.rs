//! Random float expressions on NaNs, infinities, signed zeros and subnormals.
//!
//! A compiler may fuse a product with a sum, so `m`, which may be a product, is never a term of one.
//! NVIDIA's own compiler loses the sign of zero in `x < 0 ? x : 0`, so those idioms are given no constant limit.

use super::dense::Grammar;
use super::generate::OUTPUTS;
use super::shrink::replaceable;

const EXPRESSIONS: usize = 36;

#[rustfmt::skip]
fn forms(ty: char) -> &'static [&'static str] {
    match ty {
        'f' => &[
            "($f + $f)", "($f + $f)", "($f - $f)", "($f - $f)", "(-$f)", "fabsf($f)", "__fmul_rn($m, $m)", "__fadd_rn($m, $m)",
            "__fdiv_rn($m, $m)", "fmaf($m, $m, $m)", "sqrtf($m)", "fminf($m, $m)", "fmaxf($m, $m)", "floorf($m)", "ceilf($m)",
            "truncf($m)", "rintf($m)", "roundf($m)", "($b ? $f : $f)", "greater($f, d)", "lesser($f, c)", "__saturatef($m)",
            "float(int($m))", "float(unsigned($m))", "float($b)", "float(__half($m))", "through_double($f)", "lost($f, $f)",
        ],
        'm' => &["($m * $m)", "($m * $m)", "($m / $m)", "(-$m)", "($b ? $m : $m)", "$f", "$f", "$f"],
        _ => &[
            "($m < $m)", "($m <= $m)", "($m == $m)", "($m != $m)", "bool($m)", "bool(isnan($m))", "bool(isinf($m))", "(!$b)",
            "($b && $b)", "($b || $b)",
        ],
    }
}

#[rustfmt::skip]
fn leaves(ty: char) -> [&'static [&'static str]; 2] {
    match ty {
        'f' | 'm' => [
            &["a", "b", "c", "d"],
            &[
                "0.0f", "(-0.0f)", "1.0f", "(-1.0f)", "2.0f", "0.5f", "3.0f", "0.1f", "0x1p-149f", "0x1p-126f", "0x1p-100f",
                "0x1.8p23f", "0x1.fffffep127f", "INFINITY", "(-INFINITY)", "NAN",
            ],
        ],
        _ => [&["(t < 9)", "(a < b)"], &["true"]],
    }
}

/// The text of a kernel called `k`, with marks for shrinking. Its first line gives the block's shape.
pub fn generate(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::from("// 32 1 1\n") + include_str!("../../kernels/generated/edges.cuh");
    for index in 0..EXPRESSIONS {
        let depth = random.u32(1..=3);
        let value = Grammar { forms, leaves }.expression(&mut random, ['f', 'f', 'm'][index % 3], depth);
        text += &replaceable(&format!("mix(own[{}], {value});\n", index % OUTPUTS), "");
    }
    text + "}\n"
}
