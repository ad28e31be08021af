//! Turns exits into plain branches where it can, and shrinks the scopes that remain.

use crate::ir::{Block, Function, Id, Label, Statement};

/// Code is not moved into a branch at this depth, since targets limit nesting.
const DEEPEST_BRANCH: usize = 20;

/// Returns whether it removed an exit.
pub(super) fn run(function: &mut Function) -> bool {
    let labels = function.labels as usize;
    let mut tidier = Tidier { exits: vec![0; labels], stand_ins: vec![None; labels], has_changed: false };
    function.body = tidier.block(std::mem::take(&mut function.body), &[], 0);
    tidier.has_changed
}

struct Tidier {
    /// The exits to each label that have been kept so far.
    exits: Vec<u32>,
    /// A nearer label that leads to the same place.
    stand_ins: Vec<Option<Label>>,
    has_changed: bool,
}

impl Tidier {
    /// Running off the end of `block` is the same as an exit to any of `tails`.
    fn block(&mut self, block: Block, tails: &[Label], depth: usize) -> Block {
        let leaves = |arm: &Block| matches!(arm.last(), Some(Statement::Exit(label)) if tails.contains(label));
        let mut out = Vec::with_capacity(block.len());
        let mut rest = block.into_iter();
        while let Some(statement) = rest.next() {
            let is_last = |rest: &[Statement]| match rest.first() {
                Some(Statement::Exit(label)) => tails.contains(label),
                next => next.is_none(),
            };
            match statement {
                Statement::Exit(label) if tails.contains(&label) => {
                    self.has_changed = true;
                    break;
                }
                Statement::Exit(label) => {
                    let label = self.stand_ins[label.index()].unwrap_or(label);
                    self.exits[label.index()] += 1;
                    out.push(Statement::Exit(label));
                    break;
                }
                Statement::If { condition, mut then, mut otherwise } => {
                    if depth < DEEPEST_BRANCH && leaves(&then) != leaves(&otherwise) {
                        if leaves(&then) { &mut otherwise } else { &mut then }.extend(rest.by_ref());
                    }
                    let tails = if is_last(rest.as_slice()) { tails } else { &[] };
                    let [then, otherwise] = [then, otherwise].map(|arm| self.block(arm, tails, depth + 1));
                    out.push(Statement::If { condition, then, otherwise });
                }
                Statement::Loop { body, unroll } => {
                    out.push(Statement::Loop { body: self.block(body, &[], depth + 1), unroll });
                    break;
                }
                Statement::Scope { label, body } => {
                    let tails = if is_last(rest.as_slice()) { tails } else { &[] };
                    self.scope(label, body, tails, depth, &mut out);
                }
                statement => out.push(statement),
            }
        }
        out
    }

    fn scope(&mut self, label: Label, body: Block, outer: &[Label], depth: usize, out: &mut Block) {
        // Leaving a loop at the end of other scopes needs only the loop's own label.
        let replaced = if matches!(body.last(), Some(Statement::Loop { .. })) { outer } else { &[] };
        let saved: Vec<_> = replaced.iter().map(|outer| self.stand_ins[outer.index()].replace(label)).collect();
        let mut body = self.block(body, &[outer, &[label]].concat(), depth + 1);
        for (outer, saved) in replaced.iter().zip(saved) {
            self.stand_ins[outer.index()] = saved;
        }

        if self.exits[label.index()] == 0 {
            out.append(&mut body);
            return;
        }
        let first = body.iter().position(|statement| exits_to(statement, label)).unwrap_or(0);
        out.extend(body.drain(..first));
        out.push(Statement::Scope { label, body });
    }
}

fn exits_to(statement: &Statement, label: Label) -> bool {
    *statement == Statement::Exit(label) || statement.blocks().flatten().any(|nested| exits_to(nested, label))
}
