//! Keeps NVIDIA's assembler from two wrong results, by spelling a negation in PTX another way.
//!
//! From Hopper on it can drop a 32-bit negation under two signed minimums or maximums, as in `min(min(-a, b), c)`.
//! On any GPU it gives 32768 for the 16-bit negation or absolute value of -32768, once that is widened.
//! It sees through copies, and takes `0 - a` and `a * -1` for negations too.

use std::collections::{HashMap, HashSet};

use super::ptx::{self, Instruction};
use crate::Target;
use crate::target::{Format, Version};

/// The first NVRTC whose own assembler has neither fault.
const MENDED_IN: Version = (13, 4);
/// The first compute capability with an instruction for the least or greatest of three.
const FIRST_WITH_FUSED_EXTREMES: u32 = 90;

/// `ptx` with each negation at risk hidden from the assembler, if it has any.
pub(super) fn rewrite(ptx: &str, target: Target, nvrtc: Version) -> Option<String> {
    let fuses_extremes = match target.format {
        Format::Cubin if nvrtc >= MENDED_IN => return None,
        Format::Cubin => target.capability >= FIRST_WITH_FUSED_EXTREMES,
        // The driver that assembles it may be of any age, and so may the GPU.
        Format::Ptx => true,
    };
    let mut rewritten = String::with_capacity(ptx.len());
    for statements in ptx::functions(ptx) {
        let instructions: Vec<_> = statements.iter().map(|statement| Instruction::parse(statement)).collect();
        let values = Values::of(&instructions.iter().flatten().collect::<Vec<_>>());
        let is_at_risk = |instruction: &&Instruction<'_>| {
            let is_compared = fuses_extremes && values.compared.contains(instruction.result);
            (instruction.bits == 16 || is_compared) && values.may_negate(instruction)
        };
        for (statement, instruction) in statements.iter().zip(&instructions) {
            match instruction.as_ref().filter(is_at_risk) {
                Some(instruction) => rewritten += &hide(statement, instruction),
                None => rewritten += statement,
            }
        }
    }
    (rewritten != ptx).then_some(rewritten)
}

/// Spells a negation `~(x - 1)`. The result of anything else is negated twice in that way.
fn hide(statement: &str, instruction: &Instruction<'_>) -> String {
    let Instruction { bits, result, .. } = *instruction;
    // On one line, since the statement may be in a comment.
    let negate = |source: &str| format!("add.s{bits} {result}, {source}, -1; not.b{bits} {result}, {result};");
    match (instruction.opcode, &instruction.sources[..]) {
        ("neg", [source]) if !instruction.is_predicated => {
            format!("{}{}", &statement[..instruction.start], negate(source))
        }
        _ => format!("{statement} {} {}", negate(result), negate(result)),
    }
}

/// What the assembler may learn about one function's registers, when it follows copies and unrolls loops.
struct Values<'p> {
    may_be_zero: HashSet<&'p str>,
    may_be_minus_one: HashSet<&'p str>,
    /// What may reach a signed minimum or maximum unchanged.
    compared: HashSet<&'p str>,
}

impl<'p> Values<'p> {
    fn of(instructions: &[&Instruction<'p>]) -> Self {
        // Each is a source and a register that may get its value.
        let mut copies = Vec::new();
        for instruction in instructions.iter().filter(|instruction| matches!(instruction.opcode, "mov" | "selp")) {
            copies.extend(instruction.sources.iter().map(|&source| (source, instruction.result)));
        }
        let may_be_zero = reachable(["0", "0U", "0x0", "0x00000000"], &copies);
        let may_be_minus_one = reachable(["-1", "0xffffffff", "0xFFFFFFFF", "4294967295"], &copies);

        let mut origins: Vec<_> = copies.iter().map(|&(source, result)| (result, source)).collect();
        let mut extremes = Vec::new();
        for instruction in instructions {
            match (instruction.opcode, &instruction.sources[..]) {
                ("min" | "max", sources) if instruction.is_signed && instruction.bits == 32 => extremes.extend(sources),
                ("add", &[left, right]) => {
                    origins.extend(may_be_zero.contains(left).then_some((instruction.result, right)));
                    origins.extend(may_be_zero.contains(right).then_some((instruction.result, left)));
                }
                _ => {}
            }
        }
        Self { may_be_zero, may_be_minus_one, compared: reachable(extremes, &origins) }
    }

    fn may_negate(&self, instruction: &Instruction<'_>) -> bool {
        match (instruction.opcode, &instruction.sources[..]) {
            ("neg", _) => true,
            ("abs", _) => instruction.bits == 16,
            ("sub", [minuend, _]) => self.may_be_zero.contains(minuend),
            ("mul" | "mad", [left, right, ..]) if instruction.bits == 32 => {
                self.may_be_minus_one.contains(left) || self.may_be_minus_one.contains(right)
            }
            _ => false,
        }
    }
}

/// `roots`, and all that `edges` lead to from them.
fn reachable<'p>(roots: impl IntoIterator<Item = &'p str>, edges: &[(&'p str, &'p str)]) -> HashSet<&'p str> {
    let mut successors: HashMap<_, Vec<_>> = HashMap::new();
    for &(from, to) in edges {
        successors.entry(from).or_default().push(to);
    }
    let mut pending = Vec::from_iter(roots);
    let mut reached = HashSet::new();
    while let Some(name) = pending.pop() {
        reached.insert(name);
        pending.extend(successors.remove(name).unwrap_or_default());
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_target(ptx: &str, target: &str, nvrtc: Version) -> Option<String> {
        rewrite(ptx, target.parse().unwrap(), nvrtc)
    }

    #[test]
    fn only_assemblers_with_a_fault_get_other_text() {
        let compared = "\tneg.s32 \t%r3, %r2;\n\tneg.s32 \t%r6, %r2;\n\tmin.s32 \t%r5, %r4, %r3;\n";
        let wanted = compared.replace("neg.s32 \t%r3, %r2;", "add.s32 %r3, %r2, -1; not.b32 %r3, %r3;");
        assert_eq!(for_target(compared, "sm_90a", (13, 0)), Some(wanted.clone()));
        assert_eq!(for_target(compared, "compute_75", MENDED_IN), Some(wanted));
        assert_eq!(for_target(compared, "sm_90", MENDED_IN), None);
        assert_eq!(for_target(compared, "sm_89", (13, 0)), None);
        let narrow = for_target("$L1: neg.s16 a, b; ret;", "sm_80", (12, 4));
        assert_eq!(narrow.unwrap(), "$L1: add.s16 a, b, -1; not.b16 a, a; ret;");
    }

    #[test]
    fn every_spelling_of_a_negation_is_found() {
        let hidden = " add.s32 a, a, -1; not.b32 a, a; add.s32 a, a, -1; not.b32 a, a;";
        for (negation, comparison) in [
            ("@!p neg.s32 a,x;", "{.reg .s32 t1; \n max.s32.relu t1, y, a;}"),
            ("sub.u32 a, 0, x;", "mov.b32 b, a; selp.b32 c, b, z, p; min.s32 r, y, c;"),
            ("mov.u32 i, 0; mov.u32 j, i; sub.s32 a, j, x;", "add.s32 b, a, i; min.s32 r, y, b;"),
            ("// the sign\n mul.lo.s32 a, x, -1;", "min.s32 r, y, a;"),
        ] {
            let rewritten = for_target(&format!("{negation}{comparison}"), "sm_90", (13, 0));
            assert_eq!(rewritten, Some(format!("{negation}{hidden}{comparison}")));
        }
        assert!(for_target("abs.s16 a, x;", "sm_80", (13, 0)).is_some());
    }

    #[test]
    fn code_that_is_not_at_risk_is_left_alone() {
        for ptx in [
            "sub.s32 a, n, i; abs.s32 b, x; min.s32 r, a, b;",
            "neg.s32 a, x; min.u32 r, y, a;",
            "neg.f32 a, x; neg.s64 b, x; min.s32 r, a, b;",
            "neg.s32 a, x; }\n.visible .entry other() { .reg .b32 a; min.s32 r, y, a;",
            "// neg.s16 a, x;\n ret;",
        ] {
            assert_eq!(for_target(ptx, "compute_90", (13, 0)), None, "{ptx}");
        }
    }
}
