//! Turns a function that calls itself into a loop over a stack of its own.
//!
//! Such a loop may be inlined into another recursive function, and be entered again while it waits for that one. So it
//! takes its frames after those that are in use, and the stacks need not be copied for each frame of the outer function.

use super::resumable::{self, SLOT_BYTES, Stops, holds, load_slot, set_word, store_slot};
use crate::ir::{
    Binary, Block, Builder, Compare, Function, FunctionId, Local, Object, Op, Role, Statement, Type, Unroll, Value,
    Variable,
};

/// The calls that may be under way at once.
const MAX_DEPTH: u32 = 64;
const WORD_BYTES: u32 = 4;

struct Calls {
    callee: FunctionId,
    /// The arguments of the call that is about to start.
    arguments: Vec<Variable>,
    /// What the last call returned.
    returned: Option<Variable>,
}

impl Stops for Calls {
    fn is_stop(&self, op: &Op) -> bool {
        matches!(op, Op::Call(callee, _) if *callee == self.callee)
    }

    fn leave(&self, builder: &mut Builder, op: &Op) {
        let mut arguments = Vec::new();
        op.for_each_operand(|argument| arguments.push(argument));
        for (&variable, argument) in self.arguments.iter().zip(arguments) {
            builder.set(variable, argument);
        }
    }

    fn result(&self) -> Option<Variable> {
        self.returned
    }
}

/// Removes the calls that `function`, which is called `id`, makes of itself.
pub(super) fn run(function: &mut Function, id: FunctionId) {
    if !function.values.iter().any(|(_, instruction)| matches!(instruction.op, Op::Call(callee, _) if callee == id)) {
        return;
    }
    function.rebuild(|builder, body| {
        let [depth, stop] = [(); 2].map(|()| builder.variable(Type::I32));
        let count = Local { name: "frames".to_owned(), size: 4, align: 4, role: Role::FrameCount };
        let count = Object::Local(builder.function.locals.push(count));
        let count = builder.emit(Type::Ptr, Op::AddressOf(count));
        let outermost = builder.load(Type::I32, count);
        builder.set(depth, outermost);
        set_word(builder, stop, 0);
        let mut arguments = Vec::new();
        for (index, ty) in (0..).zip(builder.function.params.clone()) {
            let given = builder.emit(ty, Op::Param(index));
            let variable = builder.variable(ty);
            builder.set(variable, given);
            arguments.push(variable);
        }
        let result = builder.function.result;
        let returned = result.map(|result| builder.variable(builder.function.variables[result]));
        let calls = Calls { callee: id, arguments, returned };
        let body = in_frames(builder, body, depth, &calls.arguments);

        let label = builder.label();
        builder.open();
        let is_full = holds(builder, depth, MAX_DEPTH);
        builder.when(is_full, |builder| builder.effect(Op::Fail(format!("recursed more than {MAX_DEPTH} calls deep"))));
        let in_use = step(builder, depth, Binary::Add);
        builder.store(count, in_use);

        let mut kept = resumable::append(builder, body, stop, &calls);
        kept.extend(result);
        kept.insert(stop);
        kept.retain(|variable| *variable != depth && !calls.arguments.contains(variable));
        let stack = Stack::new(builder, Vec::from_iter(kept), depth);

        let has_returned = holds(builder, stop, 0);
        let then = builder.block(|builder| {
            let own = builder.get(depth);
            let is_outermost = builder.compare(Compare::Equal, own, outermost);
            builder.when(is_outermost, |builder| builder.push(Statement::Exit(label)));
            if let Some((result, returned)) = result.zip(returned) {
                let value = builder.get(result);
                builder.set(returned, value);
            }
            stack.pop(builder);
        });
        let otherwise = builder.block(|builder| {
            stack.push(builder);
            set_word(builder, stop, 0);
        });
        builder.push(Statement::If { condition: has_returned, then, otherwise });
        let body = vec![Statement::Loop { body: builder.close(), unroll: Unroll::Never }];
        builder.push(Statement::Scope { label, body });
        builder.store(count, outermost);
    });
}

/// Starts a kernel's body, whose calls are all inlined, with no frame in use.
pub(super) fn start_counts(function: &mut Function) {
    let counts = function.locals.iter().filter(|(_, local)| local.role == Role::FrameCount);
    let counts = Vec::from_iter(counts.map(|(id, _)| id));
    if counts.is_empty() {
        return;
    }
    function.rebuild(|builder, body| {
        for id in counts {
            builder.function.locals[id].role = Role::Plain;
            let count = builder.emit(Type::Ptr, Op::AddressOf(Object::Local(id)));
            let zero = builder.word(0);
            builder.store(count, zero);
        }
        builder.function.body.extend(body);
    });
}

/// The depth with 1 added or subtracted.
fn step(builder: &mut Builder, depth: Variable, op: Binary) -> Value {
    let depth = builder.get(depth);
    let one = builder.word(1);
    builder.binary(op, depth, one)
}

/// `body` with its parameters read from `arguments` at its start, and with a copy of each local for each depth.
fn in_frames(builder: &mut Builder, body: Block, depth: Variable, arguments: &[Variable]) -> Block {
    let mut strides = builder.function.locals.table(None);
    for (stride, local) in strides.items_mut().iter_mut().zip(builder.function.locals.items_mut()) {
        if local.role == Role::Plain {
            let bytes = *stride.insert(local.size.next_multiple_of(local.align.max(1)));
            local.size = bytes.saturating_mul(MAX_DEPTH);
            local.role = Role::Frames;
        }
    }
    builder.block(|builder| {
        let params = Vec::from_iter(arguments.iter().map(|&variable| builder.get(variable)));
        builder.rewrite(body, &mut |builder, statement| {
            let Statement::Eval(value) = *statement else { return false };
            let source = match *builder.function.op(value) {
                Op::Param(index) => params[index as usize],
                Op::AddressOf(object @ Object::Local(id)) => match strides[id] {
                    Some(stride) => frame(builder, object, depth, stride),
                    None => return false,
                },
                _ => return false,
            };
            builder.redefine(value, source);
            true
        });
    })
}

fn frame(builder: &mut Builder, object: Object, depth: Variable, stride: u32) -> Value {
    let base = builder.emit(Type::Ptr, Op::AddressOf(object));
    let index = builder.get(depth);
    builder.element(base, index, stride)
}

/// Where the variables of each unfinished call wait. Each has an array of its own, so that a pointer is never taken
/// to point where another does.
struct Stack {
    /// Each variable, its array, and the bytes of an element of that.
    slots: Vec<(Variable, Object, u32)>,
    depth: Variable,
}

impl Stack {
    fn new(builder: &mut Builder, kept: Vec<Variable>, depth: Variable) -> Self {
        let slot = |variable: Variable| {
            // Drivers give a thread little memory, so a word takes no more than it needs.
            let is_word = matches!(builder.function.variables[variable], Type::Bool | Type::I32 | Type::F32);
            let bytes = if is_word { WORD_BYTES } else { SLOT_BYTES };
            let array = Local { name: "stack".to_owned(), size: MAX_DEPTH * bytes, align: bytes, role: Role::Frames };
            (variable, Object::Local(builder.function.locals.push(array)), bytes)
        };
        Self { slots: kept.into_iter().map(slot).collect(), depth }
    }

    fn push(&self, builder: &mut Builder) {
        for &(variable, array, bytes) in &self.slots {
            let address = frame(builder, array, self.depth, bytes);
            let value = builder.get(variable);
            store_slot(builder, address, value);
        }
        let deeper = step(builder, self.depth, Binary::Add);
        builder.set(self.depth, deeper);
    }

    fn pop(&self, builder: &mut Builder) {
        let shallower = step(builder, self.depth, Binary::Sub);
        builder.set(self.depth, shallower);
        for &(variable, array, bytes) in &self.slots {
            let address = frame(builder, array, self.depth, bytes);
            let value = load_slot(builder, builder.function.variables[variable], address);
            builder.set(variable, value);
        }
    }
}
