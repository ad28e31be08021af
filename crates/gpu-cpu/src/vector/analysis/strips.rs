//! Runs a loop four rounds at a time where each thread walks along a row of its own.
//!
//! Each round of such a loop is a gather. Four rounds read 16 consecutive bytes in each lane, which
//! is one load for each lane and a transposition.

use gpu_lang::ir::{Binary, Block, Builder, Compare, Copier, Function, Op, Statement, Type, Unary, Value};
use rustc_hash::FxHashSet;

use super::walks::{Walk, copy, exit_unless, repeat};

const ROUNDS: u32 = 4;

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
                if let Some(walk) = Walk::find(&builder.function, body)
                    && walk.suits_strips(&builder.function, gathers)
                {
                    walk.emit_strip(builder);
                }
            }
            _ => {}
        }
        builder.push(statement);
    }
}

impl Walk<'_> {
    fn suits_strips(&self, function: &Function, gathers: &FxHashSet<Value>) -> bool {
        let step =
            |access: &Value| function.op(*access).address().and_then(|address| self.steps.get(&address).copied());
        let is_along_row = |access: &Value| {
            step(access) == Some(4)
                && matches!(function.op(*access), Op::Load { access, .. } | Op::Store { access, .. } if access.bytes == 4)
        };
        let accesses = || self.loads.iter().chain(&self.stores);
        let is_worthwhile = accesses().any(|access| gathers.contains(access) && is_along_row(access));
        // Loads can be taken before earlier rounds' stores only if a simple test shows that they are apart.
        let is_checkable = self.stores.is_empty() || accesses().all(is_along_row);
        is_worthwhile && is_checkable
    }

    fn emit_strip(&self, builder: &mut Builder) {
        let ty = builder.function.variables[self.count.counter];
        repeat(builder, |builder, end| {
            let first = builder.get(self.count.counter);
            let counts: Vec<_> = (0..ROUNDS)
                .map(|round| {
                    let round = builder.constant(ty, round.into());
                    builder.binary(Binary::Add, first, round)
                })
                .collect();
            let mut rounds = Vec::from_iter(counts.iter().map(|&count| self.follow_count(builder, count)));
            let fits = self.fits(builder, &counts, &rounds[0]);
            exit_unless(builder, fits, end);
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
