//! Turns the nodes that are fused into one launch into the terms of a strided operation.

use std::collections::{BTreeSet, HashMap};

use gpu_algo::strided::{self, Operation, Planned, Term};

use super::fuse::Expression;
use super::{Placed, Planner, Step};
use crate::error::Checked;
use crate::ir::{Function, Layout, Op, Pick, Value, View};

pub(super) struct Job<'a, 'b> {
    planner: &'a mut Planner<'b>,
    operation: Operation,
    rank: usize,
    /// The model's node for each of the operation's faults.
    fault_calls: Vec<Option<usize>>,
    calls: BTreeSet<usize>,
}

/// The terms that one expression has so far, and how its values spread over the domain.
struct Scope<'a> {
    terms: HashMap<Value, Term>,
    /// The rank of the expression's root, which `view` is of.
    root_rank: usize,
    view: &'a View,
}

impl<'a, 'b> Job<'a, 'b> {
    /// `out` is over the domain.
    pub(super) fn new(planner: &'a mut Planner<'b>, domain: Vec<usize>, out: Placed) -> Checked<Self> {
        let rank = domain.len();
        let operation = Operation::new(planner.target, domain, planner.operand(out))?;
        Ok(Self { planner, operation, rank, fault_calls: Vec::new(), calls: BTreeSet::new() })
    }

    /// The term for `root`, which the expression computes. The view is of that value, over the domain.
    ///
    /// If the expression has an anchor, that stands for the result of the operation's family.
    pub(super) fn term(&mut self, root: Value, expression: &Expression, view: &View) -> Checked<Term> {
        let nodes = self.planner.nodes;
        let mut scope = Scope { terms: HashMap::new(), root_rank: nodes[root].shape.len(), view };
        if let Some(anchor) = expression.anchor {
            scope.terms.insert(anchor, self.operation.result(nodes[anchor].data_type));
            self.calls.extend(nodes[anchor].call);
        }
        for &member in &expression.members {
            let term = self.member(member, &mut scope)?;
            scope.terms.insert(member, term);
        }
        self.input(root, &mut scope)
    }

    /// Makes the operation a step with `plan`, and adds that to the program.
    pub(super) fn finish(self, plan: impl FnOnce(Operation) -> Planned<strided::Step>) -> Checked<()> {
        let launch = plan(self.operation)?;
        self.planner.steps.push(Step { launch, fault_calls: self.fault_calls, calls: Vec::from_iter(self.calls) });
        Ok(())
    }

    fn member(&mut self, value: Value, scope: &mut Scope<'_>) -> Checked<Term> {
        let nodes = self.planner.nodes;
        let node = &nodes[value];
        if !matches!(node.op, Op::Map(Function::Copy)) {
            self.calls.extend(node.call);
        }
        match &node.op {
            Op::Map(function) => {
                let arguments = self.inputs(&node.inputs, scope)?;
                if let Function::Check(_) = function {
                    self.fault_calls.push(node.call);
                }
                self.operation.apply(*function, &arguments)
            }
            Op::Gather(picks) => {
                let outside = self.input(node.inputs[1], scope)?;
                let indices = self.inputs(&node.inputs[2..], scope)?;
                let data = self.planner.placed(node.inputs[0]);
                let (kept, picked) = Pick::split(picks, &data.layout, &nodes[node.inputs[0]].shape, node.shape.len());
                let picks = indices.into_iter().zip(picked);
                let picks = Vec::from_iter(picks.map(|(index, (size, stride))| strided::Pick { index, size, stride }));
                let layout = self.spread(&kept, &node.shape, scope);
                self.operation.gather(self.planner.operand(Placed { layout, ..data }), outside, &picks)
            }
            _ => Err("a node that is not elementwise was fused".to_owned()),
        }
    }

    fn inputs(&mut self, values: &[Value], scope: &mut Scope<'_>) -> Checked<Vec<Term>> {
        values.iter().map(|&value| self.input(value, scope)).collect()
    }

    /// A value's term. One from outside the expression becomes a scalar or an operand.
    fn input(&mut self, value: Value, scope: &mut Scope<'_>) -> Checked<Term> {
        if let Some(&term) = scope.terms.get(&value) {
            return Ok(term);
        }
        let node = &self.planner.nodes[value];
        let term = match node.scalar() {
            Some(number) => self.operation.scalar(node.data_type, number.bits(node.data_type)),
            None => {
                let placed = self.planner.placed(value);
                let layout = self.spread(&placed.layout, &node.shape, scope);
                self.operation.load(self.planner.operand(Placed { layout, ..placed }))?
            }
        };
        scope.terms.insert(value, term);
        Ok(term)
    }

    /// The layout of a value of this shape, over the domain.
    fn spread(&self, layout: &Layout, shape: &[usize], scope: &Scope<'_>) -> Layout {
        layout.broadcast(shape, scope.root_rank).viewed(scope.view, self.rank)
    }
}
