//! Starts loads from read-only buffers before the stores, atomics, barriers and short branches that a
//! compiler may not move them past. A thread then waits for all of them at once.

use gpu_lang::ir::{Block, List, Statement, Value};

use super::{Class, Code, Form, Node};
use crate::memory::RegionId;

/// More loads than this would take too many registers.
const MAX_LOADS: usize = 8;
/// The most statements in a branch that a load is moved across.
const MAX_BRANCH: usize = 16;

pub(crate) fn hoist_loads(code: &mut Code, is_read_only: impl Fn(RegionId) -> bool) {
    let mut hoister = Hoister { nodes: &code.nodes, is_read_only, states: code.nodes.table(State::Earlier) };
    hoister.block(&mut code.body);
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It is computed before the stretch, or is to be at its start.
    Earlier,
    Movable,
    Fixed,
}

struct Hoister<'a, F> {
    nodes: &'a List<Value, Node>,
    is_read_only: F,
    states: List<Value, State>,
}

fn evaluated(statement: &Statement) -> Option<Value> {
    if let Statement::Eval(value) = statement { Some(*value) } else { None }
}

fn is_straight(statement: &Statement) -> bool {
    matches!(statement, Statement::Eval(_) | Statement::Set(..))
}

/// Whether every thread soon comes out at its end. A load after an exit may be out of bounds before it.
fn rejoins_soon(statement: &Statement) -> bool {
    let length = statement.blocks().map(Vec::len).sum::<usize>();
    !matches!(statement, Statement::Exit(_) | Statement::Loop { .. })
        && length <= MAX_BRANCH
        && statement.blocks().flatten().all(is_straight)
}

impl<F: Fn(RegionId) -> bool> Hoister<'_, F> {
    fn block(&mut self, block: &mut Block) {
        // Loads that there is no room for across branches still move up to the last one.
        for can_pass in [rejoins_soon, is_straight] {
            for stretch in block.split_mut(|step| !can_pass(step)) {
                self.stretch(stretch);
            }
        }
        for nested in block.iter_mut().flat_map(Statement::blocks_mut) {
            self.block(nested);
        }
    }

    fn stretch(&mut self, stretch: &mut [Statement]) {
        let mut pending = Vec::new();
        for value in stretch.iter().filter_map(evaluated) {
            let node = &self.nodes[value];
            let is_steady = match node.form {
                Form::Element(region) => (self.is_read_only)(region),
                Form::Get(_) | Form::CallOn(..) => false,
                _ => node.class == Class::Passive,
            };
            let is_movable = is_steady && node.operands().all(|operand| self.states[operand] != State::Fixed);
            self.states[value] = if is_movable { State::Movable } else { State::Fixed };
            if is_movable && matches!(node.form, Form::Element(_)) && pending.len() < MAX_LOADS {
                pending.push(value);
            }
        }
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self.states[value], State::Earlier) == State::Movable {
                pending.extend(self.nodes[value].operands());
            }
        }
        stretch.sort_by_key(|step| evaluated(step).is_none_or(|value| self.states[value] != State::Earlier));
        for value in stretch.iter().filter_map(evaluated) {
            self.states[value] = State::Earlier;
        }
    }
}
