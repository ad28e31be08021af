//! Random expressions, which have no effects and nothing undefined.

use super::generate::Generator;
use super::shrink::replaceable;

/// Each form of an expression, by its type. In a form, `$u`, `$i`, `$w`, `$f` and `$b` stand for an `unsigned`, an `int`, a
/// `u64`, a `real` and a `bool`; `$n` for a number that the whole block agrees on; and `$k` for a small constant.
#[rustfmt::skip]
fn forms(ty: char) -> &'static [&'static str] {
    match ty {
        'u' => &[
            "($u + $u)", "($u + $u)", "($u - $u)", "($u * $u)", "($u ^ $u)", "($u & $u)", "($u | $u)", "(~$u)", "(-$u)",
            "($u + $k)", "($u * $k)", "($u & $k)", "($u << $k)", "($u >> $k)", "($u << ($u & 31))", "($u >> ($u & 31))",
            "($u / ($k + 1))", "($u % ($k + 1))", "quotient($u, $u)", "rest($u, $u)", "min($u, $u)", "max($u, $u)",
            "($b ? $u : $u)", "unsigned($i)", "unsigned($i)", "unsigned($w)", "unsigned($w >> 32)", "unsigned($b)",
            "unsigned(u8($u))", "unsigned(u16($u))", "unsigned(fabs($f))", "__umulhi($u, $u)", "__brev($u)",
            "__byte_perm($u, $u, $u & 0x7777)", "__funnelshift_l($u, $u, $u)", "in[$u % 256]", "in[(t + $k) % 256]",
            "in[t + $k]", "p[$u & 3]", "unsigned(((u8*)p)[$u & 15])", "__float_as_uint(float($u & 0xffffff))",
            "majority($u, $u, $u)", "raised_if_less($u, $u)", "__vaddss4($u, $u)", "__vabsdiffu2($u, $u)",
            "through_table(in, $u)", "in[(t + $k) % ($n % 90 + 1)]", "in[(t + $k) / ($n % 40 + 1)]",
            "in[min(max(int(t - $k), 0), int($n % 256))]", "in[t < $n ? t + $k : t]",
        ],
        'i' => &[
            "int($u)", "int($u)", "($i >> $k)", "($i >> ($u & 31))", "($i / int($k + 1))", "($i % int($k + 1))",
            "quotient($i, $i)", "rest($i, $i)", "min($i, $i)", "max($i, $i)", "(short($i) * short($i))",
            "(short($i) - int($k))", "abs(int(short($i)))", "int(i8($u))", "int($f * 16)", "__popc($u)",
            "__clz($i)", "__ffs($i)", "__mulhi($i, $i)", "($b ? $i : $i)", "__float2int_rn(float($f))", "__popcll($w)",
            "field($i, $u, $u)", "__vimax3_s32($i, $i, $i)",
        ],
        'w' => &[
            "u64($u)", "u64(i64($i))", "($w + $w)", "($w - $w)", "($w * $w)", "($w ^ $w)", "($w & $w)", "(u64($u) * $u)",
            "u64(i64($i) * $i)", "($w << ($u & 63))", "($w >> ($u & 63))", "u64(i64($w) >> ($u & 63))", "($w << $k)",
            "quotient($w, $w)", "u64(rest(i64($w), i64($i)))", "($w % ($k + 1))", "min($w, $w)", "($b ? $w : $w)",
            "u64(i64($f))", "__umul64hi($w, $w)", "product_plus($u, $u, $w)",
        ],
        'f' => &[
            "tame($f + $f)", "tame($f - $f)", "tame($f * $f)", "tame($f * $f + $f)", "tame($f * $f - $f * $f)",
            "tame($f / 4)", "tame(fma($f, $f, $f))", "(-$f)", "fabs($f)", "fmin($f, $f)", "fmax($f, $f)", "floor($f)",
            "ceil($f)", "trunc($f)", "rint($f)", "round($f)", "($b ? $f : $f)", "(real($i % 1024) / 16)",
            "(real($u & 1023) / 16)", "real(i64($w) % 64)", "real(tame(__fadd_rn(__fmul_rn(float($f), 0.7f), 0.3f)))",
            "real(float(__nv_fp8_e4m3(float($f))))",
        ],
        'b' => &[
            "($u < $u)", "($u >= $u)", "($i < $i)", "($i <= $i)", "($i > int($k))", "($w < $w)", "(i64($w) < i64($w))",
            "($f < $f)", "($f >= $f)", "($f == $f)", "(($u & 1) != 0)", "($u % 3 == 0)", "(($u & $k) == 0)", "(t < $k)",
            "(t < $n)", "(t % 4 == $k % 4)", "(threadIdx.x >= $k)", "(t / 32 == $n % 2)", "($n < $n)", "(!$b)",
            "($b && $b)", "($b || $b)", "($b != $b)",
        ],
        _ => &["($n + $n)", "($n * $k)", "($n ^ $n)", "($n % ($k + 1))", "(in[$n % 256] & 63)"],
    }
}

impl Generator {
    /// Fills in a form. `$U` and its like stand for something to assign to.
    pub fn expand(&mut self, form: &str, depth: u32) -> String {
        let mut parts = form.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (letter, rest) = part.split_at(1);
            text += &match letter.chars().next().unwrap_or_default() {
                'k' => format!("{}u", self.pick(&[0, 1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 24, 31])),
                place if place.is_uppercase() => self.place(place.to_ascii_lowercase(), depth),
                ty => self.expression(ty, depth),
            };
            text += rest;
        }
        text
    }

    fn place(&mut self, ty: char, depth: u32) -> String {
        let places: Vec<_> = self.scope.iter().filter(|name| name.ty == ty && name.is_assignable).collect();
        let form = places[self.random.usize(..places.len())].text.clone();
        self.expand(&form, depth.min(1))
    }

    fn expression(&mut self, ty: char, depth: u32) -> String {
        let constant = match ty {
            'u' => format!(
                "{}u",
                self.pick(&[0, 1, 2, 3, 31, 32, 255, 0x8000, 0x7fff_ffff, 1 << 31, 0x9e37_79b9, u32::MAX])
            ),
            'i' => format!("({})", self.pick(&[0, 1, -1, 2, -7, 100, i32::MAX, -i32::MAX])),
            'w' => format!("{}ull", self.pick(&[0, 1, 0xffff_ffff, 1 << 32, 1 << 63, 0x1234_5678_9abc_def1, u64::MAX])),
            'f' => format!("real({:?}f)", self.pick(&[0.0, 1.0, -1.0, 0.5, 2.5, -0.0625, 63.0])),
            'b' => self.random.bool().to_string(),
            _ => format!("{}u", self.random.u32(..70)),
        };
        let names: Vec<_> = self.scope.iter().filter(|name| name.ty == ty || (name.ty, ty) == ('n', 'u')).collect();
        let text = match self.random.u32(..10) {
            _ if ty == 'b' => {
                let forms = forms(ty);
                let form = self.pick(if depth == 0 { &forms[..forms.len() - 4] } else { forms });
                self.expand(form, depth.saturating_sub(1))
            }
            0..6 if depth > 0 => {
                let form = self.pick(forms(ty));
                self.expand(form, depth - 1)
            }
            0..9 => {
                let form = names[self.random.usize(..names.len())].text.clone();
                let name = self.expand(&form, 0);
                format!("(({})({name}))", type_name(ty))
            }
            _ => return constant,
        };
        replaceable(&text, &constant)
    }
}

pub fn type_name(ty: char) -> &'static str {
    match ty {
        'i' => "int",
        'w' => "u64",
        'f' => "real",
        _ => "unsigned",
    }
}
