//! Moves what a loop computes alike on every pass to before it.

use rustc_hash::FxHashSet;

use crate::ir::{Block, Function, List, Op, Statement, Value, walk};

pub(super) fn run(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    visit(function, &mut body, &mut function.values.table(false));
    function.body = body;
}

/// `is_inside` is all false between loops.
fn visit(function: &Function, block: &mut Block, is_inside: &mut List<Value, bool>) {
    if block.iter().all(|statement| statement.blocks().next().is_none()) {
        return;
    }
    for mut statement in std::mem::take(block) {
        for nested in statement.blocks_mut() {
            visit(function, nested, is_inside);
        }
        match &mut statement {
            Statement::Loop { body, .. } => block.extend(invariants(function, body, is_inside)),
            Statement::Scope { body, .. } => {
                let leading = body.iter().take_while(|statement| matches!(statement, Statement::Eval(_))).count();
                block.extend(body.drain(..leading));
            }
            _ => {}
        }
        block.push(statement);
    }
}

/// Takes them out of a loop's body. Those under a branch stay, as they may never be needed.
fn invariants(function: &Function, body: &mut Block, is_inside: &mut List<Value, bool>) -> Block {
    let mut assigned = FxHashSet::default();
    let mut has_barrier = false;
    walk(body, &mut |statement| match statement {
        Statement::Set(variable, _) => drop(assigned.insert(*variable)),
        Statement::Eval(value) => has_barrier |= function.op(*value).is_barrier(),
        _ => {}
    });
    // A value that lives across a barrier takes memory on a CPU, which costs more than computing it.
    if has_barrier {
        return Vec::new();
    }
    let moved = body.extract_if(.., |statement| {
        let Statement::Eval(value) = *statement else { return false };
        let op = function.op(value);
        is_inside[value] = match op {
            Op::Get(variable) => assigned.contains(variable),
            // An offset is free in an access, but takes a register outside the loop.
            Op::Offset(..) => true,
            _ => !op.is_pure(),
        };
        op.for_each_operand(|operand| is_inside[value] |= is_inside[operand]);
        !is_inside[value]
    });
    let moved = moved.collect();
    for statement in body.iter() {
        if let Statement::Eval(value) = statement {
            is_inside[*value] = false;
        }
    }
    moved
}
