//! Polynomials in a normal form, so that two formulas for one size are equal as values.

use std::collections::BTreeMap;

use super::trace::FormulaId;

/// Real shapes stay far below these, and the limits keep each operation quick.
const MAX_TERMS: usize = 16;
const MAX_DEGREE: usize = 8;

/// A product of formulas that are not polynomials themselves.
///
/// The order is by degree first, and multiplying two by a third keeps it, which long division relies on.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Monomial {
    degree: usize,
    /// Sorted.
    factors: Vec<FormulaId>,
}

/// Each monomial has a coefficient other than 0. An operation gives `None` if its result is over the limits.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(BTreeMap<Monomial, i64>);

impl Monomial {
    fn new(mut factors: Vec<FormulaId>) -> Self {
        factors.sort_unstable();
        Self { degree: factors.len(), factors }
    }

    fn quotient(&self, divisor: &Self) -> Option<Self> {
        let mut factors = self.factors.clone();
        for factor in &divisor.factors {
            factors.remove(factors.iter().position(|own| own == factor)?);
        }
        Some(Self::new(factors))
    }
}

impl Polynomial {
    fn term(monomial: Monomial, coefficient: i64) -> Self {
        Self((coefficient != 0).then_some((monomial, coefficient)).into_iter().collect())
    }

    pub(super) fn constant(value: i64) -> Self {
        Self::term(Monomial::default(), value)
    }

    pub(super) fn of(formula: FormulaId) -> Self {
        Self::term(Monomial::new(vec![formula]), 1)
    }

    pub(super) fn is_constant(&self) -> bool {
        self.0.keys().all(|monomial| monomial.degree == 0)
    }

    /// The formula that it is no more than, if there is one.
    pub(super) fn lone_formula(&self) -> Option<FormulaId> {
        let (monomial, &coefficient) = self.0.first_key_value()?;
        (self.0.len() == 1 && monomial.degree == 1 && coefficient == 1).then(|| monomial.factors[0])
    }

    fn add_term(&mut self, monomial: Monomial, coefficient: i64) -> Option<()> {
        let total = self.0.remove(&monomial).unwrap_or(0).checked_add(coefficient)?;
        let fits = monomial.degree <= MAX_DEGREE && self.0.len() < MAX_TERMS;
        if total != 0 {
            self.0.insert(monomial, total);
        }
        fits.then_some(())
    }

    pub(super) fn sum(&self, other: &Self) -> Option<Self> {
        let mut sum = self.clone();
        for (monomial, &coefficient) in &other.0 {
            sum.add_term(monomial.clone(), coefficient)?;
        }
        Some(sum)
    }

    pub(super) fn difference(&self, other: &Self) -> Option<Self> {
        self.sum(&other.product(&Self::constant(-1))?)
    }

    pub(super) fn product(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for (left, left_coefficient) in &self.0 {
            for (right, &right_coefficient) in &other.0 {
                let monomial = Monomial::new([&left.factors[..], &right.factors].concat());
                product.add_term(monomial, left_coefficient.checked_mul(right_coefficient)?)?;
            }
        }
        Some(product)
    }

    /// Long division, which has to leave nothing over.
    pub(super) fn exact_quotient(&self, divisor: &Self) -> Option<Self> {
        let (leading, &leading_coefficient) = divisor.0.last_key_value()?;
        let mut quotient = Self::default();
        let mut rest = self.clone();
        while let Some((monomial, coefficient)) = rest.0.last_key_value() {
            coefficient.checked_rem(leading_coefficient).filter(|&remainder| remainder == 0)?;
            let term = Self::term(monomial.quotient(leading)?, coefficient / leading_coefficient);
            rest = rest.difference(&term.product(divisor)?)?;
            quotient = quotient.sum(&term)?;
        }
        Some(quotient)
    }

    /// Its value, given those of the formulas before it, unless that overflows.
    pub(super) fn evaluate(&self, values: &[i64]) -> Option<i64> {
        let mut total = 0i128;
        for (monomial, &coefficient) in &self.0 {
            let mut factors = monomial.factors.iter().map(|factor| i128::from(values[factor.index()]));
            total = total.checked_add(factors.try_fold(i128::from(coefficient), i128::checked_mul)?)?;
        }
        total.try_into().ok()
    }
}
