//! Comparisons and selects.

use super::Simplifier;
use crate::analysis::opposite;
use crate::ir::Compare::{self, *};
use crate::ir::{Binary, Op, Type, Unary, Value};

impl Simplifier<'_> {
    pub(super) fn rewrite_compare(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let ty = self.out.type_of(a);
        if ty.is_float() {
            return self.compare_singles(op, a, b);
        }
        if a == b {
            return Some(self.constant(Type::Bool, matches!(op, Equal | LessEqual | UnsignedLessEqual).into()));
        }
        let contrary = self.ordered(Type::Bool, Op::Compare(opposite(op), b, a));
        let contrary = self.computed(&(contrary, Type::Bool));
        if let Some(truth) = contrary.and_then(|contrary| self.facts.of(contrary).constant(Type::Bool)) {
            return Some(self.constant(Type::Bool, truth ^ 1));
        }
        match (ty, op) {
            (Type::Bool, NotEqual) => Some(self.binary(Binary::Xor, a, b)),
            (Type::Bool, _) => {
                let differ = self.binary(Binary::Xor, a, b);
                Some(self.not(differ))
            }
            (Type::Ptr, Equal | NotEqual) if self.out.constant(b) == Some(0) && self.is_in_object(a) => {
                Some(self.constant(Type::Bool, (op == NotEqual).into()))
            }
            (Type::Ptr, _) => {
                let distance = self.distance(a, b)?;
                let zero = self.constant(Type::I64, 0);
                Some(self.compare(op, distance, zero))
            }
            _ => self.compare_with_constant(op, a, b).or_else(|| self.compare_halves(op, a, b)),
        }
    }

    fn compare_with_constant(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let ty = self.out.type_of(a);
        let is_second = self.out.constant(b).is_some();
        let (subject, bits) = if is_second { (a, self.out.constant(b)?) } else { (b, self.out.constant(a)?) };
        if let (Equal | NotEqual, Some((rest, term))) = (op, self.as_with_constant(subject, Binary::Add)) {
            let moved = self.constant(ty, bits.wrapping_sub(term));
            return Some(self.compare(op, rest, moved));
        }
        let (condition, choices) = match *self.out.op(subject) {
            Op::Select(condition, x, y) => (condition, [self.out.constant(x)?, self.out.constant(y)?]),
            _ => (self.as_truth(subject)?, [1, 0]),
        };
        let [then, otherwise] = choices.map(|choice| {
            let choice = self.constant(ty, choice);
            if is_second { self.compare(op, choice, b) } else { self.compare(op, a, choice) }
        });
        Some(self.select(condition, then, otherwise))
    }

    /// Compares two extended integers by their low halves.
    fn compare_halves(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        if !self.is_extended(a) || !self.is_extended(b) {
            return None;
        }
        let both = self.facts.of(a).join(self.facts.of(b));
        let op = match op {
            _ if both.within(i32::MIN, i32::MAX) => op,
            _ if !both.within(0, u32::MAX) => return None,
            Less => UnsignedLess,
            LessEqual => UnsignedLessEqual,
            op => op,
        };
        let [a, b] = [a, b].map(|wide| self.unary(Unary::Truncate, Type::I32, wide));
        Some(self.compare(op, a, b))
    }

    /// Compares as floats two doubles that are floats, or one such and any constant.
    fn compare_singles(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let (op, a, b) = match (self.as_single(a), self.as_single(b)) {
            (Some(a), Some(b)) => (op, a, b),
            _ if matches!(op, Equal | NotEqual) => return None,
            (Some(a), None) => (LessEqual, a, self.neighbour(b, false)?),
            (None, Some(b)) => (LessEqual, self.neighbour(a, true)?, b),
            (None, None) => return None,
        };
        Some(self.compare(op, a, b))
    }

    /// The float just above or below a constant double that is no float.
    fn neighbour(&mut self, double: Value, is_above: bool) -> Option<Value> {
        let double = f64::from_bits(self.out.constant(double)?);
        let nearest = double as f32;
        let single = match (f64::from(nearest) > double, is_above) {
            (true, false) => nearest.next_down(),
            (false, true) => nearest.next_up(),
            _ => nearest,
        };
        single.is_normal().then(|| self.constant(Type::F32, single.to_bits().into()))
    }

    pub(super) fn rewrite_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(truth) = self.facts.of(condition).constant(Type::Bool).or((a == b).then_some(1)) {
            return Some(if truth != 0 { a } else { b });
        }
        if let Some(contrary) = self.as_unary(condition, Unary::Not) {
            return Some(self.select(contrary, b, a));
        }
        match (self.out.op(a).clone(), self.out.op(b).clone()) {
            (Op::Select(inner, a, _), _) if inner == condition => Some(self.select(condition, a, b)),
            (_, Op::Select(inner, _, b)) if inner == condition => Some(self.select(condition, a, b)),
            (Op::Select(inner, a, same), _) if same == b => {
                let both = self.binary(Binary::And, condition, inner);
                Some(self.select(both, a, b))
            }
            _ if ty == Type::Bool => self.select_truth(condition, a, b),
            _ if ty == Type::F64 => {
                let a = self.as_single(a)?;
                let b = self.as_single(b)?;
                let single = self.select(condition, a, b);
                Some(self.unary(Unary::FloatToFloat, ty, single))
            }
            _ if matches!(ty, Type::I32 | Type::I64) => self.select_integer(ty, condition, a, b),
            _ => None,
        }
    }

    fn select_truth(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let known = |value, truth| if value == condition { Some(truth) } else { self.out.constant(value) };
        let (op, is_negated, other) = match (known(a, 1), known(b, 0)) {
            (Some(1), _) => (Binary::Or, false, b),
            (_, Some(0)) => (Binary::And, false, a),
            (Some(_), _) => (Binary::And, true, b),
            (_, Some(_)) => (Binary::Or, true, a),
            (None, None) => return None,
        };
        let condition = if is_negated { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    fn select_integer(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Op::Compare(op, x, y) = *self.out.op(condition)
            && ((x, y) == (a, b) || (x, y) == (b, a))
        {
            let (least, most) = match op {
                Equal => return Some(b),
                NotEqual => return Some(a),
                Less | LessEqual => (Binary::Min, Binary::Max),
                UnsignedLess | UnsignedLessEqual => (Binary::UnsignedMin, Binary::UnsignedMax),
            };
            return Some(self.binary(if x == a { least } else { most }, a, b));
        }
        let is_truth = |value| self.as_truth(value).is_some() || self.out.constant(value).is_some_and(|bits| bits < 2);
        if is_truth(a) && is_truth(b) {
            let zero = self.constant(ty, 0);
            let [a, b] = [a, b].map(|value| self.compare(NotEqual, value, zero));
            let truth = self.select(condition, a, b);
            return Some(self.unary(Unary::ZeroExtend, ty, truth));
        }
        if self.is_extended(a)
            && self.is_extended(b)
            && self.facts.of(a).join(self.facts.of(b)).within(i32::MIN, i32::MAX)
        {
            let [a, b] = [a, b].map(|wide| self.unary(Unary::Truncate, Type::I32, wide));
            let narrow = self.select(condition, a, b);
            return Some(self.unary(Unary::SignExtend, ty, narrow));
        }
        None
    }
}
