//! Adds nodes, checks their types and shapes, and folds those whose inputs are known.

use std::sync::Arc;

use gpu_algo::strided::Target;

use super::{Constant, Coordinate, Fault, Function, Node, Op, Pick, Reduce, Reduction, Value, View, broadcast, fold};
use crate::error::{Checked, ensure};
use crate::number::Number;
use crate::tensor::{MAX_LEN, MAX_RANK};
use crate::{DataType, Tensor};

pub(crate) struct Builder {
    pub(crate) nodes: Vec<Node>,
    /// The model's node that is being lowered.
    pub(crate) call: Option<usize>,
    /// There is none while the model is loaded, when all that is known is fixed.
    pub(super) target: Option<Target>,
}

impl Builder {
    pub(crate) fn for_load() -> Self {
        Self { nodes: Vec::new(), call: None, target: None }
    }

    pub(crate) fn for_device(target: Target) -> Self {
        Self { target: Some(target), ..Self::for_load() }
    }

    pub(crate) fn shape(&self, value: Value) -> &[usize] {
        &self.nodes[value].shape
    }

    pub(crate) fn rank(&self, value: Value) -> usize {
        self.shape(value).len()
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

    fn leaf(&mut self, op: Op, data_type: DataType, shape: &[usize]) -> Value {
        self.nodes.push(Node { op, inputs: Vec::new(), data_type, shape: shape.to_vec(), call: self.call });
        self.nodes.len() - 1
    }

    pub(crate) fn input(&mut self, index: usize, data_type: DataType, shape: &[usize]) -> Value {
        self.leaf(Op::Input(index), data_type, shape)
    }

    pub(crate) fn constant(&mut self, constant: Constant) -> Value {
        let data_type = constant.data.tensor.data_type();
        let shape = constant.shape.clone();
        self.leaf(Op::Constant(constant), data_type, &shape)
    }

    pub(crate) fn tensor(&mut self, tensor: Tensor) -> Value {
        self.constant(Constant::new(tensor, self.target.is_none()))
    }

    pub(crate) fn table(
        &mut self,
        data_type: DataType,
        shape: &[usize],
        numbers: impl IntoIterator<Item = Number>,
    ) -> Checked<Value> {
        Ok(self.tensor(Tensor::collect(data_type, shape, numbers)?))
    }

    /// A scalar of the type of `like`.
    pub(crate) fn scalar(&mut self, like: Value, number: impl Into<Number>) -> Checked<Value> {
        self.table(self.data_type(like), &[], [number.into()])
    }

    /// A node's shape may be larger than any tensor's, as long as it is fused into a reduction.
    pub(crate) fn add(&mut self, op: Op, inputs: &[Value], data_type: DataType, shape: &[usize]) -> Checked<Value> {
        let span =
            shape.iter().try_fold(1usize, |span, &size| span.checked_mul(size.max(1)).filter(|_| size <= MAX_LEN));
        let is_possible = span.is_some_and(|span| span as u64 <= 1 << 48) && shape.len() <= 2 * MAX_RANK;
        ensure!(is_possible, "the shape {shape:?} is over the limit of {MAX_LEN} elements and {MAX_RANK} axes");
        let node = Node { op, inputs: inputs.to_vec(), data_type, shape: shape.to_vec(), call: self.call };
        let known: Option<Vec<_>> = inputs.iter().map(|&input| self.constant_of(input)).collect();
        let Some(mut constant) = known.map(|known| fold::evaluate(&node, &known)).transpose()?.flatten() else {
            let mut types = inputs.iter().map(|&input| self.data_type(input)).chain([data_type]);
            ensure!(types.all(|ty| ty != DataType::F64), "float64 is supported only in what follows from constants");
            self.nodes.push(node);
            return Ok(self.nodes.len() - 1);
        };
        if let Some(fresh) = Arc::get_mut(&mut constant.data) {
            fresh.is_fixed = self.target.is_none();
        }
        Ok(self.constant(constant))
    }

    /// The view stays inside `value`.
    pub(crate) fn view(&mut self, value: Value, view: View, shape: &[usize]) -> Checked<Value> {
        self.add(Op::View(view), &[value], self.data_type(value), shape)
    }

    /// Axis `k` of `value` becomes `axes[k]` of `rank` axes, and the others have one element.
    pub(crate) fn spread(&mut self, value: Value, axes: &[usize], rank: usize) -> Checked<Value> {
        let mut shape = vec![1; rank];
        for (&axis, &size) in axes.iter().zip(self.shape(value)) {
            shape[axis] = size;
        }
        self.view(value, View::of(axes.iter().copied()), &shape)
    }

    /// Keeps `count` elements along an axis, which all exist.
    pub(crate) fn slice(&mut self, value: Value, axis: usize, [start, step]: [i64; 2], count: usize) -> Checked<Value> {
        let mut view = View::of(0..self.rank(value));
        let mut shape = self.shape(value).to_vec();
        let start = if count > 0 { start } else { 0 };
        let step = if count > 1 { step } else { 1 };
        view.0[axis] = Coordinate { start, steps: vec![(axis, step)] };
        shape[axis] = count;
        self.view(value, view, &shape)
    }

    pub(crate) fn expand(&mut self, value: Value, shape: &[usize]) -> Checked<Value> {
        let shape = broadcast(self.shape(value), shape)?;
        self.view(value, View::broadcast(self.shape(value), shape.len()), &shape)
    }

    pub(crate) fn reshape(&mut self, value: Value, shape: &[usize]) -> Checked<Value> {
        let from = self.shape(value);
        let len = crate::tensor::checked_len(shape)?;
        ensure!(len == from.iter().product::<usize>(), "the shape {from:?} cannot become {shape:?}");
        self.add(Op::Reshape, &[value], self.data_type(value), shape)
    }

    pub(crate) fn map(&mut self, function: Function, inputs: &[Value]) -> Checked<Value> {
        let data_type = function.result_type(&Vec::from_iter(inputs.iter().map(|&input| self.data_type(input))))?;
        let shape = inputs.iter().try_fold(Vec::new(), |shape, &input| broadcast(&shape, self.shape(input)))?;
        match self.standardized(function, inputs) {
            Some((op, input)) => self.add(op, &[input], data_type, &shape),
            None => self.add(Op::Map(function), inputs, data_type, &shape),
        }
    }

    /// Applies a function to a value and a scalar.
    pub(crate) fn map_with(&mut self, function: Function, value: Value, number: impl Into<Number>) -> Checked<Value> {
        let scalar = self.scalar(value, number)?;
        self.map(function, &[value, scalar])
    }

    pub(crate) fn cast(&mut self, value: Value, to: DataType) -> Checked<Value> {
        if self.data_type(value) == to { Ok(value) } else { self.map(Function::Cast(to), &[value]) }
    }

    /// An integer divisor, which fails the run where it is 0.
    pub(crate) fn divisor(&mut self, value: Value) -> Checked<Value> {
        if self.data_type(value).is_float() {
            return Ok(value);
        }
        let is_right = self.cast(value, DataType::Bool)?;
        self.map(Function::Check(Fault::Division), &[value, is_right])
    }

    /// Indices that may count from the end of an axis, as places in it. One that is outside fails the run.
    pub(crate) fn places(&mut self, indices: Value, size: usize) -> Checked<Value> {
        let data_type = self.data_type(indices);
        ensure!(matches!(data_type, DataType::I32 | DataType::I64), "the indices are {data_type}, not int32 or int64");
        let places = self.map_with(Function::WrapIndex, indices, size as i64)?;
        let none = self.scalar(places, -1)?;
        let is_right = self.map(Function::Less, &[none, places])?;
        self.map(Function::Check(Fault::Index { size }), &[places, is_right])
    }

    /// The kept axes have their sizes in `shape`, to which the others broadcast.
    pub(crate) fn gather(
        &mut self,
        data: Value,
        picks: Vec<Pick>,
        outside: Option<Value>,
        places: &[Value],
        shape: &[usize],
    ) -> Checked<Value> {
        let outside = outside.map_or_else(|| self.scalar(data, 0), Ok)?;
        let data_type = Function::Equal
            .result_type(&[self.data_type(data), self.data_type(outside)])
            .and(Ok(self.data_type(data)))?;
        if let Some(result) = self.gather_in_parts(data, &picks, outside, places, shape)? {
            return Ok(result);
        }
        self.add(Op::Gather(picks), &[&[data, outside], places].concat(), data_type, shape)
    }

    /// Resamples axes of `data`. Each has its new size, and the place that each new coordinate takes.
    pub(crate) fn resample<'a>(
        &mut self,
        data: Value,
        outside: Option<Value>,
        axes: impl IntoIterator<Item = (usize, usize, Box<dyn Fn(i64) -> i64 + 'a>)>,
    ) -> Checked<Value> {
        let mut shape = self.shape(data).to_vec();
        let mut axes = Vec::from_iter(axes);
        let mut picks = Vec::from_iter((0..shape.len()).map(Pick::Kept));
        let mut places = Vec::new();
        axes.sort_by_key(|axis| axis.0);
        for &(axis, size, _) in &axes {
            shape[axis] = size;
        }
        crate::tensor::checked_len(&shape)?;
        for (axis, size, place) in axes {
            let table =
                self.table(DataType::I32, &[size], (0..).map(|at| place(at).clamp(-1, MAX_LEN as i64).into()))?;
            places.push(self.spread(table, &[axis], shape.len())?);
            picks[axis] = Pick::Indexed(vec![axis]);
        }
        if places.is_empty() { Ok(data) } else { self.gather(data, picks, outside, &places, &shape) }
    }

    /// `axes` are sorted and distinct.
    pub(crate) fn reduce(&mut self, value: Value, reduction: Reduction, axes: &[usize], keeps: bool) -> Checked<Value> {
        self.fold(value, reduction, axes, keeps, false)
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
            shape.extend(if folded.is_some() { keeps.then_some(1) } else { Some(size) });
        }
        let depth: Vec<_> = axes.iter().map(|&axis| from[axis]).collect();
        let is_position = matches!(reduction, Reduction::ArgExtreme { .. });
        ensure!(!is_position || !depth.contains(&0), "an empty axis has no extreme");
        let op = Op::Reduce(Reduce { reduction, depth, view: View::of(view), is_window });
        self.add(op, &[value], if is_position { DataType::I64 } else { element }, &shape)
    }
}
