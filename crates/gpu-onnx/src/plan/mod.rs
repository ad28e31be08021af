//! Turns nodes into launches, and the buffers between them. It needs no device.

mod fuse;
mod job;
mod order;
mod product;
mod weights;

use std::collections::HashMap;

use gpu_algo::strided::{self, Operand, Pattern, Target};

use self::fuse::{Expression, Fusion, Place};
use self::job::Job;
use self::order::completed;
pub(crate) use self::weights::Weights;
use crate::error::Checked;
use crate::ir::{Constant, Layout, Node, Normalization, Op, Reduce, Value, View};
use crate::tensor::checked_len;
use crate::{DataType, Tensor};

/// A run for one set of input shapes.
pub(crate) struct Program {
    pub(crate) storages: Vec<Storage>,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: Vec<Output>,
}

pub(crate) struct Storage {
    pub(crate) role: Role,
    pub(crate) data_type: DataType,
    pub(crate) len: usize,
}

pub(crate) enum Role {
    Input(usize),
    Weights(Weights),
    Temporary,
    Output,
}

pub(crate) enum Output {
    Known(Tensor),
    Stored { storage: usize, shape: Vec<usize> },
}

pub(crate) struct Step {
    /// Its buffers are numbered as the program's storages are.
    pub(crate) launch: strided::Step,
    /// The model's node for each of its faults.
    pub(crate) fault_calls: Vec<Option<usize>>,
    /// The model's nodes that it runs.
    pub(crate) calls: Vec<usize>,
}

#[derive(Clone)]
struct Placed {
    storage: usize,
    layout: Layout,
}

struct Planner<'a> {
    nodes: &'a [Node],
    target: Target,
    fusion: Fusion,
    orders: Vec<Vec<usize>>,
    places: HashMap<Value, Placed>,
    weights: HashMap<Weights, usize>,
    storages: Vec<Storage>,
    steps: Vec<Step>,
}

impl Program {
    /// An error comes with the model's node.
    pub(crate) fn new(nodes: &[Node], outputs: &[Value], target: Target) -> Result<Self, (Option<usize>, String)> {
        let fusion = Fusion::new(nodes, outputs);
        let orders = order::orders(nodes, &fusion, outputs);
        let mut planner = Planner {
            nodes,
            target,
            fusion,
            orders,
            places: HashMap::new(),
            weights: HashMap::new(),
            storages: Vec::new(),
            steps: Vec::new(),
        };
        for (value, node) in nodes.iter().enumerate() {
            if planner.fusion.is_stored(value) {
                planner.store(value).map_err(|problem| (node.call, problem))?;
            }
        }
        let outputs = outputs.iter().map(|&value| planner.output(value).map_err(|problem| (None, problem)));
        Ok(Self { outputs: outputs.collect::<Result<_, _>>()?, storages: planner.storages, steps: planner.steps })
    }
}

impl Placed {
    fn viewed(&self, view: &View, rank: usize) -> Self {
        Self { storage: self.storage, layout: self.layout.viewed(view, rank) }
    }
}

impl Planner<'_> {
    fn output(&mut self, value: Value) -> Checked<Output> {
        let Node { op, shape, .. } = &self.nodes[value];
        if let Op::Constant(constant) = op {
            return constant.to_tensor(shape).map(Output::Known);
        }
        let storage = self.placed(value).storage;
        self.storages[storage].role = Role::Output;
        Ok(Output::Stored { storage, shape: shape.clone() })
    }

    /// Where a stored value is. A constant gets a place only once a kernel reads it.
    fn placed(&mut self, value: Value) -> Placed {
        match &self.nodes[value].op {
            Op::Constant(Constant { data, layout, .. }) => {
                Placed { storage: self.upload(Weights::plain(data)), layout: layout.clone() }
            }
            _ => self.places[&value].clone(),
        }
    }

    fn operand(&self, placed: Placed) -> Operand {
        let Storage { data_type, len, .. } = self.storages[placed.storage];
        Operand { buffer: placed.storage, element: data_type, len, layout: placed.layout }
    }

    fn upload(&mut self, weights: Weights) -> usize {
        *self.weights.entry(weights.clone()).or_insert_with(|| {
            self.storages.push(Storage {
                data_type: weights.data_type(),
                len: weights.len(),
                role: Role::Weights(weights),
            });
            self.storages.len() - 1
        })
    }

    fn allocate(&mut self, value: Value, role: Role, order: &[usize]) -> Checked<Placed> {
        let Node { data_type, shape, .. } = &self.nodes[value];
        self.storages.push(Storage { role, data_type: *data_type, len: checked_len(shape)? });
        Ok(Placed { storage: self.storages.len() - 1, layout: Layout::dense(shape, order) })
    }

    fn order(&self, value: Value) -> Vec<usize> {
        completed(&self.orders[value], self.nodes[value].shape.len())
    }

    fn store(&mut self, value: Value) -> Checked<()> {
        let node = &self.nodes[value];
        let order = self.order(value);
        let placed = match &node.op {
            Op::Constant(_) => return Ok(()),
            Op::Input(index) => self.allocate(value, Role::Input(*index), &order)?,
            Op::View(view) => self.placed(node.inputs[0]).viewed(view, node.shape.len()),
            Op::Reshape => {
                let input = node.inputs[0];
                let from = &self.nodes[node.inputs[0]].shape;
                let row_major = Vec::from_iter(0..from.len());
                let source =
                    self.copy_unless(input, &row_major, |layout| layout.reshaped(from, &node.shape).is_some())?;
                Placed {
                    layout: source.layout.reshaped(from, &node.shape).ok_or("a copy cannot be reshaped")?,
                    ..source
                }
            }
            _ => {
                let out = self.allocate(value, Role::Temporary, &order)?;
                self.compute(value, &out)?;
                out
            }
        };
        self.places.insert(value, placed);
        Ok(())
    }

    /// A value where it is if that suits, and else a copy of it in `order`.
    fn copy_unless(&mut self, value: Value, order: &[usize], suits: impl Fn(&Layout) -> bool) -> Checked<Placed> {
        let placed = self.placed(value);
        let copy = self.allocate(value, Role::Temporary, order)?;
        self.map(value, &Expression::default(), copy.clone(), order)?;
        let step = self.steps.len() - 1;
        self.steps[step].launch.is_idle |= suits(&placed.layout);
        Ok(if suits(&placed.layout) { placed } else { copy })
    }

    fn compute(&mut self, root: Value, out: &Placed) -> Checked<()> {
        let after = self.fusion.expression(Place::Root(root));
        let Some(anchor) = after.anchor else { return self.map(root, &after, out.clone(), &self.order(root)) };
        match &self.nodes[anchor].op {
            Op::Concat { axis } => self.concat(anchor, *axis, out.clone()),
            Op::Reduce(reduce) => self.reduce([anchor, root], reduce, &after, out),
            Op::Normalize { kind, axes } => self.normalize([anchor, root], *kind, axes, &after, out),
            Op::Product(product) => self.product([anchor, root], product, &after, out),
            _ => Err("a node has no kernel".to_owned()),
        }
    }

    fn map(&mut self, value: Value, expression: &Expression, out: Placed, order: &[usize]) -> Checked<()> {
        let shape = &self.nodes[value].shape;
        let mut job = Job::new(self, shape.clone(), out)?;
        let element = job.term(value, expression, &View::of(0..shape.len()))?;
        job.finish(|operation| operation.map(element, order))
    }

    fn concat(&mut self, value: Value, axis: usize, mut out: Placed) -> Checked<()> {
        for (index, &part) in self.nodes[value].inputs.iter().enumerate() {
            self.map(part, &self.fusion.expression(Place::Before(value, index)), out.clone(), &self.order(value))?;
            if let Some(step) = self.steps.last_mut() {
                step.calls.extend(self.nodes[value].call);
            }
            out.layout.offset += self.nodes[part].shape[axis] as i64 * out.layout.strides[axis];
        }
        Ok(())
    }

    fn reduce(&mut self, [anchor, root]: [Value; 2], reduce: &Reduce, after: &Expression, out: &Placed) -> Checked<()> {
        let node = &self.nodes[anchor];
        let order = self.order(anchor);
        let input = node.inputs[0];
        let rank = node.shape.len();
        let domain = [&node.shape[..], &reduce.depth].concat();
        let before = self.fusion.expression(Place::Before(anchor, 0));
        let result = View::of(0..rank);
        let walk = reduce.view.axes_along(&self.order(input));
        let pattern = match walk.last() {
            _ if reduce.is_window => Pattern::Window,
            Some(&innermost) if innermost < rank => Pattern::Across,
            _ => Pattern::Along,
        };
        let folded = Vec::from_iter(walk.into_iter().filter(|&axis| axis >= rank));
        let mut job = Job::new(self, domain.clone(), out.viewed(&result, domain.len()))?;
        let element = job.term(input, &before, &reduce.view)?;
        let finish = job.term(root, after, &result)?;
        job.finish(|operation| operation.reduce(reduce.reduction, pattern, [&order, &folded], element, finish))
    }

    fn normalize(
        &mut self,
        [anchor, root]: [Value; 2],
        kind: Normalization,
        axes: &[usize],
        after: &Expression,
        out: &Placed,
    ) -> Checked<()> {
        let node = &self.nodes[anchor];
        let (inner, outer): (Vec<_>, Vec<_>) =
            self.order(node.inputs[0]).into_iter().partition(|axis| axes.contains(axis));
        let mut job = Job::new(self, node.shape.clone(), out.clone())?;
        let whole = View::of(0..node.shape.len());
        let element = job.term(node.inputs[0], &Expression::default(), &whole)?;
        let finish = job.term(root, after, &whole)?;
        job.finish(|operation| operation.normalize(kind, [&outer, &inner], element, finish))
    }
}
