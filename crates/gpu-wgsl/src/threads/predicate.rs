//! Takes every invocation through every barrier.
//!
//! A thread that would not get there is carried along as inactive. Both sides of a divergent branch
//! run one after the other, a divergent exit parks its thread until the scope ends, and a loop goes on
//! while any thread is in it. What lies between barriers keeps its control flow, under one test.

use gpu_lang::analysis::{Rules, Run, Uniformity};
use gpu_lang::ir::{
    Binary, Block, Builder, Function, Id, Label, List, Module, Object, Op, Statement, Type, Unary, Unroll, Value,
    Variable, walk,
};

use super::exchange::Exchange;
use super::spine::Spine;
use super::{DIVERGENT_BARRIERS, contains};

pub(super) fn run(module: &mut Module, function: &mut Function, shape: [u32; 3], has_warps: bool) {
    let spine = Spine::new(module, function, shape, has_warps, Rules::Wgsl);
    let contested = contested_conditions(module, function, shape);
    let mut uses = function.values.table(0);
    each_use(function, &function.body, |value| uses[value] += 1);
    let renamed = function.values.table(None);
    let arrived = vec![None; function.labels as usize];
    function.rebuild(|builder, body| {
        let exchange = Exchange::new(module, builder, shape);
        let active = builder.variable(Type::Bool);
        let always = builder.constant(Type::Bool, 1);
        builder.set(active, always);
        builder.open();
        let mut predicator =
            Predicator { builder, exchange, spine, contested, active, presence: Presence::All, arrived, uses, renamed };
        predicator.block(body);
        let Predicator { builder, exchange, .. } = predicator;
        let body = builder.close();
        exchange.initialise(builder);
        builder.function.body.extend(body);
    });
}

/// The conditions that may differ within a block, and have barriers on both sides.
fn contested_conditions(module: &Module, function: &Function, shape: [u32; 3]) -> Vec<Value> {
    let mut conditions = Vec::new();
    walk(&function.body, &mut |statement| match statement {
        Statement::If { condition, .. } if statement.blocks().all(|arm| has_barrier(function, arm)) => {
            conditions.push(*condition)
        }
        _ => {}
    });
    if !conditions.is_empty() {
        let uniformity = Uniformity::new(module, function, Some(shape), Rules::Lockstep);
        conditions.retain(|condition| uniformity.value(*condition).same_in() != Run::BLOCK);
    }
    conditions
}

fn has_barrier(function: &Function, block: &[Statement]) -> bool {
    contains(
        block,
        &|statement| matches!(statement, Statement::Eval(value) if matches!(function.op(*value), Op::Barrier | Op::BarrierCount(_))),
    )
}

fn is_plain_barrier(function: &Function, statement: &Statement) -> bool {
    matches!(statement, Statement::Eval(value) if *function.op(*value) == Op::Barrier)
}

/// The number of barriers in a block, unless one is nested or counts threads.
fn plain_barriers(function: &Function, block: &[Statement]) -> Option<usize> {
    let mut holders = block.iter().filter(|statement| has_barrier(function, std::slice::from_ref(statement)));
    holders.try_fold(0, |count, statement| is_plain_barrier(function, statement).then_some(count + 1))
}

fn each_use(function: &Function, block: &[Statement], mut visit: impl FnMut(Value)) {
    walk(block, &mut |statement| match *statement {
        Statement::Eval(value) => function.op(value).for_each_operand(&mut visit),
        Statement::Set(_, value) | Statement::If { condition: value, .. } => visit(value),
        _ => {}
    });
}

/// Which threads are known to be active.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Presence {
    PerhapsNone,
    Some,
    All,
}

/// Statements off the spine that wait to be put under one test.
#[derive(Default)]
struct Stretch {
    statements: Block,
    /// The values that they leave visible, in order.
    values: Vec<Value>,
    parks: bool,
}

struct Predicator<'p> {
    builder: &'p mut Builder,
    exchange: Exchange<'p>,
    spine: Spine,
    contested: Vec<Value>,
    active: Variable,
    presence: Presence,
    /// For each open scope that threads park at, whether this one has.
    arrived: Vec<Option<Variable>>,
    /// The uses of each value that have not been passed yet.
    uses: List<Value, u32>,
    /// What stands for a value outside the stretch that computed it.
    renamed: List<Value, Option<Value>>,
}

impl Predicator<'_> {
    fn active(&mut self) -> Value {
        if self.presence == Presence::All {
            self.builder.constant(Type::Bool, 1)
        } else {
            self.builder.get(self.active)
        }
    }

    /// Whether a thread may park in `block` for a scope that is open here.
    fn parks(&self, block: &[Statement]) -> bool {
        contains(
            block,
            &|statement| matches!(statement, Statement::Exit(label) if self.arrived[label.index()].is_some()),
        )
    }

    fn block(&mut self, block: Block) {
        self.statements(block, None);
    }

    /// With `vote`, the first statement that parks threads is followed by an exit there if none is left.
    fn statements(&mut self, block: Block, mut vote: Option<Label>) {
        let mut stretch = Stretch::default();
        self.exchange.interrupt();
        for statement in block {
            let parks = self.parks(std::slice::from_ref(&statement));
            if self.spine.holds(&self.builder.function, &statement) {
                self.flush(std::mem::take(&mut stretch));
                self.together(statement, parks);
            } else {
                self.apart(statement, parks, &mut stretch);
            }
            if let Some(label) = vote.take_if(|_| parks) {
                self.flush(std::mem::take(&mut stretch));
                self.exit_if_none_is_active(label);
            }
        }
        self.flush(stretch);
        self.exchange.interrupt();
    }

    fn rename(&self, value: Value) -> Value {
        self.renamed.get(value).copied().flatten().unwrap_or(value)
    }

    /// Gives a statement the present names of its operands.
    fn rename_in(&mut self, statement: &mut Statement) {
        let uses = &mut self.uses;
        let renamed = &self.renamed;
        let mut rename = |value: Value| {
            uses[value] -= 1;
            renamed[value].unwrap_or(value)
        };
        match statement {
            Statement::Eval(value) => self.builder.function.values[*value].op.map_operands(rename),
            Statement::Set(_, value) | Statement::If { condition: value, .. } => *value = rename(*value),
            _ => {}
        }
        for nested in statement.blocks_mut().flatten() {
            self.rename_in(nested);
        }
    }

    /// A statement that only active threads run.
    fn apart(&mut self, mut statement: Statement, parks: bool, stretch: &mut Stretch) {
        self.rename_in(&mut statement);
        let is_free = self.presence == Presence::All && !parks && stretch.statements.is_empty();
        if let Statement::Eval(value) = statement {
            // What is harmless goes before the stretch, and so needs no variable to get out of it.
            let op = self.builder.function.op(value);
            let mut is_harmless = op.is_pure() || matches!(op, Op::Get(_)) && stretch.statements.is_empty();
            op.for_each_operand(|operand| is_harmless &= stretch.values.binary_search(&operand).is_err());
            if is_free || is_harmless || self.spine.steers(value) || self.reads_argument(op) {
                return self.builder.push(statement);
            }
            stretch.values.push(value);
        } else if is_free {
            return self.builder.push(statement);
        }
        stretch.parks |= parks;
        stretch.statements.push(statement);
    }

    fn reads_argument(&self, op: &Op) -> bool {
        let place = op.address().and_then(|address| self.builder.function.fixed_address(address));
        matches!(place, Some((Object::Argument(_), _)))
    }

    fn flush(&mut self, stretch: Stretch) {
        if stretch.statements.is_empty() {
            return;
        }
        let condition = self.active();
        let label = self.builder.label();
        let builder = &mut *self.builder;
        let mut carried = Vec::new();
        for value in stretch.values.into_iter().filter(|value| self.uses[*value] > 0) {
            let ty = builder.function.type_of(value);
            let variable = builder.variable(ty);
            // This keeps it from living round an enclosing loop. A pointer is spared seeming null.
            if ty != Type::Ptr {
                let zero = builder.constant(ty, 0);
                builder.set(variable, zero);
            }
            carried.push((value, variable));
        }
        let then = builder.block(|builder| {
            builder.rewrite(stretch.statements, &mut |builder, statement| match *statement {
                Statement::Eval(value) => {
                    carried.binary_search_by_key(&value, |(value, _)| *value).is_ok_and(|index| {
                        builder.push(Statement::Eval(value));
                        builder.set(carried[index].1, value);
                        true
                    })
                }
                Statement::Exit(target) => self.arrived[target.index()].is_some_and(|arrived| {
                    let [no, yes] = [0, 1].map(|bit| builder.constant(Type::Bool, bit));
                    builder.set(arrived, yes);
                    builder.set(self.active, no);
                    builder.push(Statement::Exit(label));
                    true
                }),
                _ => false,
            });
        });
        builder.push(Statement::Scope { label, body: vec![Statement::If { condition, then, otherwise: Vec::new() }] });
        for (value, variable) in carried {
            self.renamed[value] = Some(builder.get(variable));
        }
        if stretch.parks {
            self.presence = Presence::PerhapsNone;
        }
    }

    /// A statement of the spine.
    fn together(&mut self, mut statement: Statement, parks: bool) {
        let entered = self.active();
        let presence = self.presence;
        match statement {
            Statement::Eval(value) => {
                self.rename_in(&mut statement);
                self.builder.place = self.builder.function.values[value].place;
                let op = self.builder.function.op(value).clone();
                self.renamed[value] = self.exchange.lower(self.builder, &op, entered);
                return;
            }
            Statement::Set(..) | Statement::Exit(_) => {
                self.rename_in(&mut statement);
                return self.builder.push(statement);
            }
            Statement::If { condition, then, otherwise } => {
                self.uses[condition] -= 1;
                if self.spine.is_uniform(condition) {
                    let [then, otherwise] = [then, otherwise].map(|arm| {
                        self.presence = presence;
                        self.nested(|this| this.block(arm))
                    });
                    self.builder.push(Statement::If { condition: self.rename(condition), then, otherwise });
                } else {
                    self.both_sides(condition, entered, [then, otherwise]);
                }
            }
            Statement::Loop { body, unroll } => self.repeat(body, unroll, parks),
            Statement::Scope { label, body } => self.scope(label, body),
        }
        if parks {
            self.presence = Presence::PerhapsNone;
        } else {
            self.presence = presence;
            self.builder.set(self.active, entered);
        }
    }

    fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        self.builder.open();
        fill(self);
        self.builder.close()
    }

    fn both_sides(&mut self, condition: Value, entered: Value, [then, otherwise]: [Block; 2]) {
        let holds = self.rename(condition);
        let fails = self.builder.unary(Unary::Not, Type::Bool, holds);
        let mut sides = [(holds, then), (fails, otherwise)]
            .map(|(test, arm)| (self.builder.binary(Binary::And, entered, test), arm));
        let function = &self.builder.function;
        let counts = sides.each_ref().map(|(_, arm)| plain_barriers(function, arm));
        if counts[0].is_some() && counts[0] == counts[1] {
            return self.in_step(sides);
        }
        if self.contested.contains(&condition) {
            let [first, second] = [0, 1].map(|side| self.exchange.any(self.builder, sides[side].0));
            let both = self.builder.binary(Binary::And, first, second);
            self.builder.when(both, |builder| builder.effect(Op::Fail(DIVERGENT_BARRIERS.into())));
        }
        // Threads that pass no barrier are about to end, and the others wait for what they write.
        if has_barrier(&self.builder.function, &sides[0].1) {
            sides.swap(0, 1);
        }
        let remaining = sides.map(|(takes, arm)| self.side(takes, arm));
        self.rejoin(remaining);
    }

    /// Two sides with as many barriers each meet at them, as they do on a GPU.
    fn in_step(&mut self, mut sides: [(Value, Block); 2]) {
        loop {
            let mut goes_on = false;
            for (takes, arm) in &mut sides {
                let barrier = arm.iter().position(|statement| is_plain_barrier(&self.builder.function, statement));
                let rest = barrier.map(|index| arm.drain(index..).skip(1).collect());
                goes_on = rest.is_some();
                *takes = self.side(*takes, std::mem::replace(arm, rest.unwrap_or_default()));
            }
            if !goes_on {
                return self.rejoin(sides.map(|(remaining, _)| remaining));
            }
            self.builder.effect(Op::Barrier);
        }
    }

    /// Runs `block` in the threads that take it, and gives those that reach its end.
    fn side(&mut self, takes: Value, block: Block) -> Value {
        self.builder.set(self.active, takes);
        self.presence = Presence::PerhapsNone;
        self.block(block);
        self.active()
    }

    fn rejoin(&mut self, [first, second]: [Value; 2]) {
        let either = self.builder.binary(Binary::Or, first, second);
        self.builder.set(self.active, either);
    }

    fn scope(&mut self, label: Label, body: Block) {
        if !self.spine.parks(label) {
            let body = self.nested(|this| this.block(body));
            return self.builder.push(Statement::Scope { label, body });
        }
        let arrived = self.builder.variable(Type::Bool);
        let no = self.builder.constant(Type::Bool, 0);
        self.builder.set(arrived, no);
        self.arrived[label.index()] = Some(arrived);
        self.block(body);
        self.arrived[label.index()] = None;
        let [still, again] = [self.active, arrived].map(|variable| self.builder.get(variable));
        let either = self.builder.binary(Binary::Or, still, again);
        self.builder.set(self.active, either);
    }

    fn repeat(&mut self, body: Block, unroll: Unroll, parks: bool) {
        let label = self.builder.label();
        let body = self.nested(|this| {
            if parks {
                this.presence = Presence::PerhapsNone;
            } else if this.presence == Presence::PerhapsNone {
                // With no thread in it, nothing says that its bounds make sense.
                this.exit_if_none_is_active(label);
            }
            let body = this.nested(|this| this.statements(body, Some(label)));
            this.builder.push(Statement::Loop { body, unroll });
        });
        self.builder.push(Statement::Scope { label, body });
    }

    fn exit_if_none_is_active(&mut self, label: Label) {
        let active = self.active();
        let any = self.exchange.any(self.builder, active);
        let none = self.builder.unary(Unary::Not, Type::Bool, any);
        self.builder.when(none, |builder| builder.push(Statement::Exit(label)));
        self.presence = Presence::Some;
    }
}
