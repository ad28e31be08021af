//! Conversions, and arithmetic that a narrower type does exactly.

use super::{Simplifier, is_shift};
use crate::analysis::{Range, opposite};
use crate::ir::Binary::{self, *};
use crate::ir::Unary::{self, *};
use crate::ir::{Access, Compare, Op, Type, Value};

impl Simplifier<'_> {
    pub(super) fn rewrite_unary(&mut self, op: Unary, ty: Type, a: Value) -> Option<Value> {
        let from = self.out.type_of(a);
        let range = self.facts.of(a);
        Some(match (op, self.out.op(a).clone()) {
            (Not, Op::Unary(Not, x)) | (Neg, Op::Unary(Neg, x)) | (FloatToHalf, Op::Unary(HalfToFloat, x)) => x,
            (Bitcast, Op::Unary(Bitcast, x)) | (FloatToFloat, Op::Unary(FloatToFloat, x))
                if self.out.type_of(x) == ty && (op == Bitcast || ty == Type::F32) =>
            {
                x
            }
            (Rounded, Op::Unary(Rounded, _)) | (Abs, Op::Unary(Abs, _)) => a,
            (Abs, Op::Unary(Neg, x)) => self.unary(Abs, ty, x),
            (Not, Op::Compare(compare, x, y))
                if !self.out.type_of(x).is_float() || matches!(compare, Compare::Equal | Compare::NotEqual) =>
            {
                self.compare(opposite(compare), y, x)
            }
            (Bitcast, load @ Op::Load { address, access })
                if self.reads_argument(&load) && access.bytes >= 4 && ty.is_float() =>
            {
                self.load(ty, address, Access { volatile: false, ..access })
            }
            (SignExtend | ZeroExtend, Op::Unary(ZeroExtend, truth)) => self.unary(ZeroExtend, ty, truth),
            (Truncate, _) => return self.low_half(a),
            (SignedToFloat | UnsignedToFloat, _) if from == Type::I64 => {
                let op = match () {
                    () if range.within(if op == SignedToFloat { i32::MIN } else { 0 }, i32::MAX) => SignedToFloat,
                    () if range.within(0, u32::MAX) => UnsignedToFloat,
                    () => return None,
                };
                let a = self.unary(Truncate, Type::I32, a);
                self.unary(op, ty, a)
            }
            (UnsignedToFloat, _) if range.min >= 0 => self.unary(SignedToFloat, ty, a),
            // A double holds any `I32`, and rounding twice changes no float sum, product, quotient or root.
            (FloatToFloat, Op::Unary(op @ (SignedToFloat | UnsignedToFloat), x))
                if ty == Type::F32 && self.out.type_of(x) == Type::I32 =>
            {
                self.unary(op, ty, x)
            }
            (FloatToFloat, Op::Binary(op @ (Add | Sub | Mul | Div), x, y)) if ty == Type::F32 => {
                let x = self.as_single(x)?;
                let y = self.as_single(y)?;
                self.binary(op, x, y)
            }
            (FloatToFloat, Op::Select(condition, x, y))
                if ty == Type::F32 && ![x, y].iter().any(|arm| matches!(self.out.op(*arm), Op::Select(..))) =>
            {
                let [x, y] = [x, y].map(|arm| self.unary(FloatToFloat, ty, arm));
                self.select(condition, x, y)
            }
            (FloatToFloat, Op::Unary(Sqrt, x)) if ty == Type::F32 => {
                let x = self.as_single(x)?;
                self.unary(Sqrt, ty, x)
            }
            (Neg | Abs | Floor | Ceil | Trunc | Rint, Op::Unary(FloatToFloat, x)) if ty == Type::F64 => {
                let single = self.unary(op, Type::F32, x);
                self.unary(FloatToFloat, ty, single)
            }
            _ => return None,
        })
    }

    /// The `F32` that equals an `F64`.
    pub(super) fn as_single(&mut self, value: Value) -> Option<Value> {
        /// A float holds every integer up to this.
        const WHOLE: i32 = 1 << f32::MANTISSA_DIGITS;
        match *self.out.op(value) {
            _ if self.out.type_of(value) != Type::F64 => None,
            Op::Unary(FloatToFloat, single) => Some(single),
            Op::Unary(SignedToFloat, x) if self.facts.of(x).within(-WHOLE, WHOLE) => {
                Some(self.unary(SignedToFloat, Type::F32, x))
            }
            Op::Const(bits) => {
                let single = f64::from_bits(bits) as f32;
                (f64::from(single).to_bits() == bits).then(|| self.constant(Type::F32, single.to_bits().into()))
            }
            _ => None,
        }
    }

    pub(super) fn rewrite_float(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        if matches!(op, Min | Max) {
            let a = self.as_single(a)?;
            let b = self.as_single(b)?;
            let single = self.binary(op, a, b);
            return Some(self.unary(FloatToFloat, ty, single));
        }
        let bits = self.out.constant(b)?;
        let number = if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let is_power_of_two = number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs());
        match op {
            Mul | Div if number == 1.0 => Some(a),
            Add | Sub if number == 0.0 && number.is_sign_negative() == (op == Add) => Some(a),
            Div if is_power_of_two => {
                let inverse = number.recip();
                let bits = if ty == Type::F32 { (inverse as f32).to_bits().into() } else { inverse.to_bits() };
                Some(self.with_constant(Mul, a, bits))
            }
            _ => None,
        }
    }

    /// Whether the low half of an `I64` is there for nothing.
    pub(super) fn is_extended(&self, value: Value) -> bool {
        self.out.type_of(value) == Type::I64
            && matches!(self.out.op(value), Op::Const(_) | Op::Unary(SignExtend | ZeroExtend, _))
    }

    /// The low half of an `I64`, computed from its operands' low halves.
    fn low_half(&mut self, wide: Value) -> Option<Value> {
        let low = |this: &mut Self, value| this.unary(Truncate, Type::I32, value);
        if let Some(field) = self.field(wide, u32::MAX.into()) {
            return Some(low(self, field));
        }
        Some(match *self.out.op(wide) {
            Op::Unary(SignExtend | ZeroExtend, x) if self.out.type_of(x) == Type::I32 => x,
            Op::Unary(ZeroExtend, truth) => self.unary(ZeroExtend, Type::I32, truth),
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor | ShiftLeft), a, b) => {
                // Operands may be shared, so this has to remember its results to stay linear.
                let key = (Op::Unary(Truncate, wide), Type::I32);
                if let Some(known) = self.computed(&key) {
                    return Some(known);
                }
                let a = low(self, a);
                let b = if op == ShiftLeft { b } else { low(self, b) };
                let result = self.binary(op, a, b);
                self.numbers.insert(key, result);
                result
            }
            _ => return None,
        })
    }

    /// An `I64` operation as an `I32` one, if its result has these bounds.
    pub(super) fn narrow_binary(&mut self, op: Binary, ty: Type, a: Value, b: Value, range: Range) -> Option<Value> {
        if ty != Type::I64 {
            return None;
        }
        let left = self.facts.of(a);
        let right = self.facts.of(b);
        let are_extended = self.is_extended(a) && (is_shift(op) || self.is_extended(b));
        let both = |min: i32, max: i64| left.within(min, max) && (is_shift(op) || right.within(min, max));
        let are_signed = both(i32::MIN, i32::MAX.into());
        let are_unsigned = both(0, u32::MAX.into());
        let extend = match op {
            Add | Sub | Mul | And | Or | Xor | ShiftLeft if are_extended && range.within(i32::MIN, i32::MAX) => {
                SignExtend
            }
            Add | Sub | Mul | And | Or | Xor | ShiftLeft if are_extended && range.within(0, u32::MAX) => ZeroExtend,
            Min | Max | ShiftRight if are_extended && are_signed => SignExtend,
            UnsignedMin | UnsignedMax | UnsignedShiftRight if are_extended && are_unsigned => ZeroExtend,
            Div | Rem if are_signed && (left.min > i32::MIN.into() || right.min >= 0) => SignExtend,
            UnsignedDiv | UnsignedRem if are_unsigned => ZeroExtend,
            _ => return None,
        };
        let a = self.unary(Truncate, Type::I32, a);
        let b = if is_shift(op) { b } else { self.unary(Truncate, Type::I32, b) };
        let narrow = self.binary(op, a, b);
        Some(self.unary(extend, ty, narrow))
    }
}
