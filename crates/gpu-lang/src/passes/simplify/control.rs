//! Statements, and what variables hold across them.

use super::{Frame, Simplifier};
use crate::ir::{Binary, Block, Id, Label, Op, Statement, Type, Unary, Unroll, Value, Variable, ends_in_exit, walk};
use crate::passes::MAX_NESTING;

/// The most that both arms of a branch may cost together if they are to become selects.
const SELECT_COST: usize = 12;

/// What a variable holds at this point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Held {
    /// Nothing has been assigned yet, so any value will do.
    Unset,
    Unknown,
    Value(Value),
}

/// The state outside a nested block.
struct Outside {
    block: Block,
    defined: usize,
    facts: usize,
    held: usize,
}

/// An arm of a branch, once it is copied.
struct Arm {
    block: Block,
    goes_on: bool,
    /// The variables that changed, with what they hold at its end.
    changes: Vec<(Variable, Held)>,
}

impl Simplifier<'_> {
    /// Copies statements into the open block. Returns whether their end can be reached.
    pub(super) fn statements(&mut self, frame: &mut Frame<'_>, block: &[Statement]) -> bool {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            self.overflow.get_or_insert(self.place);
        }
        let goes_on = self.overflow.is_none() && block.iter().all(|statement| self.statement(frame, statement));
        self.nesting -= 1;
        goes_on
    }

    fn statement(&mut self, frame: &mut Frame<'_>, statement: &Statement) -> bool {
        match statement {
            Statement::Eval(value) => self.eval(frame, *value),
            Statement::Set(variable, value) => {
                let variable = frame.variable(*variable);
                let mut value = self.operand(frame, *value);
                if self.out.variables[variable] != self.out.type_of(value) {
                    value = self.unary(Unary::Truncate, Type::I32, value);
                }
                self.set(variable, value);
                true
            }
            Statement::If { condition, then, otherwise } => {
                let condition = self.operand(frame, *condition);
                self.branch(frame, condition, then, otherwise)
            }
            Statement::Loop { body, unroll } => self.repeat(frame, body, *unroll),
            Statement::Scope { label, body } => self.scope(frame, Label(frame.first_label + label.0), body),
            Statement::Exit(label) => {
                let label = Label(frame.first_label + label.0);
                self.is_exited[label.index()] = true;
                self.out.body.push(Statement::Exit(label));
                false
            }
        }
    }

    pub(super) fn get(&mut self, variable: Variable) -> Value {
        let ty = self.out.variables[variable];
        match self.held[variable.index()] {
            Held::Value(value) => value,
            Held::Unset => self.constant(ty, 0),
            Held::Unknown => {
                let value = self.append(ty, Op::Get(variable));
                self.hold(variable, Held::Value(value));
                value
            }
        }
    }

    fn set(&mut self, variable: Variable, value: Value) {
        if self.held[variable.index()] != Held::Value(value) {
            self.hold(variable, Held::Value(value));
            self.assigned.push(variable);
            self.out.body.push(Statement::Set(variable, value));
        }
    }

    fn hold(&mut self, variable: Variable, held: Held) {
        let old = std::mem::replace(&mut self.held[variable.index()], held);
        if old != held {
            self.held_undo.push((variable, old));
        }
    }

    fn open(&mut self) -> Outside {
        let block = std::mem::take(&mut self.out.body);
        Outside { block, defined: self.defined.len(), facts: self.facts.mark(), held: self.held_undo.len() }
    }

    /// Ends a block, and forgets all that was learned in it.
    fn close(&mut self, outside: Outside) -> Block {
        for value in self.defined.drain(outside.defined..) {
            self.is_visible[value.index()] = false;
        }
        for (variable, held) in self.held_undo.drain(outside.held..).rev() {
            self.held[variable.index()] = held;
        }
        self.facts.rewind(outside.facts);
        std::mem::replace(&mut self.out.body, outside.block)
    }

    /// Ends a block by making it part of the one around it.
    fn splice(&mut self, outside: Outside) {
        let block = std::mem::replace(&mut self.out.body, outside.block);
        self.out.body.extend(block);
    }

    fn scope(&mut self, frame: &mut Frame<'_>, label: Label, body: &[Statement]) -> bool {
        let outside = self.open();
        let first_assigned = self.assigned.len();
        let goes_on = self.statements(frame, body);
        if !self.is_exited[label.index()] {
            self.splice(outside);
            return goes_on;
        }
        let body = self.close(outside);
        self.out.body.push(Statement::Scope { label, body });
        for index in first_assigned..self.assigned.len() {
            self.hold(self.assigned[index], Held::Unknown);
        }
        true
    }

    fn repeat(&mut self, frame: &mut Frame<'_>, body: &[Statement], unroll: Unroll) -> bool {
        walk(body, &mut |statement| match statement {
            Statement::Set(variable, _) => self.hold(frame.variable(*variable), Held::Unknown),
            Statement::Eval(value) => self.memory.forget_all_for(frame.source.op(*value)),
            _ => {}
        });
        let outside = self.open();
        if self.statements(frame, body) {
            let body = self.close(outside);
            self.out.body.push(Statement::Loop { body, unroll });
        } else {
            self.splice(outside);
        }
        false
    }

    fn arm(&mut self, frame: &mut Frame<'_>, condition: Value, truth: bool, block: &[Statement]) -> Arm {
        if block.is_empty() {
            return Arm { block: Vec::new(), goes_on: true, changes: Vec::new() };
        }
        let outside = self.open();
        self.facts.assume(&self.out, condition, truth);
        let goes_on = self.statements(frame, block);
        let changed = self.held_undo[outside.held..].iter().filter(|_| goes_on);
        let mut changes: Vec<_> = changed.map(|(variable, _)| (*variable, self.held[variable.index()])).collect();
        changes.sort_unstable_by_key(|(variable, _)| *variable);
        changes.dedup();
        Arm { block: self.close(outside), goes_on, changes }
    }

    fn branch(&mut self, frame: &mut Frame<'_>, condition: Value, then: &[Statement], otherwise: &[Statement]) -> bool {
        if let Some(truth) = self.out.constant(condition) {
            return self.statements(frame, if truth != 0 { then } else { otherwise });
        }
        // An arm that leaves goes first, and the other then follows the branch.
        let is_swapped = !ends_in_exit(then) && ends_in_exit(otherwise);
        let (first, second) = if is_swapped { (otherwise, then) } else { (then, otherwise) };
        let first = self.arm(frame, condition, !is_swapped, first);
        if !first.goes_on {
            let leaves = if is_swapped { self.not(condition) } else { condition };
            self.push_if(leaves, first.block, Vec::new());
            self.facts.assume(&self.out, condition, is_swapped);
            return self.statements(frame, second);
        }
        let second = self.arm(frame, condition, is_swapped, second);
        let (then, otherwise) = if is_swapped { (second, first) } else { (first, second) };
        if self.cost(&then).zip(self.cost(&otherwise)).is_some_and(|(a, b)| a + b <= SELECT_COST) {
            self.flatten(condition, &then.block, &otherwise.block);
            return true;
        }
        for (arm, other) in [(&then, &otherwise), (&otherwise, &then)] {
            for &(variable, held) in &arm.changes {
                let found = other.changes.binary_search_by_key(&variable, |(variable, _)| *variable);
                let is_agreed = !other.goes_on || found.is_ok_and(|index| other.changes[index].1 == held);
                let is_visible = matches!(held, Held::Value(value) if self.is_visible[value.index()]);
                self.hold(variable, if is_agreed && is_visible { held } else { Held::Unknown });
            }
        }
        self.push_if(condition, then.block, otherwise.block);
        true
    }

    fn push_if(&mut self, mut condition: Value, mut then: Block, mut otherwise: Block) {
        if then.is_empty() || !otherwise.is_empty() && self.as_unary(condition, Unary::Not).is_some() {
            (condition, then, otherwise) = (self.not(condition), otherwise, then);
        }
        self.out.body.push(Statement::If { condition, then, otherwise });
    }

    /// What it would cost to run an arm in every thread, if that is harmless.
    fn cost(&self, arm: &Arm) -> Option<usize> {
        use Binary::{Div, Rem, UnsignedDiv, UnsignedRem};
        let cost = |statement: &Statement| match statement {
            Statement::Set(..) => Some(0),
            Statement::Eval(value) => match self.out.op(*value) {
                Op::Get(_) | Op::Unary(Unary::Bitcast | Unary::Rounded, _) => Some(0),
                Op::Binary(Div | UnsignedDiv | Rem | UnsignedRem, _, divisor) => {
                    let is_cheap = self.out.type_of(*value) == Type::F32 || self.out.constant(*divisor).is_some();
                    is_cheap.then_some(6)
                }
                Op::Unary(Unary::Sqrt | Unary::Rsqrt, _) => Some(6),
                op => op.is_pure().then_some(1),
            },
            _ => None,
        };
        let selects = arm
            .changes
            .iter()
            .filter(|(_, held)| !matches!(held, Held::Value(value) if matches!(self.out.op(*value), Op::Get(_))));
        let sum = arm.block.iter().map(cost).sum::<Option<usize>>().filter(|_| arm.goes_on)?;
        Some(sum + selects.count() / 4)
    }

    /// Runs both arms of a branch, and selects among what they assign.
    fn flatten(&mut self, condition: Value, then: &[Statement], otherwise: &[Statement]) {
        let mut results: Vec<(Variable, [Option<Value>; 2])> = Vec::new();
        let mut renamed: Vec<(Value, Value)> = Vec::new();
        let rename = |renamed: &[(Value, Value)], value| {
            renamed.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
        };
        for (side, arm) in [then, otherwise].into_iter().enumerate() {
            for statement in arm {
                match *statement {
                    // It is computed again, since what was known of it held only inside the arm.
                    Statement::Eval(value) => {
                        let mut op = self.out.op(value).clone();
                        op.map_operands(|operand| rename(&renamed, operand));
                        self.place = self.out.values[value].place;
                        let new = match op {
                            Op::Get(variable) => {
                                let assigned = results.iter().find(|result| result.0 == variable);
                                assigned.and_then(|result| result.1[side]).unwrap_or_else(|| self.get(variable))
                            }
                            op => self.pure(self.out.type_of(value), op),
                        };
                        renamed.push((value, new));
                    }
                    Statement::Set(variable, value) => {
                        let index = results.iter().position(|result| result.0 == variable).unwrap_or_else(|| {
                            results.push((variable, [None; 2]));
                            results.len() - 1
                        });
                        results[index].1[side] = Some(rename(&renamed, value));
                    }
                    _ => unreachable!("only straight arms have a cost"),
                }
            }
        }
        for (variable, sides) in results {
            let value = match sides {
                [Some(only), None] | [None, Some(only)] if self.held[variable.index()] == Held::Unset => only,
                _ => {
                    let [a, b] = sides.map(|side| side.unwrap_or_else(|| self.get(variable)));
                    self.select(condition, a, b)
                }
            };
            self.set(variable, value);
        }
    }
}
