//! Doubles on an adapter that has none. Each is held as its bits, and each operation is a call of the library.

use gpu_core::Result;
use gpu_lang::Doubles;
use gpu_lang::ir::{Binary, Compare, Instruction, Op, Type, Unary, Value};

use super::Lowering;

/// Drivers copy the library's code for each call. Past this many they take minutes to compile a shader, or crash.
const MAX_OPERATIONS: u32 = 2000;

impl Lowering<'_> {
    /// Whether values of `ty` are computed in software.
    pub(super) fn is_soft(&self, ty: Type) -> bool {
        ty == Type::F64 && self.kernel.doubles == Doubles::Software
    }

    /// Counts `value` as one more operation in software.
    pub(super) fn count_soft_operation(&mut self, value: Value) -> Result<()> {
        self.soft_operations += 1;
        if self.soft_operations <= MAX_OPERATIONS {
            return Ok(());
        }
        let problem = format!(
            "this device computes doubles in software, where a kernel may have {MAX_OPERATIONS} operations on them; \
             use floats, or `doubles_as_floats`"
        );
        self.refuse(self.kernel.function.values[value].place, &problem)
    }

    /// Lowers `instruction`, if it is arithmetic on such values or a conversion of one.
    pub(super) fn soft_arithmetic(&mut self, instruction: &Instruction) -> Option<Value> {
        let mut operands = Vec::new();
        instruction.op.for_each_operand(|operand| operands.push(operand));
        let from = self.kernel.function.type_of(*operands.first()?);
        if !self.is_soft(from) && !self.is_soft(instruction.ty) {
            return None;
        }

        let function = match instruction.op {
            Op::Unary(Unary::Bitcast | Unary::Rounded, operand) => return Some(self.scalar(operand)),
            Op::Unary(op, _) => unary_function(op, from, instruction.ty)?,
            Op::Binary(op, ..) => binary_function(op)?,
            Op::MulAdd(..) => "soft_mul_add",
            Op::Compare(Compare::Equal, ..) => "soft_equal",
            Op::Compare(Compare::NotEqual, ..) => "soft_not_equal",
            Op::Compare(Compare::Less | Compare::UnsignedLess, ..) => "soft_less",
            Op::Compare(Compare::LessEqual | Compare::UnsignedLessEqual, ..) => "soft_less_equal",
            _ => return None,
        };
        let operands = Vec::from_iter(operands.into_iter().map(|operand| self.scalar(operand)));
        Some(self.out.call(self.computed(instruction.ty), function, &operands))
    }
}

fn unary_function(op: Unary, from: Type, to: Type) -> Option<&'static str> {
    use Unary::*;
    Some(match (op, from, to) {
        (Neg, ..) => "soft_negate",
        (Abs, ..) => "soft_abs",
        (Sqrt, ..) => "soft_sqrt",
        (Rsqrt, ..) => "soft_rsqrt",
        (Floor, ..) => "soft_floor",
        (Ceil, ..) => "soft_ceil",
        (Trunc, ..) => "soft_trunc",
        (Rint, ..) => "soft_rint",
        (FloatToFloat, Type::F32, _) => "double_bits_of_float",
        (FloatToFloat, ..) => "float_of_double_bits",
        (SignedToFloat, Type::I32, _) => "soft_of_signed",
        (SignedToFloat, ..) => "soft_of_signed64",
        (UnsignedToFloat, Type::I32, _) => "soft_of_unsigned",
        (UnsignedToFloat, ..) => "soft_of_unsigned64",
        (FloatToSigned, _, Type::I32) => "soft_to_signed",
        (FloatToSigned, ..) => "soft_to_signed64",
        (FloatToUnsigned, _, Type::I32) => "soft_to_unsigned",
        (FloatToUnsigned, ..) => "soft_to_unsigned64",
        _ => return None,
    })
}

fn binary_function(op: Binary) -> Option<&'static str> {
    Some(match op {
        Binary::Add => "soft_add",
        Binary::Sub => "soft_sub",
        Binary::Mul => "soft_mul",
        Binary::Div => "soft_div",
        Binary::Min => "soft_min",
        Binary::Max => "soft_max",
        _ => return None,
    })
}
