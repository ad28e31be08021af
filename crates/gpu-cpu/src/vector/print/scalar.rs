//! Arithmetic on one lane, which keeps the lane's constant apart from its scalar wherever that is exact.

use gpu_lang::ir::{Binary, Compare, Op, Type, Unary, Value, fold};

use super::code::Key;
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, gcd, is_integer, scalar_type};
use super::spelling::spell;

/// Operations here name their operands by position.
pub(super) const FIRST: Value = Value(0);
pub(super) const SECOND: Value = Value(1);
pub(super) const THIRD: Value = Value(2);

/// A pure operation with its types.
#[derive(Clone)]
pub(super) struct Operation {
    pub(super) op: Op,
    /// The type of the result.
    pub(super) ty: Type,
    /// The type of the first operand.
    pub(super) from: Type,
}

impl Operation {
    pub(super) fn binary(op: Binary, ty: Type) -> Self {
        Self { op: Op::Binary(op, FIRST, SECOND), ty, from: ty }
    }

    pub(super) fn unary(op: Unary, from: Type, ty: Type) -> Self {
        Self { op: Op::Unary(op, FIRST), ty, from }
    }

    pub(super) fn compare(op: Compare, from: Type) -> Self {
        Self { op: Op::Compare(op, FIRST, SECOND), ty: Type::Bool, from }
    }

    pub(super) fn select(ty: Type) -> Self {
        Self { op: Op::Select(FIRST, SECOND, THIRD), ty, from: Type::Bool }
    }

    pub(super) fn operand_type(&self, position: usize) -> Type {
        match self.op {
            Op::Binary(Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight, ..) if position == 1 => {
                Type::I32
            }
            Op::Select(..) if position > 0 => self.ty,
            _ => self.from,
        }
    }
}

impl Emitter<'_> {
    /// The operation on one lane. Operands that it does not have are zero.
    pub(super) fn on_lane(&mut self, operation: &Operation, operands: [Lane; 3]) -> Lane {
        let constant =
            |value: Value| Some((operation.operand_type(value.0 as usize), operands[value.0 as usize].known()?));
        if let Some(bits) = fold(&operation.op, operation.ty, constant) {
            return Lane::constant(bits);
        }
        let [a, b, c] = operands;
        let ty = operation.ty;
        let from = operation.from;
        let simpler = match operation.op {
            Op::Binary(op, ..) if is_integer(ty) => self.integer_binary(op, ty, a, b),
            Op::Unary(op, _) if is_integer(ty) && is_integer(from) => self.integer_unary(op, from, ty, a),
            Op::Compare(op, ..) if is_integer(from) => self.integer_compare(op, from, a, b),
            Op::Binary(op @ (Binary::And | Binary::Or), ..) if ty == Type::Bool => {
                let (known, other) = if a.base.is_none() { (a, b) } else { (b, a) };
                known.known().map(|bits| if (bits == 1) == (op == Binary::And) { other } else { known })
            }
            Op::Select(..) if b == c || a.known() == Some(1) => Some(b),
            Op::Select(..) if a.known() == Some(0) => Some(c),
            Op::Select(..) if is_integer(ty) => {
                let rest = c.plus(ty, b.offset.wrapping_neg());
                let is_plain = b.base.is_none() && c.base.is_none() && b.offset > c.offset;
                (!is_plain).then(|| self.compute(operation, [a, b.base_alone(), rest]).plus(ty, b.offset))
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| self.compute(operation, operands))
    }

    pub(super) fn lane_binary(&mut self, op: Binary, ty: Type, a: Lane, b: Lane) -> Lane {
        self.on_lane(&Operation::binary(op, ty), [a, b, Lane::ZERO])
    }

    fn compute_binary(&mut self, op: Binary, ty: Type, a: Lane, b: Lane) -> Lane {
        self.compute(&Operation::binary(op, ty), [a, b, Lane::ZERO])
    }

    /// Emits the operation as it stands.
    pub(super) fn compute(&mut self, operation: &Operation, operands: [Lane; 3]) -> Lane {
        let key = Key::Scalar(operation.op.clone(), [operation.ty, operation.from], operands);
        if let Some(name) = self.code.find(&key) {
            return Lane::named(name);
        }
        let facts = self.result_facts(operation, operands);
        if is_integer(operation.ty) && facts.max < facts.factor.max(1) {
            return Lane::ZERO;
        }
        let texts = [0, 1, 2].map(|position| operands[position].text(operation.operand_type(position)));
        let text = self.divide_by_invariant(operation, operands);
        let text = text.unwrap_or_else(|| spell(operation, &texts, operands[1].known(), false));
        if is_integer(operation.ty) && operands.iter().all(|operand| self.code.is_early(*operand)) {
            return Lane::named(self.code.define_early(scalar_type(operation.ty), text, facts));
        }
        Lane::named(self.code.insert(key, scalar_type(operation.ty), &text, facts))
    }

    /// A division by a width, say, as a product. That is faster, and the compiler may move it out of a loop.
    fn divide_by_invariant(&mut self, operation: &Operation, [a, b, _]: [Lane; 3]) -> Option<String> {
        let (name, is_signed) = match operation.op {
            Op::Binary(Binary::Div, ..) => ("quotient", true),
            Op::Binary(Binary::Rem, ..) => ("remainder", true),
            Op::Binary(Binary::UnsignedDiv, ..) => ("quotient", false),
            Op::Binary(Binary::UnsignedRem, ..) => ("remainder", false),
            _ => return None,
        };
        (operation.ty == Type::I32 && b.base.is_some() && self.code.is_early(b)).then_some(())?;
        let text = format!("{{{}}}", b.text(Type::I32));
        let divisor = self.code.define_early(&format!("Divisor<{is_signed}>"), text, Facts::UNIFORM);
        Some(format!("{divisor}.{name}({})", a.text(Type::I32)))
    }

    fn result_facts(&self, operation: &Operation, operands: [Lane; 3]) -> Facts {
        let [a, b, c] = [0, 1, 2].map(|position| self.facts(operation.operand_type(position), operands[position]));
        let ty = operation.ty;
        let per_gang = a.per_gang || b.per_gang || c.per_gang;
        let any = u128::MAX;
        let divisor = operands[1].known().filter(|&divisor| divisor > 0);
        let common = u128::from(gcd(a.factor, b.factor));
        let quotient =
            |by: u64| (if a.factor.is_multiple_of(by) { a.factor / by } else { 1 }.into(), (a.max / by).into());
        let (factor, max) = match operation.op {
            _ if !is_integer(ty) => (1, any),
            Op::Binary(op, ..) => match (op, divisor) {
                (Binary::Add, _) => (common, u128::from(a.max) + u128::from(b.max)),
                (Binary::Sub, _) => (common, any),
                (Binary::Mul, _) => {
                    (u128::from(a.factor) * u128::from(b.factor), u128::from(a.max) * u128::from(b.max))
                }
                (Binary::And, _) => (a.alignment().max(b.alignment()).into(), a.max.min(b.max).into()),
                (Binary::Or | Binary::Xor, _) => (
                    a.alignment().min(b.alignment()).into(),
                    (u128::from(a.max.max(b.max)) + 1).next_power_of_two() - 1,
                ),
                (Binary::ShiftLeft, _) => (a.alignment().into(), any),
                (Binary::UnsignedShiftRight, Some(count @ ..64)) => quotient(1 << count),
                (Binary::UnsignedShiftRight, _) => (1, a.max.into()),
                (Binary::UnsignedDiv, Some(divisor)) => quotient(divisor),
                (Binary::UnsignedRem, Some(divisor)) => (common, (divisor - common as u64).into()),
                (Binary::UnsignedMin, _) => (common, a.max.min(b.max).into()),
                (Binary::Min | Binary::Max | Binary::UnsignedMax, _) => (common, a.max.max(b.max).into()),
                _ => (1, any),
            },
            Op::Unary(Unary::ZeroExtend | Unary::Truncate, _) => (a.factor.into(), a.max.into()),
            Op::Unary(Unary::SignExtend | Unary::Neg, _) => (a.factor.into(), any),
            Op::Select(..) => (gcd(b.factor, c.factor).into(), b.max.max(c.max).into()),
            _ => (1, any),
        };
        Facts::wrapped(ty, factor, max, per_gang)
    }

    fn is_natural(&self, ty: Type, lane: Lane) -> bool {
        self.facts(ty, lane).max <= ty.mask() >> 1
    }

    /// The lane as a multiple of its scalar's alignment, at most `limit`, and the bits below that.
    fn split(&self, ty: Type, lane: Lane, limit: u64) -> (Lane, u64, u64) {
        let below = self.facts(ty, lane.base_alone()).alignment().min(limit) - 1;
        (Lane { offset: lane.offset & !below, ..lane }, lane.offset & below, below)
    }

    fn integer_binary(&mut self, op: Binary, ty: Type, a: Lane, b: Lane) -> Option<Lane> {
        let is_commutative = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let (a, b) = if is_commutative && a.base < b.base { (b, a) } else { (a, b) };
        let width = u64::from(ty.size()) * 8;
        Some(match (op, b.known()) {
            (Binary::Add, Some(amount)) => a.plus(ty, amount),
            (Binary::Sub, Some(amount)) => a.plus(ty, amount.wrapping_neg()),
            (Binary::Sub, _) if a.base == b.base => Lane::ZERO.plus(ty, a.offset.wrapping_sub(b.offset)),
            (Binary::Add, _) => {
                self.compute_binary(op, ty, a.base_alone(), b.base_alone()).plus(ty, a.offset).plus(ty, b.offset)
            }
            (Binary::Sub, _) => {
                self.compute_binary(op, ty, a.base_alone(), b.base_alone()).plus(ty, a.offset.wrapping_sub(b.offset))
            }
            (Binary::Mul | Binary::Div | Binary::UnsignedDiv, Some(1)) => a,
            (Binary::Mul, Some(by)) => {
                self.compute_binary(op, ty, a.base_alone(), b).plus(ty, a.offset.wrapping_mul(by))
            }
            (Binary::ShiftLeft | Binary::ShiftRight | Binary::UnsignedShiftRight, Some(0)) => a,
            (Binary::ShiftLeft, Some(count)) if count < width => {
                self.lane_binary(Binary::Mul, ty, a, Lane::constant(1 << count))
            }
            (Binary::ShiftRight, _) if self.is_natural(ty, a) => self.lane_binary(Binary::UnsignedShiftRight, ty, a, b),
            (Binary::Div | Binary::Rem, Some(_)) if self.is_natural(ty, a) && self.is_natural(ty, b) => {
                self.lane_binary(if op == Binary::Div { Binary::UnsignedDiv } else { Binary::UnsignedRem }, ty, a, b)
            }
            (Binary::UnsignedDiv, Some(by)) if by.is_power_of_two() => {
                self.lane_binary(Binary::UnsignedShiftRight, ty, a, Lane::constant(by.ilog2().into()))
            }
            (Binary::UnsignedRem, Some(by)) if by.is_power_of_two() => {
                self.lane_binary(Binary::And, ty, a, Lane::constant(by - 1))
            }
            (Binary::UnsignedDiv | Binary::UnsignedRem, Some(by @ 1..)) => self.divide(op, ty, a, by)?,
            (Binary::ShiftRight | Binary::UnsignedShiftRight, Some(count)) if count < width => {
                let is_whole = self.facts(ty, a.base_alone()).factor.is_multiple_of(1 << count);
                let (high, low) = match op == Binary::UnsignedShiftRight && is_whole && self.is_exact(ty, a) {
                    true => (a.base_alone(), a.offset),
                    false => (self.split(ty, a, u64::MAX).0, self.split(ty, a, u64::MAX).1),
                };
                self.compute_binary(op, ty, high, b).plus(ty, low >> count)
            }
            (Binary::And, Some(kept)) if kept & kept.wrapping_add(1) == 0 && self.facts(ty, a).max <= kept => a,
            (Binary::And, Some(kept)) => {
                let (high, low, _) = self.split(ty, a, u64::MAX);
                self.compute_binary(op, ty, high, b).plus(ty, low & kept)
            }
            (Binary::Or | Binary::Xor, Some(bits)) => {
                let (high, low, below) = self.split(ty, a, u64::MAX);
                let high = if bits & !below == 0 {
                    high
                } else {
                    self.compute_binary(op, ty, high, Lane::constant(bits & !below))
                };
                high.plus(ty, if op == Binary::Or { low | bits & below } else { low ^ bits & below })
            }
            (Binary::Or, _) if self.are_disjoint(ty, a, b) || self.are_disjoint(ty, b, a) => {
                self.lane_binary(Binary::Add, ty, a, b)
            }
            _ => return None,
        })
    }

    fn are_disjoint(&self, ty: Type, high: Lane, low: Lane) -> bool {
        self.facts(ty, low).max < self.facts(ty, high).alignment()
    }

    /// An unsigned quotient or remainder, where the scalar's factor and the divisor divide one another.
    fn divide(&mut self, op: Binary, ty: Type, a: Lane, by: u64) -> Option<Lane> {
        let factor = self.facts(ty, a.base_alone()).factor.max(1);
        let is_quotient = op == Binary::UnsignedDiv;
        if self.facts(ty, a).max < by {
            return Some(if is_quotient { Lane::ZERO } else { a });
        }
        let step = self.is_exact(ty, a).then(|| gcd(factor, by))?;
        let low = if step == by { a.offset } else { a.offset % step };
        let high = self.compute_binary(op, ty, a.plus(ty, low.wrapping_neg()), Lane::constant(by));
        Some(high.plus(ty, if is_quotient { low / by } else { low % by }))
    }

    fn integer_unary(&mut self, op: Unary, from: Type, ty: Type, a: Lane) -> Option<Lane> {
        let on =
            |this: &mut Self, op, lane| this.compute(&Operation::unary(op, from, ty), [lane, Lane::ZERO, Lane::ZERO]);
        Some(match op {
            Unary::Bitcast => a,
            Unary::Neg => self.lane_binary(Binary::Sub, ty, Lane::ZERO, a),
            Unary::Not => self.lane_binary(Binary::Sub, ty, Lane::constant(ty.mask()), a),
            Unary::Truncate => on(self, op, a.base_alone()).plus(ty, a.offset),
            Unary::ZeroExtend | Unary::SignExtend => {
                let op = if self.is_natural(from, a) { Unary::ZeroExtend } else { op };
                let (high, low, _) = match op == Unary::ZeroExtend && self.is_exact(from, a) {
                    true => (a.base_alone(), a.offset, 0),
                    false => self.split(from, a, u64::MAX),
                };
                on(self, op, high).plus(ty, low)
            }
            _ => return None,
        })
    }

    fn integer_compare(&mut self, op: Compare, ty: Type, a: Lane, b: Lane) -> Option<Lane> {
        let decided = |holds: bool| Some(Lane::constant(holds.into()));
        let is_signed = matches!(op, Compare::Less | Compare::LessEqual);
        if a.base == b.base && matches!(op, Compare::Equal | Compare::NotEqual) {
            return decided((a == b) == (op == Compare::Equal));
        }
        if a == b {
            return decided(matches!(op, Compare::LessEqual | Compare::UnsignedLessEqual));
        }
        let range = |lane: Lane| {
            let is_known = self.is_exact(ty, lane) && (!is_signed || self.is_natural(ty, lane));
            is_known.then(|| (lane.offset, self.facts(ty, lane).max))
        };
        if let Some(((a_min, a_max), (b_min, b_max))) = range(a).zip(range(b)) {
            match op {
                Compare::Equal | Compare::NotEqual if a_max < b_min || b_max < a_min => {
                    return decided(op == Compare::NotEqual);
                }
                Compare::Less | Compare::UnsignedLess if a_max < b_min || b_max <= a_min => {
                    return decided(a_max < b_min);
                }
                Compare::LessEqual | Compare::UnsignedLessEqual if a_max <= b_min || b_max < a_min => {
                    return decided(a_max <= b_min);
                }
                _ => {}
            }
        }
        // Bits below the alignment of a bound cannot carry a number across it.
        let operands = match op {
            Compare::Less | Compare::UnsignedLess if a.base.is_some() => {
                [self.split(ty, a, self.facts(ty, b).alignment()).0, b]
            }
            Compare::LessEqual | Compare::UnsignedLessEqual if b.base.is_some() => {
                [a, self.split(ty, b, self.facts(ty, a).alignment()).0]
            }
            _ => return None,
        };
        Some(self.compute(&Operation::compare(op, ty), [operands[0], operands[1], Lane::ZERO]))
    }
}
