//! Loops in which each thread counts its way along some arrays.

use gpu_lang::ir::{Binary, Builder, Copier, CountedLoop, Function, Label, Op, Statement, Type, Unary, Unroll, Value};
use rustc_hash::FxHashMap;

/// Longer bodies have other things to spend their time on.
const MAX_BODY: usize = 160;

/// A loop of straight-line code that counts up by one to a bound.
pub(super) struct Walk<'b> {
    pub(super) body: &'b [Statement],
    pub(super) count: CountedLoop,
    /// The values of the body that follow from the counter alone, with what one round adds to each.
    pub(super) steps: FxHashMap<Value, i64>,
    pub(super) loads: Vec<Value>,
    pub(super) stores: Vec<Value>,
}

impl<'b> Walk<'b> {
    pub(super) fn find(function: &Function, body: &'b [Statement]) -> Option<Self> {
        let guard = body.iter().position(|statement| !matches!(statement, Statement::Eval(_) | Statement::Set(..)))?;
        if body.len() > MAX_BODY || !matches!(&body[guard], Statement::If { then, .. } if then.len() == 1) {
            return None;
        }
        let counts_by_one = |count: &CountedLoop| {
            count.test == guard
                && count.increment > guard
                && !count.tests_next
                && function.constant(count.step) == Some(1)
        };
        let count = CountedLoop::find(function, body).into_iter().find(counts_by_one)?;
        let CountedLoop { counter, bound, increment, .. } = count;
        let own = count.inside.clone();
        let mut walk = Self { body, count, steps: FxHashMap::default(), loads: Vec::new(), stores: Vec::new() };
        for (position, statement) in body.iter().enumerate().filter(|(position, _)| *position != guard) {
            match *statement {
                Statement::Eval(value) => {
                    let step = |operand: Value| {
                        if own.contains(&operand) { walk.steps.get(&operand).copied() } else { Some(0) }
                    };
                    match *function.op(value) {
                        Op::Get(variable) if variable == counter && position > increment => return None,
                        Op::Get(variable) if variable == counter => _ = walk.steps.insert(value, 1),
                        Op::Load { access, .. } if !access.volatile && walk.stores.is_empty() => walk.loads.push(value),
                        Op::Store { access, .. } if !access.volatile && position > guard => walk.stores.push(value),
                        Op::Get(_) => {}
                        ref op if op.is_pure() => {
                            walk.steps.extend(step_of(function, op, step).map(|step| (value, step)))
                        }
                        _ => return None,
                    }
                }
                Statement::Set(..) if position > guard => {}
                _ => return None,
            }
        }
        let is_fixed = !own.contains(&bound) || walk.steps.get(&bound) == Some(&0);
        is_fixed.then_some(walk)
    }

    /// Appends the values that follow from the counter alone, for the round in which that is `count`.
    pub(super) fn follow_count(&self, builder: &mut Builder, count: Value) -> Copier {
        let mut copier = Copier::default();
        for statement in self.body {
            match *statement {
                Statement::Eval(value) if self.steps.contains_key(&value) => match builder.function.op(value) {
                    Op::Get(_) => copier.replace(value, count),
                    _ => copy(builder, value, &mut copier),
                },
                _ => {}
            }
        }
        copier
    }
}

pub(super) fn copy(builder: &mut Builder, value: Value, copier: &mut Copier) {
    builder.place = builder.function.values[value].place;
    let copy = copier.statement(&mut builder.function, &Statement::Eval(value));
    builder.push(copy);
}

/// What a round adds to the result of `op`, given what it adds to the operands.
fn step_of(function: &Function, op: &Op, step: impl Fn(Value) -> Option<i64>) -> Option<i64> {
    match *op {
        Op::Binary(Binary::Add, a, b) => {
            step(a)?.checked_add(step(b)?).filter(|&sum| sum == 0 || !function.type_of(a).is_float())
        }
        Op::Unary(Unary::SignExtend | Unary::ZeroExtend, a) | Op::Offset(a, _) => step(a),
        Op::Element { base, index, stride, .. } => step(base)?.checked_add(step(index)?.checked_mul(stride)?),
        _ => {
            let mut is_fixed = true;
            op.for_each_operand(|operand| is_fixed &= step(operand) == Some(0));
            is_fixed.then_some(0)
        }
    }
}

/// Appends a loop, whose `body` is given the label that ends it.
pub(super) fn repeat(builder: &mut Builder, body: impl FnOnce(&mut Builder, Label)) {
    let label = builder.label();
    let body = builder.block(|builder| body(builder, label));
    builder.push(Statement::Scope { label, body: vec![Statement::Loop { body, unroll: Unroll::Never }] });
}

pub(super) fn exit_unless(builder: &mut Builder, condition: Value, label: Label) {
    let ends = builder.unary(Unary::Not, Type::Bool, condition);
    builder.when(ends, |builder| builder.push(Statement::Exit(label)));
}
