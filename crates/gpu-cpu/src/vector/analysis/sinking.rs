//! Moves a store that ends both arms of an `if` to after it.
//!
//! Where lanes disagree, each arm would store under a mask, which some processors do ten times as slowly as a plain store.

use gpu_lang::ir::{Block, Builder, Function, Op, Statement, Value};

/// How far two addresses are compared.
const MAX_DEPTH: u32 = 8;

/// Says whether any store has moved.
pub(crate) fn sink_stores(function: &mut Function) -> bool {
    let variables = function.variables.len();
    function.rebuild(rewrite);
    function.variables.len() > variables
}

fn rewrite(builder: &mut Builder, block: Block) {
    for mut statement in block {
        for nested in statement.blocks_mut() {
            *nested = builder.block(|builder| rewrite(builder, std::mem::take(nested)));
        }
        let Statement::If { then, otherwise, .. } = &mut statement else {
            builder.push(statement);
            continue;
        };
        let mut sunk = Vec::new();
        let [in_then, in_otherwise] = [&*then, &*otherwise].map(|arm| last_stores(&builder.function, arm));
        for ((first_at, first), (second_at, second)) in in_then.into_iter().zip(in_otherwise) {
            let function = &builder.function;
            let (&Op::Store { address, value, access }, &Op::Store { address: other, value: other_value, access: how }) =
                (function.op(first), function.op(second))
            else {
                break;
            };
            let ty = function.type_of(value);
            if access != how || ty != function.type_of(other_value) || !are_same(function, address, other, MAX_DEPTH) {
                break;
            }
            let stored = builder.variable(ty);
            then[first_at] = Statement::Set(stored, value);
            otherwise[second_at] = Statement::Set(stored, other_value);
            sunk.push((builder.function.values[first].place, address, other, stored, access));
        }
        builder.push(statement);
        for (place, address, other, stored, access) in sunk.into_iter().rev() {
            builder.place = place;
            let address = compute_again(builder, address, other);
            let value = builder.get(stored);
            builder.effect(Op::Store { address, value, access });
        }
    }
}

/// The stores after which the arm reads no memory, from the last, each with its position.
fn last_stores(function: &Function, arm: &[Statement]) -> Vec<(usize, Value)> {
    let mut stores = Vec::new();
    for (position, statement) in arm.iter().enumerate().rev() {
        match *statement {
            Statement::Set(..) => {}
            Statement::Eval(value) => match function.op(value) {
                Op::Store { access, .. } if !access.volatile => stores.push((position, value)),
                Op::Get(_) => {}
                op if op.is_pure() => {}
                _ => break,
            },
            _ => break,
        }
    }
    stores
}

fn operands(op: &Op) -> Vec<Value> {
    let mut operands = Vec::new();
    op.for_each_operand(|operand| operands.push(operand));
    operands
}

/// Whether two values are computed alike from ones that both arms see.
fn are_same(function: &Function, a: Value, b: Value, depth: u32) -> bool {
    let bare = |value| {
        let mut op = function.op(value).clone();
        op.map_operands(|_| Value(0));
        (op, function.type_of(value))
    };
    let mut pairs = operands(function.op(a)).into_iter().zip(operands(function.op(b)));
    a == b
        || (depth > 0
            && function.op(a).is_pure()
            && bare(a) == bare(b)
            && pairs.all(|(a, b)| are_same(function, a, b, depth - 1)))
}

/// A value that [`are_same`] finds in both arms, for the code after them.
fn compute_again(builder: &mut Builder, a: Value, b: Value) -> Value {
    if a == b {
        return a;
    }
    let mut op = builder.function.op(a).clone();
    let mut others = operands(builder.function.op(b)).into_iter();
    op.map_operands(|operand| compute_again(builder, operand, others.next().expect("both have the same operands")));
    builder.emit(builder.function.type_of(a), op)
}
