//! Which variables are still to be read where threads meet again.

use gpu_lang::ir::{Function, Id, Label, Op, Statement, Variable};
use rustc_hash::FxHashMap;

use super::cut::is_between_regions;

/// A set of variables.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Variables(Vec<u64>);

impl Variables {
    pub(crate) fn contains(&self, variable: Variable) -> bool {
        self.0.get(variable.index() / 64).is_some_and(|word| word >> (variable.index() % 64) & 1 == 1)
    }

    fn set(&mut self, variable: Variable, is_in: bool) {
        let word = &mut self.0[variable.index() / 64];
        let bit = 1 << (variable.index() % 64);
        *word = if is_in { *word | bit } else { *word & !bit };
    }

    fn add_all(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word |= other;
        }
    }
}

/// Names a statement by its address, which does not change while a function is borrowed.
pub(crate) type Site = *const Statement;

#[derive(Default)]
pub(crate) struct Liveness {
    /// At the end of each scope.
    pub(crate) after_scope: FxHashMap<Label, Variables>,
    /// For an `if`: at the start of its `else`, and after it.
    pub(crate) around_if: FxHashMap<Site, [Variables; 2]>,
    /// At the start of any region but the first.
    pub(crate) across_regions: Variables,
    loop_heads: FxHashMap<Site, Variables>,
    has_changed: bool,
}

impl Liveness {
    pub(crate) fn new(function: &Function) -> Self {
        let none = Variables(vec![0; function.variables.len().div_ceil(64)]);
        let mut liveness = Self { across_regions: none.clone(), has_changed: true, ..Self::default() };
        while std::mem::take(&mut liveness.has_changed) {
            liveness.visit(function, &function.body, &mut none.clone(), true);
        }
        liveness
    }

    /// Turns what is live after `block` into what is live before it.
    fn visit(&mut self, function: &Function, block: &[Statement], live: &mut Variables, is_outer: bool) {
        for statement in block.iter().rev() {
            let is_outer = is_outer && is_between_regions(function, statement);
            if is_outer {
                self.across_regions.add_all(live);
            }
            match statement {
                Statement::Eval(value) => {
                    if let Op::Get(variable) = function.op(*value) {
                        live.set(*variable, true);
                    }
                }
                Statement::Set(variable, _) => live.set(*variable, false),
                Statement::Exit(label) => *live = self.after_scope[label].clone(),
                Statement::If { then, otherwise, .. } => {
                    let after = live.clone();
                    let mut in_otherwise = live.clone();
                    self.visit(function, then, live, false);
                    self.visit(function, otherwise, &mut in_otherwise, false);
                    live.add_all(&in_otherwise);
                    self.around_if.insert(statement, [in_otherwise, after]);
                }
                Statement::Scope { label, body } => {
                    self.after_scope.insert(*label, live.clone());
                    self.visit(function, body, live, is_outer);
                }
                Statement::Loop { body, .. } => {
                    let site: Site = statement;
                    let head = self.loop_heads.remove(&site).unwrap_or_else(|| Variables(vec![0; live.0.len()]));
                    live.clone_from(&head);
                    self.visit(function, body, live, is_outer);
                    self.has_changed |= *live != head;
                    self.loop_heads.insert(site, live.clone());
                }
            }
            if is_outer {
                self.across_regions.add_all(live);
            }
        }
    }
}
