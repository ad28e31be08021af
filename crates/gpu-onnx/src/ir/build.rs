//! Adds nodes, checks their types and shapes, and folds those whose inputs are known.

use std::collections::HashMap;

use gpu_algo::strided::{Machine, Target};

use super::fold::Folding;
use super::{
    Coded, Constant, Coordinate, Function, Node, Op, Reduce, Reduction, Routine, Size, Value, View, broadcast,
};
use crate::error::{Checked, ensure};
use crate::number::Number;
use crate::plan::Destination;
use crate::tensor::{MAX_LEN, MAX_RANK, checked_len};
use crate::{DataType, Tensor};

#[derive(Default)]
pub(crate) struct Builder {
    pub(crate) nodes: Vec<Node>,
    /// The model's node that is being lowered.
    pub(crate) call: Option<usize>,
    /// Whether planning needs that node's values, so that the host computes them even if the plan then suits fewer runs.
    pub(crate) must_fold: bool,
    /// The number of the run, which random numbers depend on.
    pub(crate) run_number: Option<Size>,
    /// There is none while the model is loaded, when all that is known is fixed.
    pub(super) target: Option<Target>,
    pub(super) machine: Machine,
    pub(super) is_sealed: bool,
    /// The 16-bit float of the operator that is being lowered, if it has one, and the first node that it made.
    pub(crate) narrow_call: Option<(DataType, Value)>,
    /// The `float32` values that are stored as a 16-bit float, since the model gives them that type.
    pub(crate) stored_narrow: HashMap<Value, DataType>,
    /// For a 16-bit float that an operator has computed, the `float32` that it was rounded from.
    pub(super) unrounded: HashMap<Value, Value>,
    /// The values that are quantized weights.
    pub(super) coded: HashMap<Value, Coded>,
    /// The operands of each plain matrix product.
    pub(super) matrix_products: HashMap<Value, [Value; 2]>,
}

impl Builder {
    pub(crate) fn for_load() -> Self {
        Self::default()
    }

    pub(crate) fn for_device(Destination { target, machine, is_sealed }: Destination) -> Self {
        Self { target: Some(target), machine, is_sealed, ..Self::default() }
    }

    pub(crate) fn shape(&self, value: Value) -> &[Size] {
        &self.nodes[value].shape
    }

    pub(crate) fn rank(&self, value: Value) -> usize {
        self.shape(value).len()
    }

    pub(crate) fn len(&self, value: Value) -> Size {
        self.shape(value).iter().product()
    }

    pub(crate) fn data_type(&self, value: Value) -> DataType {
        self.nodes[value].data_type
    }

    pub(crate) fn constant_of(&self, value: Value) -> Option<&Constant> {
        if let Op::Constant(constant) = &self.nodes[value].op { Some(constant) } else { None }
    }

    /// Its value, if that is one number which no input changes.
    pub(crate) fn fixed_scalar(&self, value: Value) -> Option<Number> {
        self.constant_of(value).filter(|constant| constant.data.is_fixed)?.scalar()
    }

    /// Adds a node as it is.
    pub(crate) fn push(&mut self, op: Op, inputs: &[Value], data_type: DataType, shape: &[Size]) -> Value {
        self.nodes.push(Node { op, inputs: inputs.to_vec(), data_type, shape: shape.to_vec(), call: self.call });
        self.nodes.len() - 1
    }

    pub(crate) fn constant(&mut self, constant: Constant) -> Value {
        let data_type = constant.data_type();
        let shape = constant.shape.clone();
        self.push(Op::Constant(constant), &[], data_type, &shape)
    }

    pub(crate) fn tensor(&mut self, tensor: Tensor) -> Value {
        self.constant(Constant::new(tensor, self.target.is_none()))
    }

    /// A constant of these numbers. The plan then requires its shape.
    pub(crate) fn table<N: Into<Number>>(
        &mut self,
        data_type: DataType,
        shape: &[Size],
        numbers: impl IntoIterator<Item = N>,
    ) -> Checked<Value> {
        checked_len(shape)?;
        let constant = Constant::collect(data_type, shape, numbers.into_iter().map(Into::into), self.target.is_none())?;
        Ok(self.constant(constant))
    }

    /// A scalar of the type of `like`.
    pub(crate) fn scalar(&mut self, like: Value, number: impl Into<Number>) -> Checked<Value> {
        self.table(self.data_type(like), &[], [number])
    }

    /// One number everywhere.
    pub(crate) fn filled(&mut self, data_type: DataType, shape: &[Size], number: impl Into<Number>) -> Checked<Value> {
        let scalar = self.table(data_type, &[], [number])?;
        self.expand(scalar, shape)
    }

    /// A node's shape may be larger than any tensor's, as long as it is fused into a reduction.
    pub(crate) fn node(&mut self, op: Op, inputs: &[Value], data_type: DataType, shape: &[Size]) -> Checked<Value> {
        const MAX_SPAN: i64 = 1 << 48;
        let span = shape.iter().fold(1i64, |span, size| span.saturating_mul(size.now().max(1)));
        let is_possible = shape.iter().all(|&size| size.is_within(0, MAX_LEN));
        ensure!(
            is_possible && span <= MAX_SPAN && shape.len() <= 2 * MAX_RANK,
            "the shape {shape:?} is over the limit of {MAX_LEN} elements and {MAX_RANK} axes"
        );
        let value = self.push(op, inputs, data_type, shape);
        let known: Option<Vec<_>> = inputs.iter().map(|&input| self.constant_of(input)).collect();
        let Some(inputs) = &known else { return Ok(value) };
        // A cast of weights is as fixed as they are.
        let is_cast_weight = matches!(self.nodes[value].op, Op::Map(Function::Cast(_)))
            && inputs[0].data.is_fixed
            && (inputs[0].data.len == 1 || self.len(value).is(inputs[0].data.len));
        let folding = Folding { node: &self.nodes[value], inputs, is_fixed: self.target.is_none() || is_cast_weight };
        if let Some(constant) = folding.evaluate(self.must_fold)? {
            self.nodes.pop();
            self.constant(constant);
        }
        Ok(value)
    }

    /// The view stays inside `value`.
    pub(crate) fn view(&mut self, value: Value, view: View, shape: &[Size]) -> Checked<Value> {
        let coded = self.coded.get(&value).map(|coded| coded.viewed(&view, shape));
        let viewed =
            self.rearranged(value, &|b, value| b.node(Op::View(view.clone()), &[value], b.data_type(value), shape))?;
        self.coded.extend(coded.map(|coded| (viewed, coded)));
        Ok(viewed)
    }

    /// Axis `k` of `value` becomes `axes[k]` of `rank` axes, and the others have one element.
    pub(crate) fn spread(&mut self, value: Value, axes: &[usize], rank: usize) -> Checked<Value> {
        let mut shape = vec![Size::ONE; rank];
        for (&axis, &size) in axes.iter().zip(self.shape(value)) {
            shape[axis] = size;
        }
        self.view(value, View::of(axes.iter().copied()), &shape)
    }

    /// Axis `k` of the result is axis `order[k]` of `value`.
    pub(crate) fn transpose(&mut self, value: Value, order: &[usize]) -> Checked<Value> {
        let mut places = vec![0; order.len()];
        for (place, &axis) in order.iter().enumerate() {
            places[axis] = place;
        }
        self.spread(value, &places, order.len())
    }

    /// Moves an axis, and keeps the order of the others.
    pub(crate) fn move_axis(&mut self, value: Value, from: usize, to: usize) -> Checked<Value> {
        let mut order = Vec::from_iter((0..self.rank(value)).filter(|&axis| axis != from));
        order.insert(to, from);
        self.transpose(value, &order)
    }

    /// Adds an axis of one element.
    pub(crate) fn unsqueeze(&mut self, value: Value, axis: usize) -> Checked<Value> {
        let rank = self.rank(value) + 1;
        self.spread(value, &Vec::from_iter((0..rank).filter(|&other| other != axis)), rank)
    }

    /// Keeps `count` elements along an axis, which all exist.
    pub(crate) fn slice(
        &mut self,
        value: Value,
        axis: usize,
        start: impl Into<Size>,
        count: impl Into<Size>,
    ) -> Checked<Value> {
        self.stride(value, Coordinate::stepping(start, axis, 1), count.into())
    }

    /// The same along the one axis of a coordinate.
    pub(crate) fn stride(&mut self, value: Value, coordinate: Coordinate, count: Size) -> Checked<Value> {
        let axis = coordinate.steps[0].0;
        let mut view = View::of(0..self.rank(value));
        let mut shape = self.shape(value).to_vec();
        view.0[axis] = coordinate;
        shape[axis] = count;
        self.view(value, view, &shape)
    }

    /// Keeps one element along an axis, which exists, and drops the axis.
    pub(crate) fn at(&mut self, value: Value, axis: usize, place: impl Into<Size>) -> Checked<Value> {
        let mut shape = self.shape(value).to_vec();
        shape.remove(axis);
        let mut view = View::of(0..shape.len());
        view.0.insert(axis, Coordinate::at(place));
        self.view(value, view, &shape)
    }

    pub(crate) fn reverse(&mut self, value: Value, axis: usize) -> Checked<Value> {
        let size = self.shape(value)[axis];
        self.stride(value, Coordinate::stepping(size - 1, axis, -1), size)
    }

    /// Makes an axis two, the inner one of `inner` elements.
    pub(crate) fn split_axis(&mut self, value: Value, axis: usize, outer: Size, inner: Size) -> Checked<Value> {
        let mut shape = self.shape(value).to_vec();
        ensure!(outer * inner == shape[axis], "an axis of the shape {shape:?} cannot become {outer} by {inner}");
        shape.splice(axis..=axis, [outer, inner]);
        let mut view = View::of((0..shape.len()).filter(|&other| other != axis + 1));
        view.0[axis].steps = vec![(axis, inner), (axis + 1, Size::ONE)];
        self.view(value, view, &shape)
    }

    /// Makes an axis and the next one.
    pub(crate) fn merge_axes(&mut self, value: Value, axis: usize) -> Checked<Value> {
        let mut shape = self.shape(value).to_vec();
        shape[axis] = shape[axis] * shape[axis + 1];
        shape.remove(axis + 1);
        self.reshape(value, &shape)
    }

    pub(crate) fn expand(&mut self, value: Value, shape: &[Size]) -> Checked<Value> {
        let shape = broadcast(self.shape(value), shape)?;
        self.view(value, View::broadcast(self.shape(value), &shape), &shape)
    }

    pub(crate) fn reshape(&mut self, value: Value, shape: &[Size]) -> Checked<Value> {
        let from = self.shape(value);
        ensure!(checked_len(shape)? == self.len(value), "the shape {from:?} cannot become {shape:?}");
        if from.len() == shape.len() && from.iter().zip(shape).all(|(from, &to)| from.is(to)) {
            return Ok(value);
        }
        self.rearranged(value, &|b, value| b.node(Op::Reshape, &[value], b.data_type(value), shape))
    }

    pub(crate) fn flatten(&mut self, value: Value) -> Checked<Value> {
        self.reshape(value, &[self.len(value)])
    }

    pub(crate) fn concat(&mut self, parts: &[Value], axis: usize) -> Checked<Value> {
        let first = self.shape(parts[0]);
        let data_type = self.data_type(parts[0]);
        let mut shape = first.to_vec();
        for &part in &parts[1..] {
            let next = self.shape(part);
            let agrees = |other: usize| other == axis || next[other] == first[other];
            let fits = next.len() == first.len() && (0..first.len()).all(agrees);
            ensure!(fits, "the shapes {first:?} and {next:?} cannot be joined along axis {axis}");
            ensure!(self.data_type(part) == data_type, "it cannot combine {data_type} with {}", self.data_type(part));
            // The last part is what a cache grows by, and its sizes are those that the rest of the run has.
            let joined = shape[axis] + next[axis];
            shape = next.to_vec();
            shape[axis] = joined;
        }
        if let Some(turned) = self.as_rotation(parts, axis)? {
            return Ok(turned);
        }
        self.node(Op::Concat { axis }, parts, data_type, &shape)
    }

    pub(crate) fn map(&mut self, function: Function, inputs: &[Value]) -> Checked<Value> {
        let data_type = function.result_type(&Vec::from_iter(inputs.iter().map(|&input| self.data_type(input))))?;
        let shape = inputs.iter().try_fold(Vec::new(), |shape, &input| broadcast(&shape, self.shape(input)))?;
        match self.normalization(function, inputs) {
            Some((op, input)) => self.node(op, &[input], data_type, &shape),
            None => self.node(Op::Map(function), inputs, data_type, &shape),
        }
    }

    pub(crate) fn scan(&mut self, value: Value, reduction: Reduction, axis: usize) -> Checked<Value> {
        let shape = self.shape(value).to_vec();
        let data_type = Function::Add.result_type(&[self.data_type(value)])?;
        self.node(Op::Scan { reduction, axis }, &[value], data_type, &shape)
    }

    pub(crate) fn routine(&mut self, routine: Routine, inputs: &[Value]) -> Checked<Value> {
        let (data_type, shape) = routine.result();
        checked_len(&shape)?;
        self.node(Op::Routine(routine), inputs, data_type, &shape)
    }

    /// `axes` are sorted and distinct.
    pub(crate) fn reduce(&mut self, value: Value, reduction: Reduction, axes: &[usize], keeps: bool) -> Checked<Value> {
        self.fold(value, reduction, axes, keeps, false)
    }

    /// Folds all elements, first along the last axis so that many blocks share the work. The fold is its own total.
    pub(crate) fn reduce_all(&mut self, mut value: Value, reduction: Reduction) -> Checked<Value> {
        if self.rank(value) > 1 {
            value = self.reduce(value, reduction, &[self.rank(value) - 1], false)?;
        }
        self.reduce(value, reduction, &Vec::from_iter(0..self.rank(value)), false)
    }

    /// Folds the axes from `rank` on, which have few elements.
    pub(crate) fn reduce_window(&mut self, value: Value, reduction: Reduction, rank: usize) -> Checked<Value> {
        self.fold(value, reduction, &Vec::from_iter(rank..self.rank(value)), false, true)
    }

    fn fold(
        &mut self,
        value: Value,
        reduction: Reduction,
        axes: &[usize],
        keeps: bool,
        is_window: bool,
    ) -> Checked<Value> {
        let from = self.shape(value);
        let element = self.data_type(value);
        let takes_bool = matches!(reduction, Reduction::Min | Reduction::Max);
        ensure!(element != DataType::Bool || takes_bool, "it cannot take bool");
        let rank = from.len() - if keeps { 0 } else { axes.len() };
        let mut shape = Vec::new();
        let mut view = Vec::new();
        for (axis, &size) in from.iter().enumerate() {
            let folded = axes.iter().position(|&folded| folded == axis);
            view.push(folded.map_or(shape.len(), |index| rank + index));
            shape.extend(if folded.is_some() { keeps.then_some(Size::ONE) } else { Some(size) });
        }
        let depth: Vec<_> = axes.iter().map(|&axis| from[axis]).collect();
        let is_position = matches!(reduction, Reduction::ArgExtreme { .. });
        ensure!(!is_position || !depth.contains(&Size::ZERO), "an empty axis has no extreme");
        let op = Op::Reduce(Reduce { reduction, depth, view: View::of(view), is_window });
        self.node(op, &[value], if is_position { DataType::I64 } else { element }, &shape)
    }
}
