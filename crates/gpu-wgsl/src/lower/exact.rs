//! Operations on floats that keep subnormals, whatever the adapter does.

use gpu_lang::ir::{Binary, Compare, Type, Unary, Value};

use super::Lowering;
use crate::Word;

const SIGN: u32 = 1 << 31;

impl Lowering<'_> {
    pub(super) fn keeps_subnormals(&self, ty: Type) -> bool {
        self.kernel.summary.exact_subnormals && ty == Type::F32
    }

    /// The result, if flushing could change it.
    pub(super) fn exact_unary(&mut self, op: Unary, ty: Type, x: Value) -> Option<Value> {
        let function = match (op, self.out.type_of(x), ty) {
            _ if !self.kernel.summary.exact_subnormals => return None,
            (Unary::FloatToFloat, Type::F32, Type::F64) => "exact_widen",
            (Unary::FloatToFloat, Type::F64, Type::F32) => "exact_narrow",
            (Unary::Neg, Type::F32, _) => return Some(self.change_sign(Binary::Xor, x, SIGN)),
            (Unary::Abs, Type::F32, _) => return Some(self.change_sign(Binary::And, x, !SIGN)),
            (Unary::Floor, Type::F32, _) => "exact_floor",
            (Unary::Ceil, Type::F32, _) => "exact_ceil",
            (Unary::Sqrt, Type::F32, _) => "exact_sqrt",
            (Unary::Rsqrt, Type::F32, _) => "exact_rsqrt",
            (Unary::NativeExp2, ..) => "exact_exp2",
            (Unary::NativeLog2, ..) => "exact_log2",
            _ => return None,
        };
        Some(self.out.call(ty, function, &[x]))
    }

    /// The mask is hidden, or a compiler would make this a float operation again, which flushes.
    fn change_sign(&mut self, op: Binary, x: Value, mask: u32) -> Value {
        let zero = self.parameter(Word::Zero);
        let (bits, mask) = (self.out.bitcast(x, Type::I32), self.out.with(zero, Binary::Or, mask));
        let bits = self.out.binary(op, bits, mask);
        self.out.bitcast(bits, Type::F32)
    }

    pub(super) fn exact_binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        let function = match op {
            Binary::Add => "exact_add",
            Binary::Sub => {
                let negated = self.change_sign(Binary::Xor, right, SIGN);
                return self.exact_binary(Binary::Add, left, negated);
            }
            Binary::Mul => "exact_mul",
            Binary::Min => "exact_min",
            Binary::Max => "exact_max",
            _ => "exact_div",
        };
        self.out.call(Type::F32, function, &[left, right])
    }

    pub(super) fn exact_compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        let function = match op {
            Compare::Equal | Compare::NotEqual => "exact_equal",
            Compare::Less | Compare::UnsignedLess => "exact_less",
            Compare::LessEqual | Compare::UnsignedLessEqual => "exact_less_equal",
        };
        let holds = self.out.call(Type::Bool, function, &[left, right]);
        if op == Compare::NotEqual { self.out.not(holds) } else { holds }
    }
}
