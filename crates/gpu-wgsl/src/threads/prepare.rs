//! Rewrites that leave each thread on its own.

use gpu_lang::analysis::{PointsTo, Root};
use gpu_lang::ir::{
    Binary, Builder, Compare, Function, Kernel, Module, Object, Op, Position, Space, Statement, Type, Unary, Unroll,
    Value,
};

use super::{WARP, has_op};

/// Keeps a warp in lockstep through volatile shared memory: all its lanes read before any writes,
/// and all write before any reads again. Returns whether there may have been any.
pub(super) fn order_volatile_accesses(module: &Module, kernel: &Kernel, function: &mut Function) -> bool {
    let volatile_store = |op: &Op| match *op {
        Op::Store { address, access, .. } if access.volatile => Some(address),
        _ => None,
    };
    if !has_op(function, |op| volatile_store(op).is_some()) {
        return false;
    }
    let pointers = PointsTo::new(module, kernel, function);
    let is_shared = |root: &Root| matches!(root, Root::Object(Object::Global(id)) if matches!(module.globals[*id].space, Space::Shared | Space::DynamicShared));
    function.rebuild(|builder, body| {
        builder.rewrite(body, &mut |builder, statement| {
            let Statement::Eval(value) = *statement else { return false };
            let address = volatile_store(builder.function.op(value));
            if !address.is_some_and(|address| pointers.roots(address).iter().any(is_shared)) {
                return false;
            }
            let mask = builder.word(u32::MAX);
            builder.effect(Op::WarpBarrier(mask));
            builder.push(Statement::Eval(value));
            builder.effect(Op::WarpBarrier(mask));
            true
        });
    });
    true
}

/// The thread's rank in a block of this shape.
pub(super) fn rank(builder: &mut Builder, block: [u32; 3]) -> Value {
    let mut rank = builder.word(0);
    for axis in (0..3).rev() {
        let index = builder.emit(Type::I32, Op::Position(Position::ThreadIdx, axis));
        let rows = with_word(builder, Binary::Mul, rank, block[usize::from(axis)]);
        rank = builder.binary(Binary::Add, rows, index);
    }
    rank
}

pub(super) fn with_word(builder: &mut Builder, op: Binary, value: Value, word: u32) -> Value {
    let word = builder.word(word);
    builder.binary(op, value, word)
}

/// Appends a loop that runs `body` on each number below `count`.
pub(super) fn count_up(builder: &mut Builder, count: u32, body: impl FnOnce(&mut Builder, Value)) {
    let counter = builder.variable(Type::I32);
    let label = builder.label();
    let zero = builder.word(0);
    builder.set(counter, zero);
    let body = builder.block(|builder| {
        let index = builder.get(counter);
        let count = builder.word(count);
        let is_done = builder.compare(Compare::LessEqual, count, index);
        builder.when(is_done, |builder| builder.push(Statement::Exit(label)));
        body(builder, index);
        let next = with_word(builder, Binary::Add, index, 1);
        builder.set(counter, next);
    });
    builder.push(Statement::Scope { label, body: vec![Statement::Loop { body, unroll: Unroll::Auto }] });
}

/// The lanes among `present` whose value, as `value_of` gives it, equals `own`.
pub(super) fn matching_lanes(
    builder: &mut Builder,
    present: Value,
    own: Value,
    value_of: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let found = builder.variable(Type::I32);
    let zero = builder.word(0);
    builder.set(found, zero);
    count_up(builder, WARP, |builder, lane| {
        let other = value_of(builder, lane);
        let is_equal = builder.compare(Compare::Equal, other, own);
        let one = builder.unary(Unary::ZeroExtend, Type::I32, is_equal);
        let bit = builder.binary(Binary::ShiftLeft, one, lane);
        let earlier = builder.get(found);
        let all = builder.binary(Binary::Or, earlier, bit);
        builder.set(found, all);
    });
    let found = builder.get(found);
    builder.binary(Binary::And, found, present)
}

/// WGSL has no subgroup match, so each lane asks every other. Returns whether there was any.
pub(super) fn expand_matches(function: &mut Function) -> bool {
    if !has_op(function, |op| matches!(op, Op::Match { .. })) {
        return false;
    }
    function.rebuild(|builder, body| {
        builder.rewrite(body, &mut |builder, statement| {
            let Statement::Eval(result) = *statement else { return false };
            let Op::Match { mask, value } = *builder.function.op(result) else { return false };
            let vote = builder.constant(Type::Bool, 1);
            let present = builder.emit(Type::I32, Op::Ballot { mask, vote });
            let ask = |builder: &mut Builder, lane| builder.emit(Type::I32, Op::Shuffle { mask, value, lane });
            let lanes = matching_lanes(builder, present, value, ask);
            builder.redefine(result, lanes);
            true
        });
    });
    true
}

/// Makes a kernel for `block` run as one row of `width` threads, of which any spare ones end at once.
pub(super) fn number_in_a_row(function: &mut Function, block: [u32; 3], width: u32) {
    function.rebuild(|builder, body| {
        let rank = builder.emit(Type::I32, Op::Position(Position::ThreadIdx, 0));
        let body = builder.block(|builder| {
            builder.rewrite(body, &mut |builder, statement| {
                let Statement::Eval(result) = *statement else { return false };
                let Op::Position(Position::ThreadIdx, axis) = *builder.function.op(result) else { return false };
                let row = with_word(builder, Binary::UnsignedDiv, rank, block[..usize::from(axis)].iter().product());
                let index = with_word(builder, Binary::UnsignedRem, row, block[usize::from(axis)]);
                builder.redefine(result, index);
                true
            });
        });
        let threads = block.iter().product();
        if threads == width {
            builder.function.body.extend(body);
        } else {
            let threads = builder.word(threads);
            let condition = builder.compare(Compare::Less, rank, threads);
            builder.push(Statement::If { condition, then: body, otherwise: Vec::new() });
        }
    });
}
