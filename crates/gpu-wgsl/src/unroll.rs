//! Runs short counted loops several passes at a time, as CUDA's compiler does.
//!
//! WGSL has no way to ask for it. With one test for several passes, a GPU has their loads in flight
//! together and merges those of neighbours. The loop itself stays, for the passes that are left over.

use gpu_lang::ir::{
    Binary, Block, Builder, Compare, Function, Label, Op, Statement, Type, Unary, Unroll, Value, Variable,
    ends_in_exit, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

const PASSES: u64 = 4;
/// The most statements in a loop whose overhead is worth saving.
const MAX_STATEMENTS: usize = 96;

/// Returns whether it changed `function`.
pub(crate) fn run(function: &mut Function) -> bool {
    let (mut body, size) = (std::mem::take(&mut function.body), function.values.len());
    let mut builder = Builder::new(std::mem::take(function));
    visit(&mut builder, &mut body);
    *function = Function { body, ..builder.function };
    function.values.len() > size
}

fn visit(builder: &mut Builder, block: &mut Block) {
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(|nested| visit(builder, nested));
    // Nothing follows a loop in its block.
    if let Some(Statement::Loop { body, unroll: Unroll::Auto | Unroll::Wanted }) = block.last()
        && let Some(count) = Count::of(&builder.function, body)
    {
        let ahead = builder.block(|builder| count.run_ahead(builder, body));
        block.splice(block.len() - 1..block.len() - 1, ahead);
    }
}

/// A loop that goes on while `counter` is below `bound`, and adds `step` to it once in each pass.
struct Count {
    counter: Variable,
    step: Value,
    bound: Value,
    is_signed: bool,
    /// Whether the test sees the counter with the step added.
    tests_next: bool,
    /// The position of the test in the body.
    test: usize,
}

impl Count {
    fn of(function: &Function, body: &Block) -> Option<Self> {
        let (mut inside, mut assigned) = (FxHashSet::default(), Vec::new());
        let (mut size, mut loads, mut is_plain) = (0, false, true);
        walk(body, &mut |statement| {
            size += 1;
            match *statement {
                Statement::Eval(value) => {
                    let op = function.op(value);
                    let is_volatile =
                        matches!(op, Op::Load { access, .. } | Op::Store { access, .. } if access.volatile);
                    is_plain &= !(is_volatile || op.is_barrier() || op.is_warp_wide() || matches!(op, Op::Print(_)));
                    loads |= matches!(op, Op::Load { .. });
                    inside.insert(value);
                }
                Statement::Set(variable, _) => assigned.push(variable),
                Statement::Loop { .. } => is_plain = false,
                _ => {}
            }
        });
        if !(is_plain && loads && size <= MAX_STATEMENTS) {
            return None;
        }
        body.iter().enumerate().find_map(|(test, statement)| {
            let Statement::If { condition, then, otherwise } = statement else { return None };
            let Op::Compare(order, bound, tested) = *function.op(*condition) else { return None };
            let ends = ends_in_exit(then) && otherwise.is_empty() && !inside.contains(&bound);
            if !ends || matches!(order, Compare::Equal | Compare::NotEqual) {
                return None;
            }
            body.iter().enumerate().find_map(|(position, statement)| {
                let Statement::Set(counter, next) = *statement else { return None };
                let Op::Binary(Binary::Add, left, right) = *function.op(next) else { return None };
                let (current, step) = if inside.contains(&right) { (right, left) } else { (left, right) };
                let counts = *function.op(current) == Op::Get(counter)
                    && body[..position].contains(&Statement::Eval(current))
                    && assigned.iter().filter(|variable| **variable == counter).count() == 1
                    && !inside.contains(&step)
                    && !function.type_of(step).is_float();
                let is_signed = matches!(order, Compare::Less | Compare::LessEqual);
                let count = Self { counter, step, bound, is_signed, tests_next: tested == next, test };
                (counts && (tested == current || tested == next)).then_some(count)
            })
        })
    }

    /// Appends a loop of [`PASSES`] passes at a time, which runs while none of their tests could end it.
    fn run_ahead(&self, builder: &mut Builder, body: &Block) {
        builder.place = builder.function.values[self.bound].place;
        let ty = builder.function.type_of(self.step);
        let less = if self.is_signed { Compare::Less } else { Compare::UnsignedLess };
        let least = builder.constant(ty, if self.is_signed { !(ty.mask() >> 1) } else { 0 });
        let steps = builder.constant(ty, PASSES - 1 + u64::from(self.tests_next));
        let largest_step = builder.constant(ty, ty.mask() / (4 * PASSES));
        let span = builder.binary(Binary::Mul, self.step, steps);
        let limit = builder.binary(Binary::Sub, self.bound, span);
        let is_small = builder.compare(Compare::UnsignedLess, self.step, largest_step);
        let has_room = builder.compare(less, limit, self.bound);
        let cannot_wrap = builder.binary(Binary::And, is_small, has_room);
        let limit = builder.select(cannot_wrap, limit, least);
        let label = builder.label();
        let passes = builder.block(|builder| {
            let counter = builder.get(self.counter);
            let is_far = builder.compare(less, counter, limit);
            let is_near = builder.unary(Unary::Not, Type::Bool, is_far);
            builder.when(is_near, |builder| builder.push(Statement::Exit(label)));
            for _ in 0..PASSES {
                let mut copy = Copier::default();
                for (_, statement) in body.iter().enumerate().filter(|(position, _)| *position != self.test) {
                    copy.statement(builder, statement);
                }
            }
        });
        builder.push(Statement::Scope { label, body: vec![Statement::Loop { body: passes, unroll: Unroll::Never }] });
    }
}

/// The new names of what has been copied so far.
#[derive(Default)]
struct Copier {
    values: FxHashMap<Value, Value>,
    labels: FxHashMap<Label, Label>,
}

impl Copier {
    fn statement(&mut self, builder: &mut Builder, statement: &Statement) {
        let mut copy = statement.clone();
        self.rename(builder, &mut copy);
        builder.push(copy);
    }

    fn rename(&mut self, builder: &mut Builder, statement: &mut Statement) {
        match statement {
            Statement::Eval(value) => {
                let mut instruction = builder.function.values[*value].clone();
                instruction.op.map_operands(|operand| *self.values.get(&operand).unwrap_or(&operand));
                *value = *self.values.entry(*value).or_insert(builder.function.values.push(instruction));
            }
            Statement::Set(_, value) | Statement::If { condition: value, .. } => {
                *value = *self.values.get(value).unwrap_or(value);
            }
            Statement::Scope { label, .. } => *label = *self.labels.entry(*label).or_insert(builder.label()),
            Statement::Exit(label) => *label = *self.labels.get(label).unwrap_or(label),
            Statement::Loop { .. } => {}
        }
        statement.blocks_mut().flatten().for_each(|nested| self.rename(builder, nested));
    }
}
