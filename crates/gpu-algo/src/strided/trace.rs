//! The formulas of a plan's sizes, and the conditions under which the plan holds.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::Size;
use super::polynomial::Polynomial;

thread_local! {
    /// Kept here so that a [`Size`] is `Copy`, and has plain operators.
    static CURRENT: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FormulaId(pub(super) u32);

/// Each refers only to formulas before it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Formula {
    Variable(usize),
    Polynomial(Polynomial),
    Quotient([FormulaId; 2]),
    IsNotOne(FormulaId),
}

/// What a condition requires of the difference of two sizes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sign {
    Zero,
    NotZero,
    Negative,
    NotNegative,
}

/// What a planner did with its variables.
#[derive(Debug, Default)]
pub struct Trace {
    formulas: Vec<Formula>,
    conditions: Vec<([FormulaId; 2], Sign)>,
}

/// The value of each of a trace's formulas in one run. The default serves where all sizes are fixed.
#[derive(Debug, Default)]
pub struct Values(Vec<i64>);

#[derive(Default)]
pub(super) struct Recorder {
    formulas: Vec<Formula>,
    known: HashMap<Formula, FormulaId>,
    conditions: HashSet<([FormulaId; 2], Sign)>,
    variables: usize,
}

pub(super) fn with<T>(action: impl FnOnce(&mut Recorder) -> T) -> T {
    CURRENT
        .with_borrow_mut(|current| action(current.as_mut().expect("a size is used only while its trace is recorded")))
}

/// Rounds down, and saturates.
pub(super) fn quotient(dividend: i64, divisor: i64) -> i64 {
    let Some(truncated) = dividend.checked_div(divisor) else { return if divisor == 0 { 0 } else { i64::MAX } };
    let rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
    truncated - i64::from(rounded_up)
}

impl FormulaId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Trace {
    /// Runs a planner. The sizes that it returns can afterwards only be [looked up](Values::get).
    pub fn record<T>(plan: impl FnOnce() -> T) -> (T, Self) {
        let outer = CURRENT.replace(Some(Recorder::default()));
        let result = plan();
        let Recorder { formulas, conditions, .. } = CURRENT.replace(outer).unwrap_or_default();
        (result, Self { formulas, conditions: Vec::from_iter(conditions) })
    }

    /// The sizes for these values of the variables, in the order they were made, if all conditions hold.
    pub fn evaluate(&self, variables: &[i64]) -> Option<Values> {
        let mut values: Vec<i64> = Vec::with_capacity(self.formulas.len());
        for formula in &self.formulas {
            values.push(match formula {
                Formula::Variable(index) => *variables.get(*index)?,
                Formula::Polynomial(polynomial) => polynomial.evaluate(&values)?,
                Formula::Quotient([dividend, divisor]) => quotient(values[dividend.index()], values[divisor.index()]),
                Formula::IsNotOne(size) => i64::from(values[size.index()] != 1),
            });
        }
        let holds = |&(operands, sign): &([FormulaId; 2], Sign)| {
            let [left, right] = operands.map(|operand| values[operand.index()]);
            match sign {
                Sign::Zero => left == right,
                Sign::NotZero => left != right,
                Sign::Negative => left < right,
                Sign::NotNegative => left >= right,
            }
        };
        self.conditions.iter().all(holds).then_some(Values(values))
    }
}

impl Values {
    /// The value of a size of the trace that gave these.
    pub fn get(&self, size: Size) -> i64 {
        size.formula.map_or(size.value, |formula| self.0[formula.index()])
    }
}

impl Recorder {
    pub(super) fn new_variable(&mut self) -> FormulaId {
        self.variables += 1;
        self.intern(Formula::Variable(self.variables - 1))
    }

    pub(super) fn intern(&mut self, formula: Formula) -> FormulaId {
        *self.known.entry(formula).or_insert_with_key(|formula| {
            self.formulas.push(formula.clone());
            FormulaId(self.formulas.len() as u32 - 1)
        })
    }

    /// A constant needs no formula.
    pub(super) fn intern_polynomial(&mut self, polynomial: Polynomial) -> Option<FormulaId> {
        if polynomial.is_constant() {
            return None;
        }
        Some(polynomial.lone_formula().unwrap_or_else(|| self.intern(Formula::Polynomial(polynomial))))
    }

    pub(super) fn intern_quotient(&mut self, operands: [Size; 2]) -> FormulaId {
        let operands = operands.map(|operand| self.formula_of(operand));
        self.intern(Formula::Quotient(operands))
    }

    pub(super) fn polynomial(&self, size: Size) -> Polynomial {
        let Some(formula) = size.formula else { return Polynomial::constant(size.value) };
        match &self.formulas[formula.index()] {
            Formula::Polynomial(polynomial) => polynomial.clone(),
            _ => Polynomial::of(formula),
        }
    }

    pub(super) fn require(&mut self, operands: [Size; 2], sign: Sign) {
        let operands = operands.map(|operand| self.formula_of(operand));
        if operands[0] != operands[1] {
            self.conditions.insert((operands, sign));
        }
    }

    fn formula_of(&mut self, size: Size) -> FormulaId {
        size.formula.unwrap_or_else(|| self.intern(Formula::Polynomial(Polynomial::constant(size.value))))
    }
}
