//! Tells the driver which float arithmetic it may not rewrite.

use rustc_hash::FxHashSet;
use spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode, GlslStd450Op, Op};

use super::{Instruction, insert_after};

/// What a driver lets a shader ask of its floats.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FloatControls {
    /// The widths in bits whose NaNs, infinities and signed zeros can be preserved.
    pub special_values: Vec<u32>,
    /// The widths in bits whose subnormals can be preserved.
    pub subnormals: Vec<u32>,
    /// Whether it has `float_controls2`, which can let a product and a sum fuse without allowing anything else.
    pub contraction: bool,
}

/// The products that a sum takes, and those sums.
fn fusible(instructions: &[Instruction]) -> FxHashSet<u32> {
    let products: FxHashSet<u32> =
        instructions.iter().filter(|instruction| instruction.op == Op::FMul).map(Instruction::result).collect();
    let mut fusible = FxHashSet::default();
    for sum in instructions.iter().filter(|instruction| matches!(instruction.op, Op::FAdd | Op::FSub)) {
        for &product in sum.inputs().iter().filter(|input| products.contains(input)) {
            fusible.extend([product, sum.result()]);
        }
    }
    fusible
}

/// Decorations that allow the fusing that CUDA does too, and nothing else.
fn allow_contraction(instructions: &[Instruction]) -> Vec<Instruction> {
    let mut ids = Vec::from_iter(fusible(instructions));
    ids.sort_unstable();
    let mode = FPFastMathMode::ALLOW_CONTRACT.bits();
    ids.into_iter().map(|id| Instruction::new(Op::Decorate, &[id, Decoration::FPFastMathMode as u32, mode])).collect()
}

/// Decorations that forbid any rewriting of arithmetic.
fn forbid_contraction(instructions: &[Instruction]) -> Vec<Instruction> {
    let decorate = |it: &Instruction| Instruction::new(Op::Decorate, &[it.result(), Decoration::NoContraction as u32]);
    let is_arithmetic = |instruction: &&Instruction| match instruction.op {
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate => true,
        Op::ExtInst => instruction.inputs()[1] == GlslStd450Op::Fma as u32,
        _ => false,
    };
    instructions.iter().filter(is_arithmetic).map(decorate).collect()
}

/// Has `min` and `max` prefer a number to a NaN. naga imports no other set of instructions than GLSL's.
fn prefer_numbers(instructions: &mut [Instruction]) {
    for instruction in instructions {
        if let (Op::ExtInst, [_, _, _, function, ..]) = (instruction.op, &mut instruction.operands[..]) {
            match GlslStd450Op::from_u32(*function) {
                Some(GlslStd450Op::FMin) => *function = GlslStd450Op::NMin as u32,
                Some(GlslStd450Op::FMax) => *function = GlslStd450Op::NMax as u32,
                _ => {}
            }
        }
    }
}

/// Execution modes that allow no fast math on any type of float. They name a new constant, `no_flags`.
fn forbid_fast_math(instructions: &mut Vec<Instruction>, entry: u32, no_flags: u32) -> Option<Vec<Instruction>> {
    let word = instructions.iter().position(|it| it.op == Op::TypeInt && it.operands[1..] == [32, 0])?;
    let constant = Instruction::new(Op::Constant, &[instructions[word].operands[0], no_flags, 0]);
    instructions.insert(word + 1, constant);
    let default = ExecutionMode::FPFastMathDefault as u32;
    let mode =
        |float: &Instruction| Instruction::new(Op::ExecutionModeId, &[entry, default, float.operands[0], no_flags]);
    Some(instructions.iter().filter(|it| it.op == Op::TypeFloat).map(mode).collect())
}

/// The two generations of float controls may not be mixed, except for subnormals. `free_id` is used by nothing yet.
pub(super) fn make_strict(instructions: &mut Vec<Instruction>, controls: &FloatControls, free_id: u32) -> Option<()> {
    let entry = instructions.iter().find(|instruction| instruction.op == Op::EntryPoint)?.operands[1];
    let for_widths = |mode: ExecutionMode, widths: &[u32]| -> Vec<Instruction> {
        widths.iter().map(|&width| Instruction::new(Op::ExecutionMode, &[entry, mode as u32, width])).collect()
    };
    let mut capabilities = Vec::from_iter((!controls.subnormals.is_empty()).then_some(Capability::DenormPreserve));
    let mut extensions = vec![Instruction::extension("SPV_KHR_float_controls")];
    let mut modes = for_widths(ExecutionMode::DenormPreserve, &controls.subnormals);
    let decorations = if controls.contraction {
        capabilities.push(Capability::FloatControls2);
        extensions.push(Instruction::extension("SPV_KHR_float_controls2"));
        modes.extend(forbid_fast_math(instructions, entry, free_id)?);
        allow_contraction(instructions)
    } else {
        capabilities.push(Capability::SignedZeroInfNanPreserve);
        modes.extend(for_widths(ExecutionMode::SignedZeroInfNanPreserve, &controls.special_values));
        forbid_contraction(instructions)
    };
    prefer_numbers(instructions);
    let capabilities = capabilities.into_iter().map(|it| Instruction::new(Op::Capability, &[it as u32])).collect();
    insert_after(instructions, &[Op::Capability], capabilities)?;
    insert_after(instructions, &[Op::Capability], extensions)?;
    insert_after(instructions, &[Op::ExecutionMode], modes)?;
    insert_after(instructions, &[Op::ExecutionMode, Op::ExecutionModeId, Op::Decorate, Op::MemberDecorate], decorations)
}
