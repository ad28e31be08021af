//! Keeps a row that each thread walks again and again in a local array.
//!
//! Each step along a row of its own is a gather. The lanes' local arrays are interleaved, so from the second walk on a
//! step is one plain load.

use gpu_lang::analysis::PointsTo;
use gpu_lang::ir::{
    Binary, Block, Builder, Compare, Copier, Function, Kernel, Local, Module, Object, Op, Role, Statement, Type, Value,
    Variable, walk,
};
use rustc_hash::FxHashSet;

use super::cut::any_op;
use super::objects::Memory;
use super::walks::{Walk, copy, exit_unless, repeat};

/// The elements that are kept of a row, and the rows of one loop. More would not stay in the first cache.
const MAX_ELEMENTS: u32 = 128;
const MAX_ROWS: usize = 2;

/// Puts a faster loop before each inner one that has such a row among the `gathers`. Says whether any did.
pub(crate) fn keep_rows(module: &Module, kernel: &Kernel, function: &mut Function, gathers: &FxHashSet<Value>) -> bool {
    let pointers = PointsTo::new(module, kernel, function);
    let locals = function.locals.len();
    let mut keeper = Keeper { module, pointers: &pointers, gathers, nest: Vec::new() };
    function.rebuild(|builder, body| keeper.block(builder, body));
    function.locals.len() > locals
}

struct Keeper<'a> {
    module: &'a Module,
    pointers: &'a PointsTo,
    gathers: &'a FxHashSet<Value>,
    /// The loops around the code at hand that change no buffer, from the outermost.
    nest: Vec<Outer>,
}

struct Outer {
    /// The values that it computes.
    inside: FxHashSet<Value>,
    /// The lengths of the rows that are kept while it runs. Each is 0 at its start.
    lengths: Vec<Variable>,
}

/// The rows of one loop.
struct Rows {
    /// Each load, and the array that holds its results.
    arrays: Vec<(Value, Object)>,
    /// The count at the first element, and how many elements there are.
    first: Variable,
    length: Variable,
}

impl Keeper<'_> {
    fn block(&mut self, builder: &mut Builder, block: Block) {
        for mut statement in block {
            let mut is_outer = false;
            if let Statement::Loop { body, .. } = &statement {
                if let Some(walk) = Walk::find(&builder.function, body) {
                    self.keep_for(builder, &walk);
                } else if self.changes_no_buffer(&builder.function, body) {
                    self.nest.push(Outer { inside: values_in(body), lengths: Vec::new() });
                    is_outer = true;
                }
            }
            for nested in statement.blocks_mut() {
                *nested = builder.block(|builder| self.block(builder, std::mem::take(nested)));
            }
            for length in self.nest.pop_if(|_| is_outer).into_iter().flat_map(|outer| outer.lengths) {
                let zero = builder.word(0);
                builder.set(length, zero);
            }
            builder.push(statement);
        }
    }

    fn changes_no_buffer(&self, function: &Function, body: &[Statement]) -> bool {
        !any_op(function, body, |op| match *op {
            Op::Load { access, .. } => access.volatile,
            Op::Store { address, .. } => !Memory::of(self.module, self.pointers, address).is_private,
            _ => *op == Op::Fence || op.address().is_some(),
        })
    }

    fn keep_for(&mut self, builder: &mut Builder, walk: &Walk<'_>) {
        let function = &builder.function;
        // Only a load after the test is sure to be made in each round, and in no other.
        let is_along_row = |load: &Value| {
            let address = function.op(*load).address().filter(|address| walk.steps.contains_key(address));
            address.is_some_and(|address| Memory::of(self.module, self.pointers, address).is_buffer)
                && self.gathers.contains(load)
                && walk.body[walk.count.test..].contains(&Statement::Eval(*load))
        };
        let loads = Vec::from_iter(walk.loads.iter().copied().filter(is_along_row));
        let repeated_in = |outer: &Outer| {
            let is_repeated = |load: &Value| is_same_in(function, walk, outer, *load);
            Vec::from_iter(loads.iter().copied().filter(is_repeated).take(MAX_ROWS))
        };
        let found = self.nest.iter().map(repeated_in).enumerate().rfind(|(_, loads)| !loads.is_empty());
        let Some((innermost, loads)) = found.filter(|_| function.variables[walk.count.counter] == Type::I32) else {
            return;
        };
        let outermost = self.nest.iter().position(|outer| repeated_in(outer) == loads).unwrap_or(innermost);

        let rows = Rows::new(builder, &loads);
        self.nest[outermost].lengths.push(rows.length);
        let length = builder.get(rows.length);
        let zero = builder.word(0);
        let is_empty = builder.compare(Compare::Equal, length, zero);
        builder.when(is_empty, |builder| rows.fill(builder, walk));
        rows.read(builder, walk);
    }
}

fn values_in(block: &[Statement]) -> FxHashSet<Value> {
    let mut values = FxHashSet::default();
    walk(block, &mut |statement| {
        if let Statement::Eval(value) = *statement {
            values.insert(value);
        }
    });
    values
}

/// Whether the address of `load` depends on nothing that `outer` computes, but for the walk's count.
fn is_same_in(function: &Function, walk: &Walk<'_>, outer: &Outer, load: Value) -> bool {
    let mut pending = Vec::from_iter(function.op(load).address());
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if walk.steps.contains_key(&value) {
            function.op(value).for_each_operand(|operand| pending.extend(seen.insert(operand).then_some(operand)));
        } else if outer.inside.contains(&value) {
            return false;
        }
    }
    true
}

fn element(builder: &mut Builder, array: Object, index: Value, ty: Type) -> Value {
    let base = builder.emit(Type::Ptr, Op::AddressOf(array));
    builder.element(base, index, ty.size())
}

impl Rows {
    fn new(builder: &mut Builder, loads: &[Value]) -> Self {
        let mut arrays = Vec::new();
        for &load in loads {
            let bytes = builder.function.type_of(load).size();
            let array = Local { name: "row".to_owned(), size: MAX_ELEMENTS * bytes, align: bytes, role: Role::Plain };
            arrays.push((load, Object::Local(builder.function.locals.push(array))));
        }
        Self { arrays, first: builder.variable(Type::I32), length: builder.variable(Type::I32) }
    }

    /// Makes the loads of the rounds that are due, as far as there is room for them.
    fn fill(&self, builder: &mut Builder, walk: &Walk<'_>) {
        let first = builder.get(walk.count.counter);
        builder.set(self.first, first);
        repeat(builder, |builder, end| {
            let index = builder.get(self.length);
            let count = builder.binary(Binary::Add, first, index);
            let mut copier = walk.follow_count(builder, count);
            let room = builder.word(MAX_ELEMENTS);
            let fits = builder.compare(Compare::Less, index, room);
            let is_due = builder.compare(walk.count.order, count, copier.value(walk.count.bound));
            let goes_on = builder.binary(Binary::And, fits, is_due);
            exit_unless(builder, goes_on, end);

            for &(load, array) in &self.arrays {
                copy(builder, load, &mut copier);
                let place = element(builder, array, index, builder.function.type_of(load));
                builder.store(place, copier.value(load));
            }
            let one = builder.word(1);
            let length = builder.binary(Binary::Add, index, one);
            builder.set(self.length, length);
        });
    }

    /// Runs the rounds whose elements are kept. The loop itself is left with the rest.
    fn read(&self, builder: &mut Builder, walk: &Walk<'_>) {
        let first = builder.get(self.first);
        let length = builder.get(self.length);
        repeat(builder, |builder, end| {
            let count = builder.get(walk.count.counter);
            let index = builder.binary(Binary::Sub, count, first);
            let is_kept = builder.compare(Compare::UnsignedLess, index, length);
            exit_unless(builder, is_kept, end);

            let mut copier = Copier::default();
            for statement in walk.body {
                if let Some(&(load, array)) = self.arrays.iter().find(|(load, _)| *statement == Statement::Eval(*load))
                {
                    let ty = builder.function.type_of(load);
                    let place = element(builder, array, index, ty);
                    copier.replace(load, builder.load(ty, place));
                } else {
                    let statement = copier.statement(&mut builder.function, statement);
                    builder.push(statement);
                }
            }
        });
    }
}
