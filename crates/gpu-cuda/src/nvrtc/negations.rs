//! Keeps NVIDIA's assembler from two wrong results, by spelling a negation in PTX another way.
//!
//! From Hopper on it can drop a `neg.s32` under two signed minimums or maximums, as in `min(min(-a, b), c)`. On any
//! GPU it gives 32768 for the `neg.s16` of -32768, once that is widened.

use std::collections::HashSet;

use crate::Target;
use crate::target::Version;

/// The first NVRTC whose own assembler has neither fault.
const MENDED_IN: Version = (13, 4);

pub(super) const WARNING: &str = "NVRTC before 13.4 may assemble a negation in this kernel wrongly; use a later one";

/// The registers of a line that is this instruction, as NVRTC writes it. Inline PTX is spaced otherwise.
fn operands<'p>(line: &'p str, instruction: &str) -> Option<std::str::Split<'p, &'static str>> {
    let rest = line.strip_prefix('\t')?.strip_prefix(instruction)?.strip_prefix(" \t")?;
    Some(rest.trim_end().strip_suffix(';').filter(|rest| !rest.contains(';'))?.split(", "))
}

/// `ptx` with `~(x - 1)` for each negation at risk, if it has any. The driver that assembles PTX may be of any age.
pub(super) fn respelt(ptx: &str, target: Target, nvrtc: Version) -> Option<String> {
    let fuses_extremes = match target {
        Target::Cubin(_) if nvrtc >= MENDED_IN => return None,
        Target::Cubin(capability) => capability >= 90,
        Target::Ptx(_) => true,
    };
    let extremes = ptx.lines().filter_map(|line| operands(line, "min.s32").or_else(|| operands(line, "max.s32")));
    let compared: HashSet<_> = extremes.filter(|_| fuses_extremes).flat_map(|registers| registers.skip(1)).collect();
    let respell = |line: &str| {
        let (bits, mut registers) = [(16, "neg.s16"), (32, "neg.s32")]
            .into_iter()
            .find_map(|(bits, neg)| Some((bits, operands(line, neg)?)))?;
        let (to, from) = (registers.next()?, registers.next()?);
        (bits == 16 || compared.contains(to))
            .then(|| format!("\tadd.s{bits} \t{to}, {from}, -1;\n\tnot.b{bits} \t{to}, {to};\n"))
    };
    let lines = || ptx.split_inclusive('\n');
    lines()
        .any(|line| respell(line).is_some())
        .then(|| lines().map(|line| respell(line).unwrap_or(line.into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMPARED: &str = "\tneg.s32 \t%r3, %r2;\n\tneg.s32 \t%r6, %r2;\n\tmin.s32 \t%r5, %r4, %r3;\n";

    #[test]
    fn only_negations_at_risk_change() {
        let wanted =
            "\tadd.s32 \t%r3, %r2, -1;\n\tnot.b32 \t%r3, %r3;\n\tneg.s32 \t%r6, %r2;\n\tmin.s32 \t%r5, %r4, %r3;\n";
        assert_eq!(respelt(COMPARED, Target::Cubin(90), (13, 0)).as_deref(), Some(wanted));
        assert_eq!(respelt(COMPARED, Target::Ptx(75), MENDED_IN).as_deref(), Some(wanted));
        assert_eq!(respelt(COMPARED, Target::Cubin(90), MENDED_IN), None);
        assert_eq!(respelt(COMPARED, Target::Cubin(89), (13, 0)), None);
        let narrow = respelt("\tneg.s16 \t%rs3, %rs2;\n", Target::Cubin(80), (12, 4));
        assert_eq!(narrow.as_deref(), Some("\tadd.s16 \t%rs3, %rs2, -1;\n\tnot.b16 \t%rs3, %rs3;\n"));
        assert_eq!(respelt("\t@%p1 neg.s16 \t%rs3, %rs2;\n\tneg.s16 \ta, b; ret;\n", Target::Ptx(80), (13, 0)), None);
    }
}
