//! Lets a body stop at chosen operations, and go on from there when it is run again.
//!
//! Structured code cannot be jumped into. So a body that goes on is walked from its start with all its work skipped,
//! down through the branches and loops that hold the stop. Whoever runs it again restores the variables first.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::ir::{
    Block, Builder, Compare, Copier, Function, Label, List, Object, Op, Statement, Type, Unary, Value, Variable, walk,
};

/// A kept variable takes this much of a record, whatever its type.
pub(super) const SLOT_BYTES: u32 = 8;

/// What is done at the stops.
pub(super) trait Stops {
    fn is_stop(&self, op: &Op) -> bool;

    /// Appends what happens before the body stops at `op`.
    fn leave(&self, _builder: &mut Builder, _op: &Op) {}

    /// Where a stop that has a result finds it.
    fn result(&self) -> Option<Variable> {
        None
    }
}

/// Appends `body`, which runs from its start if `stop` holds 0, and else goes on after the stop with that number.
/// Afterwards `stop` holds the number of the stop that it came to, or 0 if it ran to its end.
///
/// Gives the variables that have to be kept in between.
pub(super) fn append(builder: &mut Builder, body: Block, stop: Variable, stops: &impl Stops) -> BTreeSet<Variable> {
    let mut uses = builder.function.values.table(0);
    for_each_use(&builder.function, &body, &mut |value| uses[value] += 1);
    let label = builder.label();
    let mut rewriter =
        Rewriter { stops, stop, label, uses, count: 0, invariant: FxHashSet::default(), kept: BTreeSet::new() };
    let body = builder.block(|builder| rewriter.block(builder, body));
    builder.push(Statement::Scope { label, body });
    rewriter.kept
}

/// Stores a value of any type in a slot.
pub(super) fn store_slot(builder: &mut Builder, address: Value, mut value: Value) {
    if builder.function.type_of(value) == Type::Bool {
        value = builder.unary(Unary::ZeroExtend, Type::I32, value);
    }
    builder.store(address, value);
}

/// Loads what [`store_slot`] stored.
pub(super) fn load_slot(builder: &mut Builder, ty: Type, address: Value) -> Value {
    if ty != Type::Bool {
        return builder.load(ty, address);
    }
    let word = builder.load(Type::I32, address);
    let zero = builder.word(0);
    builder.compare(Compare::NotEqual, word, zero)
}

/// Whether the `I32` `variable` holds `number`.
pub(super) fn holds(builder: &mut Builder, variable: Variable, number: u32) -> Value {
    let held = builder.get(variable);
    let number = builder.word(number);
    builder.compare(Compare::Equal, held, number)
}

pub(super) fn set_word(builder: &mut Builder, variable: Variable, number: u32) {
    let number = builder.word(number);
    builder.set(variable, number);
}

struct Rewriter<'s, S> {
    stops: &'s S,
    stop: Variable,
    /// The end of the body.
    label: Label,
    uses: List<Value, u32>,
    /// The stops so far. They are numbered from 1, in order.
    count: u32,
    /// Values that are the same in every run, and are computed again rather than kept.
    invariant: FxHashSet<Value>,
    kept: BTreeSet<Variable>,
}

impl<S: Stops> Rewriter<'_, S> {
    fn block(&mut self, builder: &mut Builder, block: Block) {
        // Whatever comes into the block reaches its last stop and is working after that, so those need no test. With
        // one, a loop could seem to go round for ever and do nothing.
        let last_stop = block.iter().rposition(|statement| self.has_stop(&builder.function, statement));
        let mut work = Block::new();
        for (index, statement) in block.into_iter().enumerate() {
            match statement {
                Statement::Eval(value) if self.is_invariant(&builder.function, value) => {
                    self.invariant.insert(value);
                    builder.push(statement);
                }
                _ if self.has_stop(&builder.function, &statement) => {
                    self.work(builder, std::mem::take(&mut work));
                    self.way_to_stops(builder, statement, Some(index) == last_stop);
                }
                _ => work.push(statement),
            }
        }
        self.keep_inputs(&builder.function, &work, &mut FxHashSet::default());
        for_each_use(&builder.function, &work, &mut |value| self.uses[value] -= 1);
        builder.function.body.extend(work);
    }

    fn is_invariant(&self, function: &Function, value: Value) -> bool {
        let op = function.op(value);
        let in_argument = |address| matches!(function.fixed_address(address), Some((Object::Argument(_), _)));
        let mut is_invariant = op.is_pure() || matches!(*op, Op::Load { address, .. } if in_argument(address));
        op.for_each_operand(|operand| is_invariant &= self.invariant.contains(&operand));
        is_invariant
    }

    fn has_stop(&self, function: &Function, statement: &Statement) -> bool {
        match statement {
            Statement::Eval(value) => self.stops.is_stop(function.op(*value)),
            _ => statement.blocks().flatten().any(|nested| self.has_stop(function, nested)),
        }
    }

    /// Appends statements with no stop, which are skipped on the way to one. What they compute for later code goes
    /// through variables.
    fn work(&mut self, builder: &mut Builder, work: Block) {
        if work.is_empty() {
            return;
        }
        self.keep_inputs(&builder.function, &work, &mut FxHashSet::default());
        for_each_use(&builder.function, &work, &mut |value| self.uses[value] -= 1);

        let mut copier = Copier::default();
        let mut then = copier.block(&mut builder.function, &work);
        let exit = then.pop_if(|last| matches!(last, Statement::Exit(_)));
        let mut results = Vec::new();
        for statement in work {
            if let Statement::Eval(value) = statement
                && self.uses[value] > 0
            {
                let variable = builder.variable(builder.function.type_of(value));
                then.push(Statement::Set(variable, copier.value(value)));
                results.push((value, variable));
            }
        }
        then.extend(exit);
        let condition = holds(builder, self.stop, 0);
        builder.push(Statement::If { condition, then, otherwise: Block::new() });
        for (value, variable) in results {
            self.take_from(builder, value, variable);
        }
    }

    fn take_from(&mut self, builder: &mut Builder, value: Value, variable: Variable) {
        builder.function.values[value].op = Op::Get(variable);
        builder.push(Statement::Eval(value));
        self.kept.insert(variable);
    }

    /// Keeps each variable that `block` may read before it sets it. Those in `set` surely have been.
    fn keep_inputs(&mut self, function: &Function, block: &[Statement], set: &mut FxHashSet<Variable>) {
        for statement in block {
            match statement {
                Statement::Eval(value) => match function.op(*value) {
                    Op::Get(variable) if !set.contains(variable) => _ = self.kept.insert(*variable),
                    _ => {}
                },
                Statement::Set(variable, _) => _ = set.insert(*variable),
                Statement::If { then, otherwise, .. } => {
                    let mut in_then = set.clone();
                    self.keep_inputs(function, then, &mut in_then);
                    self.keep_inputs(function, otherwise, set);
                    set.retain(|variable| in_then.contains(variable));
                }
                Statement::Loop { body, .. } | Statement::Scope { body, .. } => {
                    self.keep_inputs(function, body, &mut set.clone());
                }
                Statement::Exit(_) => {}
            }
        }
    }

    /// Appends a statement that is or holds stops. It is entered while working, and on the way to one of them.
    fn way_to_stops(&mut self, builder: &mut Builder, mut statement: Statement, is_last: bool) {
        let mut result = None;
        builder.open();
        if let Statement::Eval(value) = statement {
            result = self.stop_at(builder, value).map(|variable| (value, variable));
        } else {
            for nested in statement.blocks_mut() {
                *nested = builder.block(|builder| self.block(builder, std::mem::take(nested)));
            }
            builder.push(statement);
        }
        let then = builder.close();

        if is_last {
            builder.function.body.extend(then);
        } else {
            // The stops before these have been passed, and while working `stop` is 0.
            let stop = builder.get(self.stop);
            let last = builder.word(self.count);
            let condition = builder.compare(Compare::UnsignedLessEqual, stop, last);
            builder.push(Statement::If { condition, then, otherwise: Block::new() });
        }
        if let Some((value, variable)) = result {
            self.take_from(builder, value, variable);
        }
    }

    /// Gives the variable with the stop's result, if it has one.
    fn stop_at(&mut self, builder: &mut Builder, value: Value) -> Option<Variable> {
        self.count += 1;
        let instruction = builder.function.values[value].clone();
        builder.place = instruction.place;
        let is_working = holds(builder, self.stop, 0);
        builder.when(is_working, |builder| {
            self.stops.leave(builder, &instruction.op);
            set_word(builder, self.stop, self.count);
            builder.push(Statement::Exit(self.label));
        });
        set_word(builder, self.stop, 0);

        let given = builder.get(self.stops.result()?);
        let variable = builder.variable(instruction.ty);
        builder.set(variable, given);
        Some(variable)
    }
}

fn for_each_use(function: &Function, block: &[Statement], visit: &mut impl FnMut(Value)) {
    walk(block, &mut |statement| match *statement {
        Statement::Eval(value) => function.op(value).for_each_operand(&mut *visit),
        Statement::Set(_, value) | Statement::If { condition: value, .. } => visit(value),
        _ => {}
    });
}
