//! Turns nodes into launches, and the buffers between them. It needs no device.

pub(crate) mod copy_rows;
mod families;
mod fuse;
mod job;
mod order;
mod packing;
mod product;
mod program;
mod twins;
mod weights;

use std::collections::HashMap;

use gpu_algo::strided::{Machine, Operand, Target};

use self::fuse::{Expression, Fusion, Place};
use self::job::Job;
use self::order::completed;
use self::program::{Cache, Known};
pub(crate) use self::program::{Output, Program, Role, Step, Storage, Work};
pub(crate) use self::weights::Weights;
use crate::DataType;
use crate::error::Checked;
use crate::ir::{Builder, Constant, Function, Layout, Node, Op, Size, Value, View};
use crate::tensor::checked_len;

/// An output of a stage.
pub(crate) struct Wanted {
    pub(crate) value: Value,
    /// Whether it may come back as an input, and so is worth growing in place.
    pub(crate) may_grow: bool,
}

/// What a program is planned for.
#[derive(Clone, Copy)]
pub(crate) struct Destination {
    pub(crate) target: Target,
    pub(crate) machine: Machine,
    /// Whether its kernels are listed or taken from a list, and so have to be the same in every plan of the model.
    pub(crate) is_sealed: bool,
}

#[derive(Clone)]
struct Placed {
    storage: usize,
    layout: Layout,
}

struct Planner<'a> {
    nodes: &'a [Node],
    target: Target,
    machine: Machine,
    tailors: bool,
    stored_narrow: &'a HashMap<Value, DataType>,
    fusion: Fusion,
    orders: Vec<Vec<usize>>,
    places: HashMap<Value, Placed>,
    first_twins: Vec<Value>,
    /// What has been computed, by its first twin, its order in memory and the type that it is stored as.
    computed: HashMap<(Value, Vec<usize>, DataType), Placed>,
    /// The storage of each output of a user's kernel.
    parts: HashMap<Value, Vec<usize>>,
    /// The concatenations that are caches.
    caches: Vec<Value>,
    weights: HashMap<Weights, usize>,
    program: Program,
}

impl Program {
    /// An error comes with the model's node.
    pub(crate) fn new(
        builder: &mut Builder,
        wanted: &[Wanted],
        destination: Destination,
    ) -> Result<Self, (Option<usize>, String)> {
        let caches =
            Vec::from_iter(wanted.iter().filter(|wanted| is_cache(&builder.nodes, wanted)).map(|wanted| wanted.value));
        let mut output = |value: Value| {
            let Node { op, data_type, shape, .. } = &builder.nodes[value];
            let is_final = match op {
                Op::Input(_) | Op::Sequence(_) => true,
                Op::Constant(constant) => constant.has_fixed_layout(),
                _ => caches.contains(&value),
            };
            // A copy is in row-major order and has memory of its own. It is fused with what makes the value.
            let (data_type, shape) = (*data_type, shape.clone());
            if is_final { value } else { builder.push(Op::Map(Function::Copy), &[value], data_type, &shape) }
        };
        let outputs = Vec::from_iter(wanted.iter().map(|wanted| output(wanted.value)));

        let nodes = &builder.nodes[..];
        let fusion = Fusion::new(nodes, &outputs);
        let mut planner = Planner {
            nodes,
            target: destination.target,
            machine: destination.machine,
            stored_narrow: &builder.stored_narrow,
            tailors: !destination.is_sealed,
            orders: order::orders(nodes, &fusion, &outputs),
            fusion,
            places: HashMap::new(),
            first_twins: twins::first_twins(nodes),
            computed: HashMap::new(),
            parts: HashMap::new(),
            caches,
            weights: HashMap::new(),
            program: Self::default(),
        };
        for (value, node) in nodes.iter().enumerate() {
            if planner.fusion.is_stored(value) {
                planner.store(value).map_err(|problem| (node.call, problem))?;
            }
        }
        let outputs = outputs.iter().map(|&value| planner.output(value).map_err(|problem| (None, problem)));
        planner.program.outputs = outputs.collect::<Result<_, _>>()?;
        planner.program.find_lifetimes();
        Ok(planner.program)
    }
}

fn is_cache(nodes: &[Node], wanted: &Wanted) -> bool {
    let node = &nodes[wanted.value];
    let Op::Concat { axis } = node.op else { return false };
    let past = &nodes[node.inputs[0]];
    wanted.may_grow && matches!(past.op, Op::Input(_)) && past.shape[axis].fixed().is_none()
}

impl Placed {
    fn viewed(&self, view: &View, rank: usize) -> Self {
        Self { storage: self.storage, layout: self.layout.viewed(view, rank) }
    }
}

impl Planner<'_> {
    fn output(&mut self, value: Value) -> Checked<Output> {
        let Node { op, shape, .. } = &self.nodes[value];
        Ok(match op {
            Op::Input(index) | Op::Sequence(index) => Output::Input(*index),
            Op::Constant(constant) => Output::Known(Known(constant.copied(shape, false)?)),
            _ => {
                let storage = self.placed(value).storage;
                self.program.storages[storage].role = Role::Output;
                Output::Stored { storage, shape: shape.clone() }
            }
        })
    }

    /// Where a stored value is. A constant gets a place only once a kernel reads it.
    fn placed(&mut self, value: Value) -> Placed {
        let Op::Constant(Constant { data, layout, .. }) = &self.nodes[value].op else {
            return self.places[&value].clone();
        };
        let storage = match data.varying.is_empty() {
            true => self.upload(Weights::plain(data)),
            false => self.add_storage(Role::Varying(data.clone()), data.data_type, data.len.into()),
        };
        Placed { storage, layout: layout.clone() }
    }

    fn operand(&self, placed: Placed) -> Operand {
        let Storage { data_type, is_nibbles, len, .. } = self.program.storages[placed.storage];
        Operand { buffer: placed.storage, element: data_type, is_nibbles, len, layout: placed.layout }
    }

    fn upload(&mut self, weights: Weights) -> usize {
        if let Some(&storage) = self.weights.get(&weights) {
            return storage;
        }
        let storage = self.add_storage(Role::Weights(weights.clone()), weights.data_type(), weights.len().into());
        self.program.storages[storage].is_nibbles = weights.is_nibbles();
        self.weights.insert(weights, storage);
        storage
    }

    fn add_storage(&mut self, role: Role, data_type: DataType, len: Size) -> usize {
        self.program.storages.push(Storage { role, data_type, is_nibbles: false, len, is_used: false });
        self.program.storages.len() - 1
    }

    fn allocate(&mut self, value: Value, role: Role, order: &[usize], data_type: DataType) -> Checked<Placed> {
        let shape = &self.nodes[value].shape;
        Ok(Placed {
            storage: self.add_storage(role, data_type, checked_len(shape)?),
            layout: Layout::dense(shape, order),
        })
    }

    fn add_step(&mut self, work: Work, calls: Vec<usize>, fault_calls: Vec<Option<usize>>) {
        self.program.steps.push(Step { work, is_spare: false, frees: Vec::new(), fault_calls, calls });
    }

    fn order(&self, value: Value) -> Vec<usize> {
        completed(&self.orders[value], self.nodes[value].shape.len())
    }

    fn store(&mut self, value: Value) -> Checked<()> {
        let node = &self.nodes[value];
        let order = self.order(value);
        let placed = match &node.op {
            Op::Constant(_) | Op::Sequence(_) => return Ok(()),
            Op::Custom(planned) => return self.custom(value, planned),
            Op::Part(index) => {
                Placed { storage: self.parts[&node.inputs[0]][*index], layout: Layout::row_major(&node.shape) }
            }
            Op::Input(index) => self.allocate(value, Role::Input(*index), &order, node.data_type)?,
            Op::Either(index) => self.placed(node.inputs[*index]),
            Op::View(view) => self.placed(node.inputs[0]).viewed(view, node.shape.len()),
            Op::Reshape => {
                let input = node.inputs[0];
                let from = &self.nodes[input].shape;
                let row_major = Vec::from_iter(0..from.len());
                let source =
                    self.copy_unless(input, &row_major, |layout| layout.reshaped(from, &node.shape).is_some())?;
                Placed {
                    layout: source.layout.reshaped(from, &node.shape).ok_or("a copy cannot be reshaped")?,
                    ..source
                }
            }
            Op::Concat { axis } if self.caches.contains(&value) => self.cache(value, *axis)?,
            _ => self.compute_once(value, order)?,
        };
        self.places.insert(value, placed);
        Ok(())
    }

    fn compute_once(&mut self, value: Value, order: Vec<usize>) -> Checked<Placed> {
        let data_type = self.stored_narrow.get(&value).copied().unwrap_or(self.nodes[value].data_type);
        let key = (self.first_twins[value], order, data_type);
        if let Some(twin) = self.computed.get(&key) {
            return Ok(twin.clone());
        }
        let out = self.allocate(value, Role::Temporary, &key.1, data_type)?;
        self.compute(value, &out)?;
        self.computed.insert(key, out.clone());
        Ok(out)
    }

    fn cache(&mut self, value: Value, axis: usize) -> Checked<Placed> {
        let Node { inputs, data_type, shape, .. } = &self.nodes[value];
        let Op::Input(input) = self.nodes[inputs[0]].op else { return Err("a cache grows from no input".to_owned()) };
        let mut room = shape.clone();
        room[axis] = Size::variable(shape[axis].now());
        let storage = self.add_storage(Role::Output, *data_type, room.iter().product());
        self.program.caches.push(Cache { storage, input, axis, shape: shape.clone() });
        let out = Placed { storage, layout: Layout::row_major(&room) };
        self.concat(value, axis, 1, out.clone())?;
        Ok(out)
    }

    /// A value where it is if that suits, and else a copy of it in `order`.
    ///
    /// The copy is planned either way, so that the same kernels serve all lengths.
    fn copy_unless(&mut self, value: Value, order: &[usize], suits: impl Fn(&Layout) -> bool) -> Checked<Placed> {
        let storage = self.placed(value).storage;
        self.copy_as_unless(value, order, self.program.storages[storage].data_type, suits)
    }

    /// The same, for a use that needs the value to be stored as this type.
    fn copy_as_unless(
        &mut self,
        value: Value,
        order: &[usize],
        wanted: DataType,
        suits: impl Fn(&Layout) -> bool,
    ) -> Checked<Placed> {
        let placed = self.placed(value);
        let copy = self.allocate(value, Role::Temporary, order, wanted)?;
        self.map(value, &Expression::default(), copy.clone(), order)?;
        let Storage { data_type, is_nibbles, .. } = self.program.storages[placed.storage];
        Ok(if suits(&placed.layout) && !is_nibbles && data_type == wanted { placed } else { copy })
    }

    /// A value in row-major order from the start of its storage.
    fn dense(&mut self, value: Value) -> Checked<Placed> {
        let shape = &self.nodes[value].shape;
        let is_dense = |layout: &Layout| layout.offset.is(0) && layout.is_row_major(shape);
        self.copy_as_unless(value, &Vec::from_iter(0..shape.len()), self.nodes[value].data_type, is_dense)
    }

    fn compute(&mut self, root: Value, out: &Placed) -> Checked<()> {
        let after = self.fusion.expression(Place::Root(root));
        let Some(anchor) = after.anchor else { return self.map(root, &after, out.clone(), &self.order(root)) };
        match &self.nodes[anchor].op {
            Op::Concat { axis } => self.concat(anchor, *axis, 0, out.clone()),
            Op::Reduce(reduce) => self.reduce([anchor, root], reduce, &after, out),
            Op::Scan { reduction, axis } => self.scan(anchor, *reduction, *axis, out),
            Op::Scatter(scatter) => self.scatter(anchor, scatter, out),
            Op::Normalize { kind, axes } => self.normalize([anchor, root], *kind, axes, &after, out),
            Op::Product(product) => self.product([anchor, root], product, &after, out),
            Op::Attention(attending) => self.attention(anchor, *attending, out),
            Op::Routine(routine) => self.routine(anchor, routine, out),
            _ => Err("a node has no kernel".to_owned()),
        }
    }

    fn map(&mut self, value: Value, expression: &Expression, out: Placed, order: &[usize]) -> Checked<()> {
        let shape = &self.nodes[value].shape;
        let mut job = Job::new(self, shape.clone(), out);
        let element = job.stored(value, expression, &View::of(0..shape.len()))?;
        job.finish(|operation| Ok(operation.map(element, order)))
    }
}
