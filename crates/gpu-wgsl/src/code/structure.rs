//! Turns exits into `break` and `return`.
//!
//! WGSL's `break` leaves one construct. An exit that has further to go sets its label's flag, which
//! is tested after each construct on the way. `continue` is never used: past a divergent one, WGSL
//! no longer holds the next iteration to be uniform.

use gpu_lang::ir::{Block, Label, Statement, Value, Variable};

use super::Code;

/// The depth from which chains of branches are laid flat, since compilers limit nesting.
const FLATTEN_FROM: usize = 12;
const LONG_CHAIN: usize = 4;

/// A statement of WGSL.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    Eval(Value),
    Set(Variable, Value),
    If {
        condition: Value,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    Loop(Vec<Step>),
    /// Runs once, and can be left by a `break`.
    Breakable(Vec<Step>),
    Break,
    Return,
    DeclareFlag(Label),
    RaiseFlag(Label),
    BreakIfRaised(Label),
    /// A `break` that is never taken. WGSL rejects a loop that has no way out.
    IdleBreak,
}

/// Takes the body out of `code`.
pub(crate) fn structure(code: &mut Code) -> Vec<Step> {
    let mut body = std::mem::take(&mut code.body);
    flatten(&mut body, 0, &mut code.labels);
    let end = Label(code.labels);
    let labels = (0..=end.0).map(|label| Target { same_as: Label(label), ..Target::UNSEEN }).collect();
    let mut pass = Structure { labels, end, frames: Vec::new() };
    pass.survey(&body, Some(end));
    let mut steps = Vec::new();
    pass.block(&body, Some(end), &mut steps);
    steps
}

/// How many branches, up to `limit`, each end an arm of the one before, from the end of `block` on.
fn chain(block: &Block, limit: usize) -> usize {
    match block.last() {
        Some(Statement::If { then, otherwise, .. }) if limit > 0 => {
            1 + chain(then, limit - 1).max(chain(otherwise, limit - 1))
        }
        _ => 0,
    }
}

/// Rewrites `if a { A } else { if b { B } else { C } }` as `{ if a { A; exit } if b { B } else { C } }`.
fn flatten(block: &mut Block, depth: usize, labels: &mut u32) {
    if depth >= FLATTEN_FROM && chain(block, LONG_CHAIN) == LONG_CHAIN {
        let label = Label(*labels);
        *labels += 1;
        let mut body: Block = block.pop().into_iter().collect();
        while let Some(Statement::If { then, otherwise, .. }) = body.last_mut() {
            let (long, short) = if chain(then, LONG_CHAIN) > chain(otherwise, LONG_CHAIN) {
                (then, otherwise)
            } else {
                (otherwise, then)
            };
            if long.is_empty() {
                break;
            }
            short.push(Statement::Exit(label));
            let rest = std::mem::take(long);
            body.extend(rest);
        }
        // This keeps the body from being taken for a chain again.
        body.push(Statement::Exit(label));
        block.push(Statement::Scope { label, body });
    }
    for statement in block {
        match statement {
            Statement::If { then, otherwise, .. } => {
                flatten(then, depth + 1, labels);
                flatten(otherwise, depth + 1, labels);
            }
            Statement::Loop { body, .. } | Statement::Scope { body, .. } => flatten(body, depth + 1, labels),
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
struct Target {
    /// The outermost scope that ends where this one does.
    same_as: Label,
    /// Whether the survey is inside a loop that ends where the scope does.
    in_last_loop: bool,
    /// Whether it needs a construct of its own to break out of.
    breakable: bool,
    flagged: bool,
}

impl Target {
    const UNSEEN: Self = Self { same_as: Label(0), in_last_loop: false, breakable: false, flagged: false };
}

/// A construct that `break` leaves.
struct Frame {
    /// The scope that ends where it does.
    reaches: Option<Label>,
    /// The labels of the exits that go on after it.
    passing: Vec<Label>,
    is_left: bool,
}

struct Structure {
    labels: Vec<Target>,
    /// The end of the function.
    end: Label,
    frames: Vec<Frame>,
}

/// The statements that can run, each with the scope that ends right after it, given the block's `tail`.
fn with_tails(block: &Block, tail: Option<Label>) -> impl Iterator<Item = (&Statement, Option<Label>)> {
    let count =
        block.iter().position(|statement| matches!(statement, Statement::Exit(_))).map_or(block.len(), |at| at + 1);
    block[..count].iter().enumerate().map(move |(index, statement)| (statement, tail.filter(|_| index + 1 == count)))
}

impl Structure {
    fn target(&mut self, label: Label) -> &mut Target {
        &mut self.labels[label.0 as usize]
    }

    fn survey(&mut self, block: &Block, tail: Option<Label>) {
        for (statement, tail) in with_tails(block, tail) {
            match statement {
                Statement::If { then, otherwise, .. } => {
                    self.survey(then, tail);
                    self.survey(otherwise, tail);
                }
                Statement::Loop { body, .. } => {
                    if let Some(label) = tail {
                        self.target(label).in_last_loop = true;
                    }
                    self.survey(body, None);
                    if let Some(label) = tail {
                        self.target(label).in_last_loop = false;
                    }
                }
                Statement::Scope { label, body } => {
                    self.target(*label).same_as = tail.unwrap_or(*label);
                    self.survey(body, tail.or(Some(*label)));
                }
                Statement::Exit(label) => {
                    let label = self.target(*label).same_as;
                    let target = self.target(label);
                    target.breakable |= tail != Some(label) && !target.in_last_loop;
                }
                Statement::Eval(_) | Statement::Set(..) => {}
            }
        }
    }

    fn block(&mut self, block: &Block, tail: Option<Label>, steps: &mut Vec<Step>) {
        for (statement, tail) in with_tails(block, tail) {
            match statement {
                Statement::Eval(value) => steps.push(Step::Eval(*value)),
                Statement::Set(variable, value) => steps.push(Step::Set(*variable, *value)),
                Statement::If { condition, then: first, otherwise: second } => {
                    let mut then = Vec::new();
                    let mut otherwise = Vec::new();
                    self.block(first, tail, &mut then);
                    self.block(second, tail, &mut otherwise);
                    steps.push(Step::If { condition: *condition, then, otherwise });
                }
                Statement::Loop { body, .. } => self.frame(body, None, tail, steps),
                Statement::Scope { body, .. } if tail.is_some() => self.block(body, tail, steps),
                Statement::Scope { label, body } => {
                    let start = steps.len();
                    if self.target(*label).breakable {
                        self.frame(body, Some(*label), Some(*label), steps);
                    } else {
                        self.block(body, Some(*label), steps);
                    }
                    if self.target(*label).flagged {
                        steps.insert(start, Step::DeclareFlag(*label));
                    }
                }
                Statement::Exit(label) => {
                    let label = self.target(*label).same_as;
                    if tail != Some(label) {
                        self.exit(label, steps);
                    }
                }
            }
        }
    }

    fn exit(&mut self, label: Label, steps: &mut Vec<Step>) {
        if label == self.end && self.frames.last().is_none_or(|frame| frame.reaches != Some(label)) {
            for frame in &mut self.frames {
                frame.is_left = true;
            }
            return steps.push(Step::Return);
        }
        if self.leave(label) {
            self.target(label).flagged = true;
            steps.push(Step::RaiseFlag(label));
        }
        steps.push(Step::Break);
    }

    /// Notes a `break` on the way to `label`, and returns whether that falls short of it.
    fn leave(&mut self, label: Label) -> bool {
        let Some(frame) = self.frames.last_mut() else { return false };
        frame.is_left = true;
        let falls_short = frame.reaches != Some(label);
        if falls_short && !frame.passing.contains(&label) {
            frame.passing.push(label);
        }
        falls_short
    }

    /// Appends a breakable block if its body has a `tail`, and else a loop.
    fn frame(&mut self, body: &Block, tail: Option<Label>, reaches: Option<Label>, steps: &mut Vec<Step>) {
        self.frames.push(Frame { reaches, passing: Vec::new(), is_left: false });
        let mut inner = Vec::new();
        self.block(body, tail, &mut inner);
        let Some(frame) = self.frames.pop() else { return };
        if tail.is_none() && !frame.is_left {
            inner.insert(0, Step::IdleBreak);
        }
        steps.push(if tail.is_some() { Step::Breakable(inner) } else { Step::Loop(inner) });
        for label in frame.passing {
            self.leave(label);
            steps.push(Step::BreakIfRaised(label));
        }
    }
}

#[cfg(test)]
mod tests;
