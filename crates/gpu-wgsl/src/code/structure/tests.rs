//! Random nests of scopes, loops and exits must take the same path once they are structured.

use std::collections::HashSet;

use gpu_lang::ir::Unroll;

use super::*;

/// A run ends after this many conditions, since a loop need not.
const FUEL: usize = 300;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

struct Generator {
    random: Random,
    values: u32,
    labels: u32,
    open: Vec<Label>,
}

impl Generator {
    fn value(&mut self) -> Value {
        self.values += 1;
        Value(self.values)
    }

    fn block(&mut self, depth: usize) -> Block {
        (0..self.random.below(4)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> Statement {
        match self.random.below(if depth == 0 { 3 } else { 9 }) {
            0 if !self.open.is_empty() => Statement::Exit(self.open[self.random.below(self.open.len())]),
            0..3 => Statement::Eval(self.value()),
            3..6 => {
                Statement::If { condition: self.value(), then: self.block(depth - 1), otherwise: self.block(depth - 1) }
            }
            6 => Statement::Loop { body: self.block(depth - 1), unroll: Unroll::Auto },
            _ => {
                let label = Label(self.labels);
                self.labels += 1;
                self.open.push(label);
                let body = self.block(depth - 1);
                self.open.pop();
                Statement::Scope { label, body }
            }
        }
    }
}

enum Jump {
    Exit(Label),
    Break,
    End,
}

struct Run {
    random: Random,
    path: Vec<Value>,
    raised: HashSet<Label>,
}

impl Run {
    fn visit(&mut self, value: Value) -> Result<bool, Jump> {
        self.path.push(value);
        if self.path.len() < FUEL { Ok(self.random.below(2) == 0) } else { Err(Jump::End) }
    }

    fn block(&mut self, block: &Block) -> Result<(), Jump> {
        block.iter().try_for_each(|statement| match statement {
            Statement::Eval(value) | Statement::Set(_, value) => self.visit(*value).map(drop),
            Statement::If { condition, then, otherwise } => {
                let holds = self.visit(*condition)?;
                self.block(if holds { then } else { otherwise })
            }
            Statement::Loop { body, .. } => loop {
                self.visit(Value(0))?;
                self.block(body)?;
            },
            Statement::Scope { label, body } => match self.block(body) {
                Err(Jump::Exit(to)) if to == *label => Ok(()),
                other => other,
            },
            Statement::Exit(label) => Err(Jump::Exit(*label)),
        })
    }

    fn steps(&mut self, steps: &[Step]) -> Result<(), Jump> {
        let broken = |outcome| if matches!(outcome, Err(Jump::Break)) { Ok(()) } else { outcome };
        for step in steps {
            match step {
                Step::Eval(value) | Step::Set(_, value) => drop(self.visit(*value)?),
                Step::If { condition, then, otherwise } => {
                    let holds = self.visit(*condition)?;
                    self.steps(if holds { then } else { otherwise })?;
                }
                Step::Loop(body) => {
                    broken((0..).try_for_each(|_| self.visit(Value(0)).and_then(|_| self.steps(body))))?
                }
                Step::Breakable(body) => broken(self.steps(body))?,
                Step::Break => return Err(Jump::Break),
                Step::Return => return Err(Jump::End),
                Step::DeclareFlag(label) => drop(self.raised.remove(label)),
                Step::RaiseFlag(label) => drop(self.raised.insert(*label)),
                Step::BreakIfRaised(label) if self.raised.contains(label) => return Err(Jump::Break),
                Step::BreakIfRaised(_) | Step::IdleBreak => {}
            }
        }
        Ok(())
    }
}

#[test]
fn structuring_keeps_every_path() {
    for seed in 0..3000 {
        let mut generator = Generator { random: Random(seed), values: 0, labels: 0, open: Vec::new() };
        let mut body = generator.block(6);
        // Every other body is deep enough to be flattened.
        for _ in 0..seed % 2 * FLATTEN_FROM as u64 {
            let inner = Statement::Scope { label: Label(generator.labels), body };
            generator.labels += 1;
            body = vec![inner, Statement::Eval(generator.value())];
        }
        let steps = structure(&mut Code { body: body.clone(), labels: generator.labels, ..Code::default() });
        for choices in 0..8 {
            let [mut before, mut after] =
                [(); 2].map(|()| Run { random: Random(choices), path: Vec::new(), raised: HashSet::new() });
            let _ = before.block(&body);
            assert!(!matches!(after.steps(&steps), Err(Jump::Break)), "seed {seed} breaks out of nothing");
            assert_eq!(before.path, after.path, "seed {seed}");
        }
    }
}
