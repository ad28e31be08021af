//! Splits a kernel at its grid-wide barriers, for devices that cannot keep a whole grid running.
//!
//! The kernel is launched once for each phase. At a barrier each thread saves what it holds in a buffer, and each block
//! its shared memory, and the next launch goes on from there. [`Phases`] describes that buffer and the added parameters.

use gpu_source::{Phases, Result};

use super::resumable::{self, SLOT_BYTES, Stops, holds, load_slot, set_word, store_slot};
use super::{Options, optimise};
use crate::analysis::{PointsTo, Root};
use crate::ir::{
    Access, Atomic, Binary, Builder, Compare, Function, KernelParam, Module, Object, Op, Position, Space, Statement,
    Type, Unary, Unroll, Value, Variable, walk,
};

/// What a thread's record holds for its stop once it has ended.
const ENDED: u32 = u32::MAX;

struct Barriers;

impl Stops for Barriers {
    fn is_stop(&self, op: &Op) -> bool {
        *op == Op::GridBarrier
    }
}

/// Splits `module.kernels[index]`, if it has such barriers.
pub(crate) fn split(module: &mut Module, index: usize) -> Result<Option<Phases>> {
    let has_barrier =
        |function: &Function| function.values.iter().any(|(_, instruction)| Barriers.is_stop(&instruction.op));
    if !module.functions.iter().any(|(_, function)| has_barrier(function)) {
        return Ok(None);
    }
    let options = Options { flattens_recursion: true, ..Options::default() };
    // A kernel that cannot be optimised is left for its backend to refuse.
    let Some(mut function) = optimise(module, index, None, &options).ok().filter(has_barrier) else { return Ok(None) };
    let barriers = barriers_passed(&function, &function.body);

    let first_param = module.kernels[index].params.len() as u32;
    for (name, _, type_codes) in Phases::PARAMS {
        let size = gpu_source::internal::decode_type(type_codes[0]).size as u32;
        let pointers = if size == 8 { vec![0] } else { Vec::new() };
        module.kernels[index].params.push(KernelParam {
            name: name.to_owned(),
            size,
            align: size,
            type_codes,
            pointers,
        });
    }
    let stop = function.variables.push(Type::I32);
    let kept = function.rebuild(|builder, body| resumable::append(builder, body, stop, &Barriers));
    let state = State::new(module, index, &function, kept)?;
    function.rebuild(|builder, body| state.surround(builder, body, stop, first_param));
    module.kernels[index].phase_state = Some(first_param);
    module.kernels[index].function = module.functions.push(function);
    Ok(Some(Phases { thread_bytes: state.thread_bytes, block_bytes: state.block_bytes, barriers }))
}

/// The most barriers that a thread passes in `block`, unless one is in a loop.
fn barriers_passed(function: &Function, block: &[Statement]) -> Option<u32> {
    let passed = |statement: &Statement| match statement {
        Statement::Eval(value) => Some(Barriers.is_stop(function.op(*value)).into()),
        Statement::Loop { body, .. } => barriers_passed(function, body).filter(|&count| count == 0),
        _ => statement.blocks().map(|nested| barriers_passed(function, nested)).sum(),
    };
    block.iter().map(passed).sum()
}

/// A variable in a thread's record.
struct Slot {
    variable: Variable,
    /// For a pointer into one object, whose address may differ in the next launch: what its offset counts from.
    root: Option<Root>,
}

/// An object in a thread's or a block's record.
struct Saved {
    object: Object,
    offset: u32,
    /// Absent for dynamic shared memory.
    bytes: Option<u32>,
    /// The bytes that are copied at a time.
    unit: u32,
}

/// What is saved. A thread's record starts with its stop, and then has the slots.
struct State {
    slots: Vec<Slot>,
    locals: Vec<Saved>,
    shared: Vec<Saved>,
    thread_bytes: u32,
    block_bytes: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Save,
    Restore,
}

impl State {
    fn new(
        module: &Module,
        index: usize,
        function: &Function,
        kept: impl IntoIterator<Item = Variable>,
    ) -> Result<Self> {
        let pointers = PointsTo::new(module, &module.kernels[index], function);
        let moves = |root: &Root| match *root {
            Root::Object(Object::Global(id)) => {
                matches!(module.globals[id].space, Space::Shared | Space::DynamicShared)
            }
            Root::Object(_) => true,
            _ => false,
        };
        let unsaved = |place| {
            let problem = "across a grid-wide sync, a pointer to shared or local memory has to be in a variable that \
                           only ever points into one array; keep an index";
            Err(module.error(place, problem))
        };

        let mut slots = Vec::new();
        for variable in kept {
            let root = match (function.variables[variable], pointers.variable_roots(variable)) {
                (Type::Ptr, &[root @ (Root::Object(_) | Root::Buffer { .. })]) => Some(root),
                (Type::Ptr | Type::I64, roots) if roots.iter().any(moves) => return unsaved(function.place),
                _ => None,
            };
            slots.push(Slot { variable, root });
        }
        let mut objects = Vec::new();
        let mut stores_pointer = None;
        walk(&function.body, &mut |statement| {
            let Statement::Eval(evaluated) = *statement else { return };
            match *function.op(evaluated) {
                Op::AddressOf(object) if moves(&Root::Object(object)) => objects.push(object),
                Op::Store { value, access, .. } if access.bytes == 8 && pointers.roots(value).iter().any(moves) => {
                    stores_pointer = Some(function.values[evaluated].place);
                }
                _ => {}
            }
        });
        if let Some(place) = stores_pointer {
            return unsaved(place);
        }
        objects.sort_unstable();
        objects.dedup();

        let thread_bytes = SLOT_BYTES * (1 + slots.len() as u32);
        let mut state = Self { slots, locals: Vec::new(), shared: Vec::new(), thread_bytes, block_bytes: 0 };
        let mut dynamic = None;
        for object in objects {
            let (list, end, size, align) = match object {
                Object::Local(id) => {
                    let local = &function.locals[id];
                    (&mut state.locals, &mut state.thread_bytes, local.size, local.align)
                }
                Object::Global(id) if module.globals[id].space == Space::Shared => {
                    let global = &module.globals[id];
                    (&mut state.shared, &mut state.block_bytes, global.size, global.align)
                }
                Object::Global(_) => {
                    dynamic = Some(object);
                    continue;
                }
                Object::Argument(_) => continue,
            };
            let unit = 1 << (size | align | 4).trailing_zeros();
            list.push(Saved { object, offset: *end, bytes: Some(size), unit });
            *end = end.saturating_add(size.next_multiple_of(SLOT_BYTES));
        }
        state.shared.extend(dynamic.map(|object| Saved { object, offset: state.block_bytes, bytes: None, unit: 4 }));
        Ok(state)
    }

    /// Appends `body`, with the restoring before it and the saving after it.
    fn surround(&self, builder: &mut Builder, body: Vec<Statement>, stop: Variable, first_param: u32) {
        let [buffer, phase, dynamic_bytes] = [(0, Type::Ptr), (1, Type::I32), (2, Type::I32)].map(|(index, ty)| {
            let cell = builder.emit(Type::Ptr, Op::AddressOf(Object::Argument(first_param + index)));
            builder.load(ty, cell)
        });
        let records = self.locate(builder, buffer, dynamic_bytes);

        let zero = builder.word(0);
        builder.set(stop, zero);
        let goes_on = builder.compare(Compare::NotEqual, phase, zero);
        builder.when(goes_on, |builder| {
            let saved = builder.load(Type::I32, records.thread);
            builder.set(stop, saved);
            when_unfinished(builder, stop, |builder| self.copy_thread(builder, &records, Direction::Restore));
            self.copy_block(builder, &records, Direction::Restore);
        });
        when_unfinished(builder, stop, |builder| builder.function.body.extend(body));

        let has_ended = holds(builder, stop, 0);
        builder.when(has_ended, |builder| set_word(builder, stop, ENDED));
        let reached = builder.get(stop);
        builder.store(records.thread, reached);
        when_unfinished(builder, stop, |builder| {
            self.copy_thread(builder, &records, Direction::Save);
            let one = builder.word(1);
            let value = builder.binary(Binary::Add, phase, one);
            builder.emit(Type::I32, Op::Atomic { op: Atomic::UnsignedMax, address: buffer, value });
        });
        self.copy_block(builder, &records, Direction::Save);
    }

    /// After the buffer's header each block has its own record, and then those of its threads.
    fn locate(&self, builder: &mut Builder, buffer: Value, dynamic_bytes: Value) -> Records {
        let (thread_rank, threads) = rank(builder, Position::ThreadIdx, Position::BlockDim);
        let (block_rank, _) = rank(builder, Position::BlockIdx, Position::GridDim);
        let [static_bytes, thread_bytes] = [self.block_bytes, self.thread_bytes].map(|bytes| builder.word(bytes));
        let shared_bytes = builder.binary(Binary::Add, static_bytes, dynamic_bytes);
        let all_threads = builder.binary(Binary::Mul, threads, thread_bytes);
        let stride = builder.binary(Binary::Add, shared_bytes, all_threads);
        let start = builder.binary(Binary::Mul, block_rank, stride);

        let first = builder.offset(buffer, Phases::HEADER_BYTES.into());
        let block = builder.element(first, start, 1);
        let after_shared = builder.element(block, shared_bytes, 1);
        let thread = builder.element(after_shared, thread_rank, self.thread_bytes);
        Records { thread, block, thread_rank, threads, dynamic_bytes }
    }

    fn copy_thread(&self, builder: &mut Builder, records: &Records, direction: Direction) {
        for (position, &Slot { variable, root }) in (1..).zip(&self.slots) {
            let address = builder.offset(records.thread, i64::from(position * SLOT_BYTES));
            let start = root.map(|root| start_of(builder, root));
            if direction == Direction::Save {
                let mut value = builder.get(variable);
                if let Some(start) = start {
                    let [end, start] = [value, start].map(|pointer| builder.unary(Unary::Bitcast, Type::I64, pointer));
                    value = builder.binary(Binary::Sub, end, start);
                }
                store_slot(builder, address, value);
            } else {
                let value = match start {
                    Some(start) => {
                        let offset = builder.load(Type::I64, address);
                        builder.element(start, offset, 1)
                    }
                    None => load_slot(builder, builder.function.variables[variable], address),
                };
                builder.set(variable, value);
            }
        }
        let alone = [0, 1].map(|number| builder.word(number));
        for saved in &self.locals {
            copy_object(builder, saved, records.thread, records, alone, direction);
        }
    }

    fn copy_block(&self, builder: &mut Builder, records: &Records, direction: Direction) {
        if self.shared.is_empty() {
            return;
        }
        if direction == Direction::Save {
            builder.effect(Op::Barrier);
        }
        for saved in &self.shared {
            copy_object(builder, saved, records.block, records, [records.thread_rank, records.threads], direction);
        }
        if direction == Direction::Restore {
            builder.effect(Op::Barrier);
        }
    }
}

/// Where a thread's state goes, and what it needs to know to copy its share of the block's.
struct Records {
    thread: Value,
    block: Value,
    thread_rank: Value,
    threads: Value,
    dynamic_bytes: Value,
}

fn when_unfinished(builder: &mut Builder, stop: Variable, then: impl FnOnce(&mut Builder)) {
    let has_ended = holds(builder, stop, ENDED);
    let is_unfinished = builder.unary(Unary::Not, Type::Bool, has_ended);
    builder.when(is_unfinished, then);
}

/// The rank of a thread or a block, and how many there are.
fn rank(builder: &mut Builder, index: Position, extent: Position) -> (Value, Value) {
    let mut rank = builder.word(0);
    let mut count = builder.word(1);
    for axis in 0..3 {
        let [index, extent] = [index, extent].map(|position| builder.emit(Type::I32, Op::Position(position, axis)));
        let before = builder.binary(Binary::Mul, index, count);
        rank = builder.binary(Binary::Add, rank, before);
        count = builder.binary(Binary::Mul, count, extent);
    }
    (rank, count)
}

fn start_of(builder: &mut Builder, root: Root) -> Value {
    match root {
        Root::Object(object) => builder.emit(Type::Ptr, Op::AddressOf(object)),
        Root::Buffer { argument, offset } => {
            let cell = builder.emit(Type::Ptr, Op::AddressOf(Object::Argument(argument)));
            let address = builder.offset(cell, offset.into());
            builder.load(Type::Ptr, address)
        }
        Root::Null | Root::Unknown => builder.constant(Type::Ptr, 0),
    }
}

/// Copies the units of an object from the `first` on, in steps of `step`.
fn copy_object(
    builder: &mut Builder,
    saved: &Saved,
    record: Value,
    records: &Records,
    [first, step]: [Value; 2],
    direction: Direction,
) {
    let object = builder.emit(Type::Ptr, Op::AddressOf(saved.object));
    let copy = builder.offset(record, saved.offset.into());
    let ends = if direction == Direction::Save { [object, copy] } else { [copy, object] };
    let bytes = saved.bytes.map_or(records.dynamic_bytes, |bytes| builder.word(bytes));
    let unit = builder.word(saved.unit);
    let count = builder.binary(Binary::UnsignedDiv, bytes, unit);

    let counter = builder.variable(Type::I32);
    builder.set(counter, first);
    let label = builder.label();
    let body = builder.block(|builder| {
        let index = builder.get(counter);
        let is_done = builder.compare(Compare::UnsignedLessEqual, count, index);
        builder.when(is_done, |builder| builder.push(Statement::Exit(label)));
        let [from, to] = ends.map(|base| builder.element(base, index, saved.unit));
        let access = Access::plain(saved.unit);
        let value = builder.emit(Type::I32, Op::Load { address: from, access });
        builder.effect(Op::Store { address: to, value, access });
        let next = builder.binary(Binary::Add, index, step);
        builder.set(counter, next);
    });
    builder.push(Statement::Scope { label, body: vec![Statement::Loop { body, unroll: Unroll::Never }] });
}
