//! The algebra of integers and `Bool`. A constant operand is already last.

use super::{Simplifier, is_shift};
use crate::analysis::Range;
use crate::ir::Binary::{self, *};
use crate::ir::{Compare, Op, Type, Unary, Value};

impl Simplifier<'_> {
    pub(super) fn rewrite_integer(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        let left = self.facts.of(a);
        let right = self.facts.of(b);
        let holds = |compare| left.compare(compare, right, ty);
        match op {
            Sub | Xor if a == b => return Some(self.constant(ty, 0)),
            And | Or | Min | Max | UnsignedMin | UnsignedMax if a == b => return Some(a),
            Div if left.min >= 0 && right.min > 0 => return Some(self.binary(UnsignedDiv, a, b)),
            Rem if left.min >= 0 && right.min > 0 => return Some(self.binary(UnsignedRem, a, b)),
            ShiftRight if left.min >= 0 => return Some(self.binary(UnsignedShiftRight, a, b)),
            UnsignedRem if holds(Compare::UnsignedLess) == Some(true) => return Some(a),
            Min | Max | UnsignedMin | UnsignedMax => {
                let at_most = if matches!(op, Min | Max) { Compare::LessEqual } else { Compare::UnsignedLessEqual };
                return holds(at_most).map(|is_less| if is_less == matches!(op, Min | UnsignedMin) { a } else { b });
            }
            _ => {}
        }
        match (self.out.constant(b), op) {
            (Some(bits), And | Or | Xor) => self.mask(op, ty, a, bits),
            (Some(count), _) if is_shift(op) => self.shift(op, ty, a, count),
            (Some(bits), _) => self.arithmetic(op, ty, a, bits),
            (None, Add | Sub) => self.sum(op, ty, a, b),
            (None, And | Or | Xor) => self.logic(op, ty, a, b),
            _ => None,
        }
    }

    fn arithmetic(&mut self, op: Binary, ty: Type, a: Value, bits: u64) -> Option<Value> {
        let power = bits.is_power_of_two().then(|| u64::from(bits.trailing_zeros()));
        let is_positive = Range::exactly(ty, bits).min > 0;
        Some(match (op, power) {
            (Add, _) if bits == 0 => a,
            (Mul | Div | UnsignedDiv, Some(0)) => a,
            (Sub, _) => self.with_constant(Add, a, bits.wrapping_neg()),
            (Add, Some(0)) if self.as_unary(a, Unary::Not).is_some() => {
                self.unary(Unary::Neg, ty, self.as_unary(a, Unary::Not)?)
            }
            (Add, _) => {
                let (a, earlier) = self.as_with_constant(a, Add)?;
                self.with_constant(Add, a, earlier.wrapping_add(bits))
            }
            (Mul, _) if bits == ty.mask() => self.unary(Unary::Neg, ty, a),
            (Mul, Some(power)) => self.with_constant(ShiftLeft, a, power),
            (Mul, None) => match self.as_with_constant(a, Mul) {
                Some((a, earlier)) => self.with_constant(Mul, a, earlier.wrapping_mul(bits)),
                None => self.distribute(a, bits)?,
            },
            (UnsignedDiv, Some(power)) => self.with_constant(UnsignedShiftRight, a, power),
            (UnsignedRem, Some(_)) => self.with_constant(And, a, bits - 1),
            (Div, Some(power)) if is_positive && u64::from(self.facts.of(a).zeros) >= power => {
                self.with_constant(ShiftRight, a, power)
            }
            _ => return None,
        })
    }

    /// `(x + c) * factor` as `x * factor + c * factor`.
    fn distribute(&mut self, sum: Value, factor: u64) -> Option<Value> {
        let (x, term) = self.as_with_constant(sum, Add)?;
        let product = self.with_constant(Mul, x, factor);
        Some(self.with_constant(Add, product, term.wrapping_mul(factor)))
    }

    /// Moves constant terms outwards, so that the indices of an unrolled loop share the rest.
    fn sum(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let Some((a, term)) = self.as_with_constant(a, Add) {
            let rest = self.binary(op, a, b);
            return Some(self.with_constant(Add, rest, term));
        }
        if let Some((b, term)) = self.as_with_constant(b, Add) {
            let rest = self.binary(op, a, b);
            return Some(self.with_constant(op, rest, term));
        }
        if op == Add {
            return None;
        }
        if self.out.constant(a) == Some(0) {
            return Some(self.unary(Unary::Neg, ty, b));
        }
        if let Some((x, y)) = self.as_binary(a, Add).filter(|&(x, y)| x == b || y == b) {
            return Some(if x == b { y } else { x });
        }
        if let Some((_, mask)) = self.as_with_constant(b, And).filter(|&(x, _)| x == a) {
            return Some(self.with_constant(And, a, !mask));
        }
        let pointer = |value| self.as_unary(value, Unary::Bitcast).filter(|from| self.out.type_of(*from) == Type::Ptr);
        self.distance(pointer(a)?, pointer(b)?)
    }

    fn shift(&mut self, op: Binary, ty: Type, a: Value, count: u64) -> Option<Value> {
        let width = u64::from(ty.size()) * 8;
        if count == 0 {
            return Some(a);
        }
        if count >= width {
            return Some(if op == ShiftRight { self.with_constant(op, a, width - 1) } else { self.constant(ty, 0) });
        }
        if let Some((a, earlier)) = self.as_with_constant(a, op) {
            return Some(self.with_constant(op, a, earlier.min(width) + count));
        }
        let undone = |value, by| self.as_with_constant(value, by).filter(|pair| pair.1 == count).map(|pair| pair.0);
        match op {
            ShiftLeft => {
                let (field, mask) = self.as_with_constant(a, And).unwrap_or((a, u64::MAX));
                match undone(field, UnsignedShiftRight) {
                    Some(x) => Some(self.with_constant(And, x, mask << count)),
                    None => self.distribute(a, 1 << count),
                }
            }
            ShiftRight => {
                let limit = 1i64 << (width - count - 1);
                undone(a, ShiftLeft).filter(|x| self.facts.of(*x).within(-limit, limit - 1))
            }
            _ => match undone(a, ShiftLeft) {
                Some(x) => Some(self.with_constant(And, x, ty.mask() >> count)),
                None => {
                    let field = self.field(a, u64::MAX << count)?;
                    Some(self.with_constant(op, field, count))
                }
            },
        }
    }

    /// The side of an `Or` that alone can have any of these bits.
    pub(super) fn field(&self, joined: Value, bits: u64) -> Option<Value> {
        let (a, b) = self.as_binary(joined, Or)?;
        let lacks = |value| self.facts.of(value).bits(self.out.type_of(value)) & bits == 0;
        if lacks(a) { Some(b) } else { lacks(b).then_some(a) }
    }

    fn mask(&mut self, op: Binary, ty: Type, a: Value, bits: u64) -> Option<Value> {
        let possible = self.facts.of(a).bits(ty);
        if let Some((a, earlier)) = self.as_with_constant(a, op) {
            let earlier = self.constant(ty, earlier);
            let both = self.with_constant(op, earlier, bits);
            return Some(self.binary(op, a, both));
        }
        match op {
            And if possible & !bits == 0 => Some(a),
            And => self.field(a, bits).map(|field| self.with_constant(And, field, bits)),
            _ if bits == 0 => Some(a),
            Or if possible & !bits == 0 => Some(self.constant(ty, bits)),
            Xor if bits == ty.mask() => Some(self.not(a)),
            _ => None,
        }
    }

    fn logic(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let (Some(a), Some(b)) = (self.as_truth(a), self.as_truth(b)) {
            let truth = self.binary(op, a, b);
            return Some(self.unary(Unary::ZeroExtend, ty, truth));
        }
        if op != Or {
            return None;
        }
        match (self.as_with_constant(a, And), self.as_with_constant(b, And)) {
            (Some((x, low)), Some((y, high))) if x == y => Some(self.with_constant(And, x, low | high)),
            _ => self.rejoined(a, b).or_else(|| self.rejoined(b, a)),
        }
    }

    /// The `I64` that these are the two halves of.
    fn rejoined(&self, low: Value, high: Value) -> Option<Value> {
        let half = |value| self.as_unary(self.as_unary(value, Unary::ZeroExtend)?, Unary::Truncate);
        let shifted = |value, op| self.as_with_constant(value, op).filter(|pair| pair.1 == 32).map(|pair| pair.0);
        let whole = half(low)?;
        (shifted(half(shifted(high, ShiftLeft)?)?, UnsignedShiftRight)? == whole).then_some(whole)
    }

    /// The `Bool` that an integer is the extension of.
    pub(super) fn as_truth(&self, value: Value) -> Option<Value> {
        match *self.out.op(value) {
            Op::Unary(Unary::ZeroExtend, truth) if self.out.type_of(truth) == Type::Bool => Some(truth),
            _ => None,
        }
    }
}
