//! Integers that remember how they follow from a run's lengths, so that one plan serves many lengths.

use std::cmp::Ordering;
use std::fmt;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Rem, Sub};

use super::polynomial::Polynomial;
use super::trace::{self, Formula, FormulaId, Sign};

/// A size, a stride or an offset.
///
/// It has a value for the run that is being planned. If it depends on a [variable](Self::variable), it also has a
/// formula in the current [`Trace`](super::Trace). **Comparing it adds a condition to that trace,** so whatever the
/// planner decides from a comparison is right for every run that the trace accepts.
///
/// Arithmetic saturates. Division rounds down, and gives 0 for a divisor of 0.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub(super) value: i64,
    pub(super) formula: Option<FormulaId>,
}

impl Size {
    /// The constant 0.
    pub const ZERO: Self = Self::constant(0);
    /// The constant 1.
    pub const ONE: Self = Self::constant(1);

    const fn constant(value: i64) -> Self {
        Self { value, formula: None }
    }

    /// The next variable of the current trace, which has this value now.
    pub fn variable(value: i64) -> Self {
        Self { value, formula: Some(trace::with(|recorder| recorder.new_variable())) }
    }

    /// Its value, if that is the same in every run.
    pub fn fixed(self) -> Option<i64> {
        self.formula.is_none().then_some(self.value)
    }

    /// Its value, which the plan then requires of every run.
    pub fn pin(self) -> i64 {
        _ = self == self.value;
        self.value
    }

    /// Its value in this run only. That is for messages, and for a choice that is right whichever way it goes.
    pub fn now(self) -> i64 {
        self.value
    }

    /// Whether the two are equal in every run. This adds no condition.
    pub fn is(self, other: impl Into<Self>) -> bool {
        let other = other.into();
        self.value == other.value && self.formula == other.formula
    }

    /// A number that two sizes of one trace share just if they have the same formula.
    pub fn formula_number(self) -> Option<u32> {
        self.formula.map(|formula| formula.0)
    }

    /// The quotient, if the formulas show that the division leaves nothing over. This adds no condition.
    pub fn exact_quotient(self, divisor: Self) -> Option<Self> {
        let value = self.value.checked_div(divisor.value).unwrap_or(0);
        if self.formula.is_none() && divisor.formula.is_none() {
            return (self.value.checked_rem(divisor.value) == Some(0)).then_some(Self::constant(value));
        }
        // The quotient's value cannot be found from a divisor that is 0 in this run.
        if divisor.value == 0 {
            return self.is(divisor).then_some(Self::ONE);
        }
        Self::combine([self, divisor], value, Polynomial::exact_quotient)
    }

    /// The quotient, rounded up.
    pub fn div_ceil(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        (self + divisor - 1) / divisor
    }

    /// 0 if it is 1, and else 1: the step along an axis of this size that may be broadcast.
    pub fn unless_one(self) -> Self {
        let value = i64::from(self.value != 1);
        let formula = self.formula.map(|size| trace::with(|recorder| recorder.intern(Formula::IsNotOne(size))));
        Self { value, formula }
    }

    /// The lesser of the two. The plan then requires it to stay so.
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if other < self { other } else { self }
    }

    /// The greater of the two. The plan then requires it to stay so.
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self < other { other } else { self }
    }

    /// Whether it is from `least` to `most`. The plan then requires the same answer.
    pub fn is_within(self, least: impl Into<Self>, most: impl Into<Self>) -> bool {
        self >= least.into() && self <= most.into()
    }

    /// The nearest value from `least` to `most`.
    pub fn clamp(self, least: impl Into<Self>, most: impl Into<Self>) -> Self {
        self.max(least).min(most)
    }

    /// The size with this value whose formula `operation` makes, unless that would be too large.
    fn combine(
        operands: [Self; 2],
        value: i64,
        operation: fn(&Polynomial, &Polynomial) -> Option<Polynomial>,
    ) -> Option<Self> {
        trace::with(|recorder| {
            let [left, right] = operands.map(|operand| recorder.polynomial(operand));
            Some(Self { value, formula: recorder.intern_polynomial(operation(&left, &right)?) })
        })
    }

    /// `exact` is the result's value, in a type that cannot overflow.
    fn calculate(
        self,
        other: Self,
        exact: i128,
        operation: fn(&Polynomial, &Polynomial) -> Option<Polynomial>,
    ) -> Self {
        let value = exact.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        if self.formula.is_none() && other.formula.is_none() {
            return Self::constant(value);
        }
        let traced = (i128::from(value) == exact).then(|| Self::combine([self, other], value, operation));
        traced.flatten().unwrap_or_else(|| {
            self.pin();
            other.pin();
            Self::constant(value)
        })
    }

    /// Requires `self - other` to keep its sign, as far as `class` tells signs apart.
    fn require(self, other: Self, class: fn(Ordering) -> Sign) {
        if self.formula.is_none() && other.formula.is_none() {
            return;
        }
        let sign = class(self.value.cmp(&other.value));
        trace::with(|recorder| recorder.require([self, other], sign));
    }
}

impl From<i64> for Size {
    fn from(value: i64) -> Self {
        Self::constant(value)
    }
}

impl From<i32> for Size {
    fn from(value: i32) -> Self {
        Self::constant(value.into())
    }
}

impl From<usize> for Size {
    fn from(value: usize) -> Self {
        Self::constant(value.try_into().unwrap_or(i64::MAX))
    }
}

impl<T: Into<Size>> Add<T> for Size {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        self.calculate(other, i128::from(self.value) + i128::from(other.value), Polynomial::sum)
    }
}

impl<T: Into<Size>> AddAssign<T> for Size {
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl<T: Into<Size>> Sub<T> for Size {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = other.into();
        self.calculate(other, i128::from(self.value) - i128::from(other.value), Polynomial::difference)
    }
}

impl<T: Into<Size>> Mul<T> for Size {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        self.calculate(other, i128::from(self.value) * i128::from(other.value), Polynomial::product)
    }
}

impl Neg for Size {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl<T: Into<Size>> Div<T> for Size {
    type Output = Self;

    fn div(self, divisor: T) -> Self {
        let divisor = divisor.into();
        if divisor == 0 {
            return Self::ZERO;
        }
        if let Some(quotient) = self.exact_quotient(divisor) {
            return quotient;
        }
        let value = trace::quotient(self.value, divisor.value);
        let is_traced = self.formula.is_some() || divisor.formula.is_some();
        Self { value, formula: is_traced.then(|| trace::with(|recorder| recorder.intern_quotient([self, divisor]))) }
    }
}

impl<T: Into<Size>> Rem<T> for Size {
    type Output = Self;

    fn rem(self, divisor: T) -> Self {
        let divisor = divisor.into();
        self - self / divisor * divisor
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, Add::add)
    }
}

impl Product for Size {
    fn product<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ONE, Mul::mul)
    }
}

impl<'a> Product<&'a Size> for Size {
    fn product<I: Iterator<Item = &'a Self>>(sizes: I) -> Self {
        sizes.copied().product()
    }
}

impl<T: Into<Size> + Copy> PartialEq<T> for Size {
    fn eq(&self, other: &T) -> bool {
        let other = (*other).into();
        self.require(other, |order| if order.is_eq() { Sign::Zero } else { Sign::NotZero });
        self.value == other.value
    }
}

/// Each comparison requires no more than its own answer.
impl<T: Into<Size> + Copy> PartialOrd<T> for Size {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        Some(match (self < other, self > other) {
            (true, _) => Ordering::Less,
            (_, true) => Ordering::Greater,
            _ => Ordering::Equal,
        })
    }

    fn lt(&self, other: &T) -> bool {
        let other = (*other).into();
        self.require(other, |order| if order.is_lt() { Sign::Negative } else { Sign::NotNegative });
        self.value < other.value
    }

    fn gt(&self, other: &T) -> bool {
        (*other).into().lt(self)
    }

    fn le(&self, other: &T) -> bool {
        !self.gt(other)
    }

    fn ge(&self, other: &T) -> bool {
        !self.lt(other)
    }
}

impl fmt::Debug for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.value)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Trace;
    use super::*;

    #[test]
    fn formulas_that_are_equal_are_known_to_be() {
        Trace::record(|| {
            let [batch, past, new] = [2, 5, 5].map(Size::variable);
            let len = batch * (past + new) * 64;
            assert!((len / (batch * past + batch * new)).is(64));
            assert!((len % (new + past)).is(0));
            assert!(!past.is(new));
        });
    }

    #[test]
    fn a_comparison_requires_only_its_own_answer() {
        let (half, trace) = Trace::record(|| {
            let len = Size::variable(7);
            assert!(len > 1);
            len.div_ceil(2)
        });
        let half_of = |len| Some(trace.evaluate(&[len])?.get(half));
        assert_eq!([1, 2, 9, i64::MAX].map(half_of), [None, Some(1), Some(5), None]);
    }

    /// Whenever a trace accepts other values, it gives what plain integers would have.
    #[test]
    fn random_calculations_hold_for_all_values_that_their_trace_accepts() {
        fn calculate(seed: u64, variables: [Size; 3]) -> Size {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut sizes = Vec::from(variables);
            sizes.extend([2, -3, i64::MAX / 4].map(Size::from));
            for _ in 0..12 {
                let [a, b] = [(); 2].map(|()| sizes[random.usize(..sizes.len())]);
                sizes.push(match random.u8(..9) {
                    0 | 1 => a + b,
                    2 => a - b,
                    3 | 4 => a * b,
                    5 => a / b,
                    6 => a % b,
                    7 => a.min(b),
                    _ => a.unless_one(),
                });
            }
            sizes[sizes.len() - 3..].iter().copied().sum()
        }
        let mut random = fastrand::Rng::with_seed(0);
        let mut accepted = 0;
        for seed in 0..2000 {
            let [planned, other] = [(); 2].map(|()| [(); 3].map(|()| random.i64(-2..9)));
            let (result, trace) = Trace::record(|| calculate(seed, planned.map(Size::variable)));
            assert_eq!(result.now(), calculate(seed, planned.map(Size::from)).now(), "seed {seed}");
            assert_eq!(trace.evaluate(&planned).map(|values| values.get(result)), Some(result.now()), "seed {seed}");
            if let Some(values) = trace.evaluate(&other) {
                assert_eq!(values.get(result), calculate(seed, other.map(Size::from)).now(), "seed {seed}");
                accepted += 1;
            }
        }
        assert!(accepted > 200, "{accepted}");
    }
}
