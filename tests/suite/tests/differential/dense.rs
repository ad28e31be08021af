//! Random kernels of nothing but short chains of machine operations, each of which reaches an output.
//!
//! A driver's compiler fuses neighbouring operations, and gets some of those chains wrong. The general kernels meet
//! any one chain only once in many thousands.

use super::generate::OUTPUTS;
use super::shrink::replaceable;

const EXPRESSIONS: usize = 60;

/// Each form is about one operation. The letters are as in `expressions`.
#[rustfmt::skip]
fn forms(ty: char) -> &'static [&'static str] {
    match ty {
        'u' => &[
            "($u + $u)", "($u - $u)", "($u * $u)", "($u ^ $u)", "($u & $u)", "($u | $u)", "(~$u)", "(-$u)", "(-$u)",
            "($u << $k)", "($u >> $k)", "unsigned(int($u) >> $k)", "($u << ($u & 31))", "($u >> ($u & 31))",
            "($u / ($k + 1))", "($u % ($k + 1))", "unsigned(int($u) / int($k + 1))", "quotient($u, $u)",
            "min($u, $u)", "max($u, $u)", "unsigned(min(int($u), int($u)))", "unsigned(max(int($u), int($u)))",
            "unsigned(abs(int($u | 1)))", "($b ? $u : $u)", "unsigned($b)", "unsigned(u8($u))", "unsigned(short($u))",
            "unsigned(i8($u))", "unsigned($w)", "unsigned($w >> 32)", "__umulhi($u, $u)", "__brev($u)",
            "unsigned(__popc($u))", "unsigned(__clz($u))", "__funnelshift_l($u, $u, $u)", "unsigned(int($f * 16))",
            "size_by_choice($u)", "size_by_signs($u)", "size_by_product($u)", "unsigned(greater<int>($u, $u))",
            "unsigned(lesser<int>($u, $u))", "distance($u, $u)", "capped_sum($u, $u)", "floored_difference($u, $u)",
            "rotated($u, $u)", "lowest_bit($u)",
        ],
        'w' => &[
            "($w + $w)", "($w - $w)", "($w * $w)", "($w ^ $w)", "($w & $w)", "($w | $w)", "(~$w)", "(-$w)", "u64($u)",
            "u64(int($u))", "u64($b)", "($w << $k)", "($w >> $k)", "u64(i64($w) >> $k)", "($w << 32 + $k)", "($w >> 32 + $k)",
            "($w << ($u & 63))", "($w >> ($u & 63))", "quotient($w, $w)", "($w % ($k + 1))", "min($w, $w)", "max($w, $w)",
            "u64(min(i64($w), i64($w)))", "u64(max(i64($w), i64($w)))", "u64(llabs(i64($w | 1)))", "($b ? $w : $w)",
            "size_by_choice($w)", "size_by_signs($w)", "distance($w, $w)", "capped_sum($w, $w)", "floored_difference($w, $w)",
            "rotated($w, $u)",
        ],
        'f' => &[
            "(-$f)", "fabs($f)", "fmin($f, $f)", "fmax($f, $f)", "floor($f)", "trunc($f)", "rint($f)", "($b ? $f : $f)",
            "tame($f + $f)", "tame($f * $f)", "real($b)", "real($u & 63)", "real(int($u) >> 25)", "real(i64($w) >> 57)",
        ],
        _ => &[
            "($u < $u)", "($u >= $u)", "($u == $u)", "($u != 0)", "(int($u) < int($u))", "(int($u) >= int($u))", "($w < $w)",
            "($w >= $w)", "($w == $w)", "($w != 0)", "(i64($w) < i64($w))", "(i64($w) >= i64($w))", "($f < $f)", "($f >= $f)",
            "(!$b)", "($b && $b)", "($b || $b)", "($b != $b)",
        ],
    }
}

/// The values and the constants of a type. Some values are narrow, or the same in all threads, and a compiler knows it.
#[rustfmt::skip]
fn leaves(ty: char) -> [&'static [&'static str]; 2] {
    match ty {
        'u' => [
            &["a", "b", "unsigned(c)", "t", "n", "in[t + 3]", "in[t + 4]", "in[blockIdx.x]"],
            &["0u", "1u", "2u", "31u", "255u", "0xffffu", "0x7fffffffu", "0x80000000u", "0xffffff00u", "0xffffffffu"],
        ],
        'w' => [
            &["w", "x", "x", "u64(a)", "u64(c)", "(u64(n) << 31)"],
            &["0ull", "1ull", "0xffffffffull", "0x100000000ull", "0x8000000000000000ull", "0xffffffff00000000ull", "~0ull"],
        ],
        'f' => [&["g", "h"], &["real(0)", "real(1)", "real(-1)", "real(2.5f)"]],
        _ => [&["(t < 9)", "bool(a & 1)", "(c < 0)"], &["true"]],
    }
}

/// The text of a kernel called `k`, with marks for shrinking. Its first line gives the block's shape.
pub fn generate(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = format!("// 32 1 1\ntypedef {} real;\n", if seed % 4 == 3 { "double" } else { "float" });
    text += include_str!("../../kernels/generated/dense.cuh");
    for index in 0..EXPRESSIONS {
        let ty = ['u', 'u', 'w'][index % 3];
        let depth = random.u32(2..=4);
        let value = Grammar { forms, leaves }.expression(&mut random, ty, depth);
        text += &replaceable(&format!("mix(own[{}], {value});\n", index % OUTPUTS), "");
    }
    text + "}\n"
}

/// How to write an expression of each type, which a letter stands for.
pub struct Grammar {
    pub forms: fn(char) -> &'static [&'static str],
    pub leaves: fn(char) -> [&'static [&'static str]; 2],
}

impl Grammar {
    pub fn expression(&self, random: &mut fastrand::Rng, ty: char, depth: u32) -> String {
        let pick = |random: &mut fastrand::Rng, choices: &[&'static str]| choices[random.usize(..choices.len())];
        let [values, constants] = (self.leaves)(ty);
        if depth == 0 {
            let choices = if random.u32(..4) == 0 { constants } else { values };
            return pick(random, choices).to_owned();
        }
        let mut parts = pick(random, (self.forms)(ty)).split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        let mut last = None;
        let longest = random.usize(..parts.clone().count());
        for (index, part) in parts.enumerate() {
            let letter = char::from(part.as_bytes()[0]);
            let rest = &part[1..];
            let operand = match (letter, last) {
                ('k', _) => format!("{}u", random.u32(..32)),
                (_, Some((known, operand))) if known == letter && random.u32(..8) == 0 => operand,
                _ => {
                    let depth = if index == longest { depth - 1 } else { random.u32(..depth).min(random.u32(..depth)) };
                    self.expression(random, letter, depth)
                }
            };
            text = text + &operand + rest;
            last = Some((letter, operand));
        }
        replaceable(&text, values[0])
    }
}
