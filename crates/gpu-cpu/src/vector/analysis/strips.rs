//! Runs a loop four rounds at a time where each thread walks along a row of its own.
//!
//! Each round of such a loop is a gather. Four rounds read 16 consecutive bytes in each lane, which
//! is one load for each lane and a transposition.

use gpu_lang::ir::{
    Binary, Block, Builder, Compare, Copier, CountedLoop, Function, Op, Statement, Type, Unary, Unroll, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

const ROUNDS: u32 = 4;
/// Longer bodies have other things to spend their time on.
const MAX_BODY: usize = 160;

/// Puts a faster loop before each that can have one and holds one of the `gathers`. Says whether any did.
pub(crate) fn make_strips(function: &mut Function, gathers: &FxHashSet<Value>) -> bool {
    let body = std::mem::take(&mut function.body);
    let mut builder = Builder::new(std::mem::take(function));
    let values = builder.function.values.len();
    rewrite(&mut builder, body, gathers);
    *function = builder.function;
    function.values.len() > values
}

fn rewrite(builder: &mut Builder, block: Block, gathers: &FxHashSet<Value>) {
    for mut statement in block {
        let mut inner =
            |block: &mut Block| *block = builder.block(|builder| rewrite(builder, std::mem::take(block), gathers));
        match &mut statement {
            Statement::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(inner),
            Statement::Scope { body, .. } => inner(body),
            Statement::Loop { body, .. } => {
                inner(body);
                if let Some(walk) = Walk::find(&builder.function, body, gathers) {
                    walk.emit_strip(builder);
                }
            }
            _ => {}
        }
        builder.push(statement);
    }
}

/// A loop of straight-line code that counts up by one to a bound.
struct Walk<'b> {
    body: &'b [Statement],
    count: CountedLoop,
    /// The values of the body that follow from the counter alone, with what one round adds to each.
    steps: FxHashMap<Value, i64>,
    loads: Vec<Value>,
    stores: Vec<Value>,
}

impl<'b> Walk<'b> {
    fn find(function: &Function, body: &'b [Statement], gathers: &FxHashSet<Value>) -> Option<Self> {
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
        let step =
            |access: &Value| function.op(*access).address().and_then(|address| walk.steps.get(&address).copied());
        let is_along_row = |access: &Value| {
            step(access) == Some(4)
                && matches!(function.op(*access), Op::Load { access, .. } | Op::Store { access, .. } if access.bytes == 4)
        };
        let accesses = || walk.loads.iter().chain(&walk.stores);
        let is_worthwhile = accesses().any(|access| gathers.contains(access) && is_along_row(access));
        // Loads can be taken before earlier rounds' stores only if a simple test shows that they are apart.
        let is_checkable = walk.stores.is_empty() || accesses().all(is_along_row);
        let is_fixed = !own.contains(&bound) || walk.steps.get(&bound) == Some(&0);
        (is_fixed && is_worthwhile && is_checkable).then_some(walk)
    }

    fn emit_strip(&self, builder: &mut Builder) {
        let label = builder.label();
        let ty = builder.function.variables[self.count.counter];
        let body = builder.block(|builder| {
            let first = builder.get(self.count.counter);
            let mut rounds = vec![Copier::default(); ROUNDS as usize];
            let counts: Vec<_> = (0..ROUNDS)
                .map(|round| {
                    let round = builder.constant(ty, round.into());
                    builder.binary(Binary::Add, first, round)
                })
                .collect();
            for (copier, count) in rounds.iter_mut().zip(&counts) {
                for value in self.values().filter(|value| self.steps.contains_key(value)) {
                    match builder.function.op(value) {
                        Op::Get(_) => copier.replace(value, *count),
                        _ => copy(builder, value, copier),
                    }
                }
            }
            let fits = self.fits(builder, &counts, &rounds[0]);
            let ends = builder.unary(Unary::Not, Type::Bool, fits);
            builder.when(ends, |builder| builder.push(Statement::Exit(label)));
            // All the loads go before the stores, so that those along a row can be joined.
            if !self.stores.is_empty() {
                for copier in &mut rounds {
                    for &load in &self.loads {
                        copy(builder, load, copier);
                    }
                }
            }
            for copier in &mut rounds {
                for statement in self.body {
                    match *statement {
                        Statement::Eval(value) if !copier.has(value) => copy(builder, value, copier),
                        Statement::Set(variable, value) => builder.set(variable, copier.value(value)),
                        _ => {}
                    }
                }
            }
        });
        builder.push(Statement::Scope { label, body: vec![Statement::Loop { body, unroll: Unroll::Never }] });
    }

    fn values(&self) -> impl Iterator<Item = Value> {
        self.body
            .iter()
            .filter_map(|statement| if let Statement::Eval(value) = statement { Some(*value) } else { None })
    }

    /// Whether all the rounds of a strip are due, and none of them loads what an earlier one stores.
    fn fits(&self, builder: &mut Builder, counts: &[Value], first_round: &Copier) -> Value {
        let bound = first_round.value(self.count.bound);
        let first = counts[0];
        let last = counts[counts.len() - 1];
        let rises = builder.compare(self.count.less(), first, last);
        let is_due = builder.compare(self.count.order, last, bound);
        let mut fits = builder.binary(Binary::And, rises, is_due);
        for (store, load) in self.stores.iter().flat_map(|store| self.loads.iter().map(move |load| (store, load))) {
            let [store, load] = [store, load].map(|access| {
                let address = builder.function.op(*access).address().map(|address| first_round.value(address));
                builder.unary(Unary::Bitcast, Type::I64, address.expect("an access has an address"))
            });
            // The low halves may agree by chance, which costs only time.
            let [store, load] = [store, load].map(|address| builder.unary(Unary::Truncate, Type::I32, address));
            let ahead = builder.binary(Binary::Sub, store, load);
            let one = builder.word(1);
            let span = builder.word(4 * ROUNDS - 1);
            let past = builder.binary(Binary::Sub, ahead, one);
            let is_apart = builder.compare(Compare::UnsignedLessEqual, span, past);
            fits = builder.binary(Binary::And, fits, is_apart);
        }
        fits
    }
}

fn copy(builder: &mut Builder, value: Value, copier: &mut Copier) {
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
