//! Finds the regions in which only a few threads of a block do anything, such as the last steps of a reduction.

use std::ops::RangeInclusive;

use gpu_lang::ir::{Function, Op, Position, Statement, Value, fold};
use rustc_hash::FxHashMap;

use super::cut::is_between_regions;
use super::liveness::Site;

/// How deep into a condition its operands are followed.
const MAX_DEPTH: u32 = 6;

/// For each such region of a cut function, by its first statement, the ranks between which its busy threads are.
pub(crate) fn busy_threads(function: &Function, shape: [u32; 3]) -> FxHashMap<Site, RangeInclusive<u32>> {
    let mut found = FxHashMap::default();
    let mut pending = vec![&function.body];
    while let Some(block) = pending.pop() {
        let parts_regions = |statement: &Statement| is_between_regions(function, statement);
        pending.extend(block.iter().filter(|statement| parts_regions(statement)).flat_map(Statement::blocks));
        for region in block.split(parts_regions) {
            found.extend(busy_in(function, region, shape).map(|ranks| (&region[0] as Site, ranks)));
        }
    }
    found
}

fn busy_in(function: &Function, region: &[Statement], shape: [u32; 3]) -> Option<RangeInclusive<u32>> {
    let mut guards = Vec::new();
    for statement in region {
        match statement {
            Statement::Eval(value) if !function.op(*value).has_effect() => {}
            Statement::If { condition, otherwise, .. } if otherwise.is_empty() => guards.push(*condition),
            _ => return None,
        }
    }
    let is_busy = |rank: &u32| {
        let thread = [rank % shape[0], rank / shape[0] % shape[1], rank / (shape[0] * shape[1])];
        guards.iter().any(|&guard| in_thread(function, guard, thread, MAX_DEPTH) != Some(0))
    };
    let ranks = 0..shape.iter().product();
    Some(ranks.clone().find(is_busy)?..=ranks.rev().find(is_busy)?)
}

/// The bits of `value`, if the thread's position decides them.
fn in_thread(function: &Function, value: Value, thread: [u32; 3], depth: u32) -> Option<u64> {
    match *function.op(value) {
        Op::Const(bits) => Some(bits),
        Op::Position(Position::ThreadIdx, axis) => Some(thread[usize::from(axis)].into()),
        ref op => fold(op, function.type_of(value), |operand| {
            Some((function.type_of(operand), in_thread(function, operand, thread, depth.checked_sub(1)?)?))
        }),
    }
}
