//! Turns a function that calls itself into a loop over a stack of its own.

use super::resumable::{self, SLOT_BYTES, Stops, holds, load_slot, set_word, store_slot};
use crate::ir::{
    Binary, Block, Builder, Function, FunctionId, Local, Object, Op, Statement, Type, Unroll, Value, Variable,
};

/// The calls that may be under way at once.
const MAX_DEPTH: u32 = 64;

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
        set_word(builder, depth, 0);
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
        let mut kept = resumable::append(builder, body, stop, &calls);
        kept.extend(result);
        kept.insert(stop);
        kept.retain(|variable| *variable != depth && !calls.arguments.contains(variable));
        let stack = Stack::new(builder, Vec::from_iter(kept), depth);

        let has_returned = holds(builder, stop, 0);
        let then = builder.block(|builder| {
            let is_outermost = holds(builder, depth, 0);
            builder.when(is_outermost, |builder| builder.push(Statement::Exit(label)));
            if let Some((result, returned)) = result.zip(returned) {
                let value = builder.get(result);
                builder.set(returned, value);
            }
            stack.pop(builder);
        });
        let otherwise = builder.block(|builder| {
            let is_full = holds(builder, depth, MAX_DEPTH - 1);
            builder.when(is_full, |builder| {
                builder.effect(Op::Fail(format!("recursed more than {MAX_DEPTH} calls deep")))
            });
            stack.push(builder);
            set_word(builder, stop, 0);
        });
        builder.push(Statement::If { condition: has_returned, then, otherwise });
        let body = vec![Statement::Loop { body: builder.close(), unroll: Unroll::Never }];
        builder.push(Statement::Scope { label, body });
    });
}

/// `body` with its parameters read from `arguments` at its start, and with a copy of each local for each depth.
fn in_frames(builder: &mut Builder, body: Block, depth: Variable, arguments: &[Variable]) -> Block {
    let mut strides = builder.function.locals.table(0);
    for (stride, local) in strides.items_mut().iter_mut().zip(builder.function.locals.items_mut()) {
        *stride = local.size.next_multiple_of(local.align.max(1));
        local.size = stride.saturating_mul(MAX_DEPTH);
    }
    builder.block(|builder| {
        let params = Vec::from_iter(arguments.iter().map(|&variable| builder.get(variable)));
        builder.rewrite(body, &mut |builder, statement| {
            let Statement::Eval(value) = *statement else { return false };
            let source = match *builder.function.op(value) {
                Op::Param(index) => params[index as usize],
                Op::AddressOf(object @ Object::Local(id)) => frame(builder, object, depth, strides[id]),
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
    builder.emit(Type::Ptr, Op::Element { base, index, stride: stride.into(), signed: false })
}

/// Where the variables of each unfinished call wait. Each has an array of its own, so that a pointer is never taken
/// to point where another does.
struct Stack {
    slots: Vec<(Variable, Object)>,
    depth: Variable,
}

impl Stack {
    fn new(builder: &mut Builder, kept: Vec<Variable>, depth: Variable) -> Self {
        let array = Local { name: "stack".to_owned(), size: MAX_DEPTH * SLOT_BYTES, align: SLOT_BYTES };
        let slots =
            kept.into_iter().map(|variable| (variable, Object::Local(builder.function.locals.push(array.clone()))));
        Self { slots: slots.collect(), depth }
    }

    fn step(&self, builder: &mut Builder, op: Binary) {
        let depth = builder.get(self.depth);
        let one = builder.word(1);
        let depth = builder.binary(op, depth, one);
        builder.set(self.depth, depth);
    }

    fn push(&self, builder: &mut Builder) {
        for &(variable, array) in &self.slots {
            let address = frame(builder, array, self.depth, SLOT_BYTES);
            let value = builder.get(variable);
            store_slot(builder, address, value);
        }
        self.step(builder, Binary::Add);
    }

    fn pop(&self, builder: &mut Builder) {
        self.step(builder, Binary::Sub);
        for &(variable, array) in &self.slots {
            let address = frame(builder, array, self.depth, SLOT_BYTES);
            let value = load_slot(builder, builder.function.variables[variable], address);
            builder.set(variable, value);
        }
    }
}
