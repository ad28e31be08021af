//! Proves conditions for one launch, whose shape and arguments are known.
//!
//! Memory safety rests on this, so it assumes nothing of the kernel: integers wrap, memory holds anything,
//! and no float is known. It does take every variable to start at zero.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Facts, Range};
use crate::ir::{
    Binary, Compare, Function, Label, List, Module, Object, Op, Position, Statement, Type, Unary, Value, Variable,
};

/// Loops multiply the work, so past this many statements nothing is proven.
const BUDGET: usize = 400_000;
/// How many operations of one condition are looked at again, now that more is known of their operands.
const REFRESHED: usize = 96;

/// What is known of a launch.
pub struct Known<'a> {
    /// Its blocks.
    pub grid: [u32; 3],
    /// A block's threads.
    pub block: [u32; 3],
    /// The bytes of each argument, if they cannot change.
    pub arguments: &'a [Option<Vec<u8>>],
}

/// Those of `conditions` that may be false where they are computed.
pub fn unproven(
    module: &Module,
    function: &Function,
    known: &Known<'_>,
    conditions: &FxHashSet<Value>,
) -> FxHashSet<Value> {
    let mut prover = Prover {
        function,
        known,
        conditions,
        facts: Facts::new(module, Some(known.block)),
        variables: function.variables.table((Range::exactly(Type::I64, 0), None)),
        exits: FxHashMap::default(),
        ordered: Vec::new(),
        doubted: FxHashSet::default(),
        budget: BUDGET,
    };
    prover.block(&function.body);
    if prover.budget == 0 { conditions.clone() } else { prover.doubted }
}

/// The bounds of each variable at one point.
type State = Vec<Range>;

fn join(a: Option<State>, b: Option<State>) -> Option<State> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.into_iter().zip(b).map(|(a, b)| a.join(b)).collect()),
        (a, b) => a.or(b),
    }
}

struct Prover<'a> {
    function: &'a Function,
    known: &'a Known<'a>,
    conditions: &'a FxHashSet<Value>,
    facts: Facts<'a>,
    /// Each with the value that it is known to equal, of which a branch may say more.
    variables: List<Variable, (Range, Option<Value>)>,
    exits: FxHashMap<Label, State>,
    /// Pairs of values of which the first is at most the second, and is not negative.
    ordered: Vec<[Value; 2]>,
    doubted: FxHashSet<Value>,
    budget: usize,
}

impl Prover<'_> {
    fn variable(&self, variable: Variable) -> Range {
        let (range, equal) = self.variables[variable];
        equal.map_or(range, |value| range.meet(self.facts.of(value)))
    }

    fn state(&mut self) -> State {
        self.budget = self.budget.saturating_sub(self.variables.len() / 8);
        self.variables.iter().map(|(variable, _)| self.variable(variable)).collect()
    }

    fn restore(&mut self, state: &State) {
        for (variable, range) in self.variables.items_mut().iter_mut().zip(state) {
            *variable = (*range, None);
        }
    }

    /// The state at the block's end, if that can be reached. What is learnt inside is forgotten.
    fn block(&mut self, block: &[Statement]) -> Option<State> {
        self.branch(None, block)
    }

    fn branch(&mut self, given: Option<(Value, bool)>, block: &[Statement]) -> Option<State> {
        let mark = self.facts.mark();
        let ordered = self.ordered.len();
        if let Some((condition, truth)) = given {
            self.assume(condition, truth, 8);
        }
        let end = block.iter().try_for_each(|statement| self.statement(statement)).map(|()| self.state());
        self.facts.rewind(mark);
        self.ordered.truncate(ordered);
        end
    }

    /// `None` if nothing after it runs.
    fn statement(&mut self, statement: &Statement) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        match *statement {
            Statement::Eval(value) => self.evaluate(value),
            Statement::Set(variable, value) => self.variables[variable] = (self.facts.of(value), Some(value)),
            Statement::If { condition, ref then, ref otherwise } => {
                let before = self.variables.clone();
                let decided = self.facts.of(condition).constant(Type::Bool);
                let [then_end, otherwise_end] = [(then, true), (otherwise, false)].map(|(arm, truth)| {
                    self.variables.clone_from(&before);
                    decided
                        .is_none_or(|bit| bit == u64::from(truth))
                        .then(|| self.branch(Some((condition, truth)), arm))?
                });
                if then_end.is_some() != otherwise_end.is_some() {
                    self.assume(condition, then_end.is_some(), 8);
                }
                self.restore(&join(then_end, otherwise_end)?);
            }
            Statement::Scope { label, ref body } => {
                let end = self.block(body);
                let end = join(end, self.exits.remove(&label))?;
                self.restore(&end);
            }
            Statement::Exit(label) => {
                let state = join(Some(self.state()), self.exits.remove(&label));
                self.exits.extend(state.map(|state| (label, state)));
                return None;
            }
            Statement::Loop { ref body, .. } => {
                self.repeat(body);
                return None;
            }
        }
        Some(())
    }

    /// Widens the state at the loop's head until it covers every round, and then narrows it once.
    fn repeat(&mut self, body: &[Statement]) {
        let entry = self.state();
        let exits = self.exits.clone();
        let mut head = entry.clone();
        for round in 0.. {
            self.restore(&head);
            let next = join(Some(entry.clone()), self.block(body)).unwrap_or_default();
            if head.iter().zip(&next).all(|(old, new)| old.join(*new) == *old) {
                head = next;
                break;
            }
            for ((old, new), (_, &ty)) in head.iter_mut().zip(next).zip(self.function.variables.iter()) {
                *old = widened(*old, old.join(new), ty, round);
            }
        }
        // Only this last pass counts, for the exits and for the conditions.
        self.exits = exits;
        self.restore(&head);
        self.block(body);
    }

    fn evaluate(&mut self, value: Value) {
        let range = match *self.function.op(value) {
            Op::Get(variable) => {
                let range = self.variable(variable);
                self.variables[variable] = (range, Some(value));
                range
            }
            _ => self.range(value),
        };
        self.facts.define(value, range);
        if self.conditions.contains(&value) {
            if range.min == 0 {
                self.refresh(value, &mut FxHashSet::default());
            }
            match self.facts.of(value).min {
                1 => self.doubted.remove(&value),
                _ => self.doubted.insert(value),
            };
        }
    }

    fn range(&self, value: Value) -> Range {
        let op = self.function.op(value);
        let ty = self.function.type_of(value);
        let mut is_integer = !ty.is_float() && ty != Type::Ptr;
        op.for_each_operand(|operand| is_integer &= !self.function.type_of(operand).is_float());
        match *op {
            _ if !is_integer => Range::full(ty),
            Op::Unary(Unary::Bitcast, _) => Range::full(ty),
            Op::Compare(_, a, _) if self.function.type_of(a) == Type::Ptr => Range::full(ty),
            Op::Position(Position::GridDim, axis) => Range::exactly(ty, self.known.grid[usize::from(axis)].into()),
            Op::Position(Position::BlockIdx, axis) => {
                Range::between(0, i64::from(self.known.grid[usize::from(axis)].max(1)) - 1)
            }
            Op::Load { address, access } => match self.argument(address, access.bytes.into()) {
                Some(bits) => Range::exactly(ty, bits),
                None => self.facts.evaluate(self.function, op, ty),
            },
            Op::Binary(Binary::Sub, a, b) if self.ordered.contains(&[b, a]) => {
                Range::between(0, self.facts.of(a).max).meet(self.facts.evaluate(self.function, op, ty))
            }
            _ => self.facts.evaluate(self.function, op, ty),
        }
    }

    fn argument(&self, address: Value, len: usize) -> Option<u64> {
        let (Object::Argument(index), offset) = self.function.fixed_address(address)? else { return None };
        let bytes = self.known.arguments.get(index as usize)?.as_ref()?.get(usize::try_from(offset).ok()?..)?;
        Some(bytes.get(..len)?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// A value may have been computed before the branch that bounds its operands.
    fn refresh(&mut self, value: Value, seen: &mut FxHashSet<Value>) {
        let op = self.function.op(value);
        let range = self.facts.of(value);
        if op.is_pure() && range.min != range.max && seen.len() < REFRESHED && seen.insert(value) {
            self.budget = self.budget.saturating_sub(1);
            op.for_each_operand(|operand| self.refresh(operand, seen));
            self.facts.narrow(value, self.range(value));
        }
    }

    fn assume(&mut self, condition: Value, truth: bool, depth: u32) {
        let function = self.function;
        match *function.op(condition) {
            _ if depth == 0 => {}
            Op::Unary(Unary::Not, a) => self.assume(a, !truth, depth - 1),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if truth == (op == Binary::And) => {
                for part in [a, b] {
                    self.assume(part, truth, depth - 1);
                }
            }
            Op::Compare(op, a, b) if matches!(function.type_of(a), Type::I32 | Type::I64) => {
                self.facts.assume(function, condition, truth);
                for side in [a, b] {
                    self.narrow_operand(side);
                }
                let is_order = !matches!(op, Compare::Equal | Compare::NotEqual);
                if is_order && self.facts.of(a).min >= 0 && self.facts.of(b).min >= 0 {
                    self.ordered.push(if truth { [a, b] } else { [b, a] });
                }
            }
            _ => {}
        }
    }

    /// Carries the bounds of `x + constant`, or of a widened `x`, back to `x`.
    fn narrow_operand(&mut self, value: Value) {
        let range = self.facts.of(value);
        let ty = self.function.type_of(value);
        match *self.function.op(value) {
            Op::Binary(Binary::Add, a, b) if self.facts.of(b).constant(ty).is_some() => {
                self.facts.narrow(a, range.binary(Binary::Sub, self.facts.of(b), ty));
            }
            Op::Unary(Unary::SignExtend | Unary::ZeroExtend, a) if self.function.type_of(a) == Type::I32 => {
                self.facts.narrow(a, range.unary(Unary::Truncate, ty, Type::I32));
            }
            _ => {}
        }
    }
}

/// Moves each bound that grew to zero or to the type's end, so that a few rounds settle it.
fn widened(old: Range, new: Range, ty: Type, round: u32) -> Range {
    let full = Range::full(ty);
    Range {
        min: if new.min == old.min {
            old.min
        } else if new.min >= 0 {
            0
        } else {
            full.min
        },
        max: if new.max == old.max { old.max } else { full.max },
        zeros: if new.zeros < old.zeros && round > 0 { 0 } else { new.zeros },
    }
}
