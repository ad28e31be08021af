//! Bounds on an integer, and how operations carry them.

use crate::ir::{Binary, Compare, Type, Unary};

/// What is known of a value, read as a signed integer. A `Bool` is 0 or 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    /// The least that it may be.
    pub min: i64,
    /// The most that it may be.
    pub max: i64,
    /// How many of its low bits are zero; for a pointer, this is its alignment.
    pub zeros: u32,
}

impl Range {
    /// Any value of the type.
    pub fn full(ty: Type) -> Self {
        let (min, max) = match ty {
            Type::Bool => (0, 1),
            Type::I32 => (i32::MIN.into(), i32::MAX.into()),
            _ => (i64::MIN, i64::MAX),
        };
        Self { min, max, zeros: 0 }
    }

    /// One value.
    pub fn exactly(ty: Type, bits: u64) -> Self {
        let value = if ty == Type::I32 { (bits as i32).into() } else { bits as i64 };
        Self { min: value, max: value, zeros: value.trailing_zeros() }
    }

    pub(crate) fn between(min: i64, max: i64) -> Self {
        Self { min, max, zeros: 0 }
    }

    /// The bits of its only value.
    pub fn constant(self, ty: Type) -> Option<u64> {
        (self.min == self.max).then_some(self.min as u64 & ty.mask())
    }

    /// Whether it lies within these bounds.
    pub fn within(self, min: impl Into<i64>, max: impl Into<i64>) -> bool {
        self.min >= min.into() && self.max <= max.into()
    }

    /// The bits that may be set.
    pub fn bits(self, ty: Type) -> u64 {
        let high = if self.min < 0 { u64::MAX } else { u64::MAX.unbounded_shr(self.max.leading_zeros()) };
        self.constant(ty).unwrap_or(high & u64::MAX.unbounded_shl(self.zeros) & ty.mask())
    }

    pub(crate) fn join(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), zeros: self.zeros.min(other.zeros) }
    }

    /// Both facts at once. If they contradict, the code never runs, and either will do.
    pub(crate) fn meet(self, other: Self) -> Self {
        let zeros = self.zeros.max(other.zeros);
        let low = (1i128 << zeros.min(64)) - 1;
        let min = (i128::from(self.min.max(other.min)) + low) & !low;
        let max = i128::from(self.max.min(other.max)) & !low;
        if min > max { self } else { Self { min: min as i64, max: max as i64, zeros } }
    }

    /// The result of arithmetic whose exact results lie among `ends`, unless it may wrap.
    fn spanning<const N: usize>(ty: Type, ends: [i128; N], zeros: u32) -> Self {
        let full = Self::full(ty);
        let zeros = zeros.min(64);
        let (min, max) = ends.into_iter().fold((i128::MAX, i128::MIN), |(min, max), end| (min.min(end), max.max(end)));
        if min < full.min.into() || max > full.max.into() {
            return Self { zeros, ..full };
        }
        Self { min: min as i64, max: max as i64, zeros }
    }

    /// Its bounds when it is read as unsigned.
    fn unsigned(self, ty: Type) -> (i128, i128) {
        let read = |value: i64| i128::from(value as u64 & ty.mask());
        if (self.min < 0) == (self.max < 0) { (read(self.min), read(self.max)) } else { (0, ty.mask().into()) }
    }

    fn signed(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    pub(crate) fn unary(self, op: Unary, from: Type, ty: Type) -> Self {
        let (min, max) = self.signed();
        match op {
            Unary::Not if ty == Type::Bool => Self::between(1 - self.max, 1 - self.min),
            Unary::Not => Self::between(!self.max, !self.min),
            Unary::Neg if !ty.is_float() => Self::spanning(ty, [-min, -max], self.zeros),
            Unary::CountOnes | Unary::LeadingZeros => Self::between(0, 32),
            Unary::ZeroExtend => Self::spanning(ty, self.unsigned(from).into(), self.zeros),
            Unary::SignExtend | Unary::Truncate => Self::spanning(ty, [min, max], self.zeros),
            Unary::Bitcast if from == Type::Ptr || ty == Type::Ptr => Self { zeros: self.zeros, ..Self::full(ty) },
            Unary::FloatToHalf => Self::between(0, 0xffff),
            _ => Self::full(ty),
        }
    }

    /// Of integers or `Bool`.
    pub(crate) fn binary(self, op: Binary, other: Self, ty: Type) -> Self {
        let (a, b) = self.signed();
        let (c, d) = other.signed();
        let (ua, ub) = self.unsigned(ty);
        let (uc, ud) = other.unsigned(ty);
        let common = self.zeros.min(other.zeros);
        let is_count = other.within(0, (ty.size() * 8).saturating_sub(1));
        match op {
            Binary::Add => Self::spanning(ty, [a + c, b + d], common),
            Binary::Sub => Self::spanning(ty, [a - d, b - c], common),
            Binary::Mul => Self::spanning(ty, [a * c, a * d, b * c, b * d], self.zeros + other.zeros),
            Binary::Div if c > 0 => Self::spanning(ty, [a / c, a / d, b / c, b / d], 0),
            Binary::UnsignedDiv if uc > 0 => Self::spanning(ty, [ua / ud, ub / uc], 0),
            Binary::Rem if c > 0 => Self::spanning(ty, [a.min(0).max(1 - d), b.max(0).min(d - 1)], common),
            Binary::UnsignedRem if uc > 0 => Self::spanning(ty, [0, ub.min(ud - 1)], common),
            Binary::DotPairs => Self::full(ty),
            Binary::UnsignedMulHigh => Self::spanning(ty, [0, (ub * ud) >> 32], 0),
            Binary::Min => Self::spanning(ty, [a.min(c), b.min(d)], common),
            Binary::Max => Self::spanning(ty, [a.max(c), b.max(d)], common),
            Binary::UnsignedMin => Self::spanning(ty, [ua.min(uc), ub.min(ud)], common),
            Binary::UnsignedMax => Self::spanning(ty, [ua.max(uc), ub.max(ud)], common),
            Binary::And => {
                let bits = self.bits(ty) & other.bits(ty);
                Self::spanning(ty, [0, ub.min(ud).min(bits.into())], bits.trailing_zeros())
            }
            Binary::Or => Self::spanning(ty, [ua.max(uc), (self.bits(ty) | other.bits(ty)).into()], common),
            Binary::Xor => Self::spanning(ty, [0, (self.bits(ty) | other.bits(ty)).into()], common),
            Binary::ShiftLeft if is_count => {
                Self::spanning(ty, [a << c, a << d, b << c, b << d], self.zeros + c as u32)
            }
            Binary::ShiftLeft => Self { zeros: self.zeros, ..Self::full(ty) },
            Binary::ShiftRight if is_count => {
                Self::spanning(ty, [a >> c, a >> d, b >> c, b >> d], self.zeros.saturating_sub(d as u32))
            }
            Binary::UnsignedShiftRight if is_count => {
                Self::spanning(ty, [ua >> d, ub >> c], self.zeros.saturating_sub(d as u32))
            }
            Binary::ShiftRight => Self::spanning(ty, [a.min(0), b.max(0)], 0),
            Binary::UnsignedShiftRight => Self::spanning(ty, [0, ub], 0),
            _ => Self::full(ty),
        }
    }

    /// The outcome of comparing integers, if the bounds decide it.
    pub(crate) fn compare(self, op: Compare, other: Self, ty: Type) -> Option<bool> {
        let is_unsigned = matches!(op, Compare::UnsignedLess | Compare::UnsignedLessEqual);
        let ((a, b), (c, d)) =
            if is_unsigned { (self.unsigned(ty), other.unsigned(ty)) } else { (self.signed(), other.signed()) };
        let (always, never) = match op {
            Compare::Equal => (a == d && b == c, b < c || d < a),
            Compare::NotEqual => (b < c || d < a, a == d && b == c),
            Compare::Less | Compare::UnsignedLess => (b < c, a >= d),
            Compare::LessEqual | Compare::UnsignedLessEqual => (b <= c, a > d),
        };
        (always || never).then_some(always)
    }

    /// The bounds of two integers, given that their comparison holds.
    pub(crate) fn given(self, op: Compare, other: Self) -> (Self, Self) {
        let ordered = |gap: i64, floor: i64| {
            let left = self.meet(Self::between(floor, other.max.saturating_sub(gap)));
            (left, other.meet(Self::between(left.min.saturating_add(gap), i64::MAX)))
        };
        let without = |range: Self, hole: Self| match hole.min {
            _ if hole.min != hole.max => range,
            value if value == range.min => range.meet(Self::between(value.saturating_add(1), i64::MAX)),
            value if value == range.max => range.meet(Self::between(i64::MIN, value.saturating_sub(1))),
            _ => range,
        };
        match op {
            Compare::Equal => (self.meet(other), other.meet(self)),
            Compare::NotEqual => (without(self, other), without(other, self)),
            Compare::Less => ordered(1, i64::MIN),
            Compare::LessEqual => ordered(0, i64::MIN),
            Compare::UnsignedLess if other.min >= 0 => ordered(1, 0),
            Compare::UnsignedLessEqual if other.min >= 0 => ordered(0, 0),
            Compare::UnsignedLess | Compare::UnsignedLessEqual => (self, other),
        }
    }
}

/// The comparison of integers that holds of `(b, a)` exactly when `op` does not hold of `(a, b)`.
pub(crate) fn opposite(op: Compare) -> Compare {
    match op {
        Compare::Equal => Compare::NotEqual,
        Compare::NotEqual => Compare::Equal,
        Compare::Less => Compare::LessEqual,
        Compare::LessEqual => Compare::Less,
        Compare::UnsignedLess => Compare::UnsignedLessEqual,
        Compare::UnsignedLessEqual => Compare::UnsignedLess,
    }
}
