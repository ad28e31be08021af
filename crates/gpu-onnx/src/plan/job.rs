//! Turns the nodes that are fused into one launch into the terms of a strided operation.

use std::collections::{BTreeSet, HashMap};

use gpu_algo::strided::{self, Operation, Planned, Term};

use super::fuse::Expression;
use super::{Placed, Planner, Work};
use crate::DataType;
use crate::error::Checked;
use crate::ir::{Coordinate, Function, Layout, Op, Pick, Size, Value, View};
use crate::number::Number;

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
    /// The shape of the expression's root, which `view` is of.
    root_shape: &'a [Size],
    view: &'a View,
}

impl<'a, 'b> Job<'a, 'b> {
    /// `out` is over the domain.
    pub(super) fn new(planner: &'a mut Planner<'b>, domain: Vec<Size>, out: Placed) -> Self {
        let rank = domain.len();
        let mut operation = Operation::new(planner.target, domain, planner.operand(out)).on(planner.machine);
        if planner.tailors {
            operation.tailor();
        }
        Self { planner, operation, rank, fault_calls: Vec::new(), calls: BTreeSet::new() }
    }

    /// Counts a value's node among those that the launch runs.
    pub(super) fn runs(&mut self, value: Value) {
        self.calls.extend(self.planner.nodes[value].call);
    }

    /// The term for `root`, which the expression computes. The view is of that value, over the domain.
    ///
    /// If the expression has an anchor, that stands for the result of the operation's family.
    pub(super) fn term(&mut self, root: Value, expression: &Expression, view: &View) -> Checked<Term> {
        let nodes = self.planner.nodes;
        let mut scope = Scope { terms: HashMap::new(), root_shape: &nodes[root].shape, view };
        if let Some(anchor) = expression.anchor {
            scope.terms.insert(anchor, self.operation.result(nodes[anchor].data_type));
            self.runs(anchor);
        }
        for &member in &expression.members {
            let term = self.member(member, &mut scope)?;
            scope.terms.insert(member, term);
        }
        self.input(root, &mut scope)
    }

    /// The same, as the type that the output is stored as.
    pub(super) fn stored(&mut self, root: Value, expression: &Expression, view: &View) -> Checked<Term> {
        let term = self.term(root, expression, view)?;
        self.operation.cast(term, self.operation.out_type())
    }

    /// Makes the operation a step with `plan`, and adds that to the program.
    pub(super) fn finish(self, plan: impl FnOnce(Operation) -> Planned<strided::Step>) -> Checked<()> {
        let work = Work::Library(plan(self.operation)?);
        self.planner.add_step(work, Vec::from_iter(self.calls), self.fault_calls);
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
            Op::Index(layout) => Ok(self.operation.index(self.spread(layout, &node.shape, scope))),
            Op::Gather(picks) => {
                let outside = self.input(node.inputs[1], scope)?;
                let indices = self.inputs(&node.inputs[2..], scope)?;
                if let Some(term) = self.gather_packed_rows(value, picks, outside, &indices, scope)? {
                    return Ok(term);
                }
                let data = self.planner.placed(node.inputs[0]);
                let (kept, picked) = Pick::split(picks, &data.layout, &nodes[node.inputs[0]].shape, node.shape.len());
                let picks = indices.into_iter().zip(picked);
                let picks = Vec::from_iter(picks.map(|(index, (size, stride))| strided::Pick { index, size, stride }));
                let layout = self.spread(&kept, &node.shape, scope);
                let data = self.planner.operand(Placed { layout, ..data });
                let outside = self.operation.cast(outside, data.element)?;
                let element = self.operation.gather(data, outside, &picks);
                self.operation.cast(element, node.data_type)
            }
            _ => Err("a node that is not elementwise was fused".to_owned()),
        }
    }

    /// A gather of whole rows, by indices that have been checked, from a table that a product has packed.
    fn gather_packed_rows(
        &mut self,
        value: Value,
        picks: &[Pick],
        outside: Term,
        indices: &[Term],
        scope: &Scope<'_>,
    ) -> Checked<Option<Term>> {
        let nodes = self.planner.nodes;
        let node = &nodes[value];
        let &[Pick::Indexed(_), Pick::Kept(axis)] = picks else { return Ok(None) };
        let is_checked = matches!(nodes[node.inputs[2]].op, Op::Map(Function::Check(_)));
        let Some(table) = is_checked.then(|| self.planner.packed_table(node.inputs[0])).flatten() else {
            return Ok(None);
        };

        let width = Size::from(table.width);
        let divisor = self.operation.size(DataType::I32, width);
        let panel = self.operation.apply(Function::Divide, &[indices[0], divisor])?;
        let column = self.operation.apply(Function::Remainder, &[indices[0], divisor])?;
        let picks = [
            strided::Pick { index: panel, size: table.panels.into(), stride: nodes[node.inputs[0]].shape[1] * width },
            strided::Pick { index: column, size: width, stride: Size::ONE },
        ];
        let layout = self.spread(&Coordinate::stepping(0, axis, width).layout(node.shape.len()), &node.shape, scope);
        Ok(Some(self.operation.gather(
            self.planner.operand(Placed { storage: table.storage, layout }),
            outside,
            &picks,
        )))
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
            Some(Number::Varying(size)) => self.operation.size(node.data_type, size),
            Some(number) => self.operation.scalar(node.data_type, number.bits(node.data_type)),
            None => {
                let placed = self.planner.placed(value);
                let layout = self.spread(&placed.layout, &node.shape, scope);
                let element = self.operation.load(self.planner.operand(Placed { layout, ..placed }));
                self.operation.cast(element, node.data_type)?
            }
        };
        scope.terms.insert(value, term);
        Ok(term)
    }

    /// The layout of a value of this shape, over the domain.
    fn spread(&self, layout: &Layout, shape: &[Size], scope: &Scope<'_>) -> Layout {
        layout.broadcast(shape, scope.root_shape).viewed(scope.view, self.rank)
    }
}
