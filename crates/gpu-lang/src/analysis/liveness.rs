//! Which variables carry a value past a place where threads may part.

use crate::ir::{Function, Id, Label, Op, Statement, Value, Variable};

/// A place where threads may part.
#[derive(Debug, Clone, Copy)]
pub(super) enum Split {
    /// A branch on this condition.
    Branch(Value),
    /// The exits to this label.
    Scope(Label),
}

/// Each variable that some threads may set inside a split while others keep what it held, for later.
pub(super) fn shared_across(function: &Function) -> Vec<(Variable, Split)> {
    let none = Variables(vec![0; function.variables.len().div_ceil(64)]);
    let mut solver = Solver {
        function,
        at_labels: vec![Variables::default(); function.labels as usize],
        at_loops: Vec::new(),
        next_loop: 0,
        has_changed: !function.variables.is_empty(),
        found: Vec::new(),
        none,
    };
    while std::mem::take(&mut solver.has_changed) {
        solver.found.clear();
        solver.next_loop = 0;
        solver.block(&function.body, &mut solver.none.clone(), &mut solver.none.clone());
    }
    solver.found
}

#[derive(Clone, Default, PartialEq)]
struct Variables(Vec<u64>);

impl Variables {
    fn put(&mut self, variable: Variable, is_in: bool) {
        let word = &mut self.0[variable.index() / 64];
        let bit = variable.index() % 64;
        *word = *word & !(1 << bit) | u64::from(is_in) << bit;
    }

    fn add(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word |= other;
        }
    }

    fn common<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = Variable> + 's {
        let words = self.0.iter().zip(&other.0).map(|(a, b)| a & b).enumerate().filter(|(_, word)| *word != 0);
        words.flat_map(|(index, word)| {
            (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| Variable::at(index * 64 + bit))
        })
    }
}

struct Solver<'f> {
    function: &'f Function,
    none: Variables,
    /// What is live after each open scope, and at the start of each loop.
    at_labels: Vec<Variables>,
    at_loops: Vec<Variables>,
    next_loop: usize,
    has_changed: bool,
    found: Vec<(Variable, Split)>,
}

impl Solver<'_> {
    /// Turns what is `live` after a block into what is live before it, and adds what it sets to `assigned`.
    fn block(&mut self, block: &[Statement], live: &mut Variables, assigned: &mut Variables) {
        for statement in block.iter().rev() {
            match statement {
                Statement::Eval(value) => {
                    if let Op::Get(variable) = self.function.op(*value) {
                        live.put(*variable, true);
                    }
                }
                Statement::Set(variable, _) => {
                    live.put(*variable, false);
                    assigned.put(*variable, true);
                }
                Statement::Exit(label) => live.clone_from(&self.at_labels[label.index()]),
                Statement::If { condition, then, otherwise } => {
                    let arms = [then, otherwise].map(|arm| {
                        let mut before = live.clone();
                        let mut inside = self.none.clone();
                        self.block(arm, &mut before, &mut inside);
                        (before, inside)
                    });
                    for ((_, inside), (other, _)) in [(&arms[0], &arms[1]), (&arms[1], &arms[0])] {
                        let kept = inside.common(live).chain(inside.common(other));
                        self.found.extend(kept.map(|variable| (variable, Split::Branch(*condition))));
                        assigned.add(inside);
                    }
                    live.clone_from(&arms[0].0);
                    live.add(&arms[1].0);
                }
                Statement::Scope { label, body } => {
                    let mut inside = self.none.clone();
                    self.at_labels[label.index()] = live.clone();
                    self.block(body, live, &mut inside);
                    let after = std::mem::take(&mut self.at_labels[label.index()]);
                    self.found.extend(inside.common(&after).map(|variable| (variable, Split::Scope(*label))));
                    assigned.add(&inside);
                }
                Statement::Loop { body, .. } => {
                    let index = self.next_loop;
                    self.next_loop += 1;
                    if index == self.at_loops.len() {
                        self.at_loops.push(self.none.clone());
                    }
                    live.clone_from(&self.at_loops[index]);
                    self.block(body, live, assigned);
                    self.has_changed |= *live != self.at_loops[index];
                    self.at_loops[index].clone_from(live);
                }
            }
        }
    }
}
