//! ONNX's operators, a module for each family. Attributes are read at load, and shapes when a run is planned.

mod attributes;
pub(crate) mod branch;
mod convolution;
mod einsum;
mod elementwise;
mod gather;
mod generate;
mod matrix;
mod normalization;
mod pieces;
mod pool;
mod reduce;
mod resize;
mod scan;
mod scatter;
mod shape;
mod window;

use std::ops::{Index, RangeInclusive};
use std::sync::Arc;

pub(crate) use self::attributes::Attributes;
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Value};
use crate::number::Number;

pub(crate) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let families = [
        convolution::find,
        einsum::find,
        elementwise::find,
        gather::find,
        generate::find,
        matrix::find,
        normalization::find,
        pieces::find,
        pool::find,
        reduce::find,
        resize::find,
        scan::find,
        scatter::find,
        shape::find,
    ];
    families.into_iter().find_map(|find| find(op_type, attributes))
}

type Lowering = dyn Fn(&mut Builder, &Arguments) -> Checked<Vec<Value>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Operator {
    /// How many it takes. The first are never left out.
    pub(crate) inputs: RangeInclusive<usize>,
    pub(crate) outputs: usize,
    /// The inputs whose values it needs while a run is planned.
    pub(crate) host_inputs: &'static [usize],
    pub(crate) hosting: Hosting,
    pub(crate) lower: Arc<Lowering>,
}

/// Whether the host can compute an operator's results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hosting {
    Never,
    /// From the values of this many inputs, and the types and shapes of the others.
    FromFirst(usize),
}

/// Any number of inputs.
const MANY: RangeInclusive<usize> = 1..=usize::MAX;

impl Operator {
    fn new(
        inputs: RangeInclusive<usize>,
        lower: impl Fn(&mut Builder, &Arguments) -> Checked<Value> + Send + Sync + 'static,
    ) -> Self {
        Self::with_outputs(inputs, 1, move |builder, arguments| Ok(vec![lower(builder, arguments)?]))
    }

    fn with_outputs(
        inputs: RangeInclusive<usize>,
        outputs: usize,
        lower: impl Fn(&mut Builder, &Arguments) -> Checked<Vec<Value>> + Send + Sync + 'static,
    ) -> Self {
        Self { inputs, outputs, host_inputs: &[], hosting: Hosting::FromFirst(usize::MAX), lower: Arc::new(lower) }
    }

    fn reading(self, host_inputs: &'static [usize]) -> Self {
        Self { host_inputs, ..self }
    }

    fn hosted(self, hosting: Hosting) -> Self {
        Self { hosting, ..self }
    }
}

/// A node's inputs. Indexing is for those that are never left out.
pub(crate) struct Arguments(pub(crate) Vec<Option<Value>>);

impl Index<usize> for Arguments {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.0[index].as_ref().expect("required inputs are counted at load")
    }
}

impl Arguments {
    fn get(&self, index: usize) -> Option<Value> {
        self.0.get(index).copied().flatten()
    }

    fn all(&self) -> Vec<Value> {
        self.0.iter().flatten().copied().collect()
    }

    /// The values of a host input, which is a short list.
    fn numbers(&self, builder: &Builder, index: usize) -> Checked<Option<Vec<Number>>> {
        let Some(value) = self.get(index) else { return Ok(None) };
        let constant =
            builder.constant_of(value).ok_or_else(|| format!("input {index} is known only on the device"))?;
        let len: usize = constant.shape.iter().product();
        ensure!(len <= 1 << 16, "input {index} should be a short list, but has the shape {:?}", constant.shape);
        Ok(Some(constant.numbers().collect()))
    }

    fn integers(&self, builder: &Builder, index: usize) -> Checked<Option<Vec<i64>>> {
        let is_float = self.get(index).is_some_and(|value| builder.data_type(value).is_float());
        ensure!(!is_float, "input {index} should hold integers, not floats");
        Ok(self.numbers(builder, index)?.map(|numbers| numbers.into_iter().map(Number::integer).collect()))
    }

    fn floats(&self, builder: &Builder, index: usize) -> Checked<Vec<f32>> {
        Ok(self.numbers(builder, index)?.into_iter().flatten().map(Number::single).collect())
    }

    /// A list that older opsets have as an attribute.
    fn integers_or(&self, builder: &Builder, index: usize, attribute: &Option<Vec<i64>>) -> Checked<Option<Vec<i64>>> {
        Ok(self.integers(builder, index)?.or_else(|| attribute.clone()))
    }
}

/// An axis that may count from the end.
fn axis_of(axis: i64, rank: usize) -> Checked<usize> {
    let rank = rank as i64;
    ensure!((-rank..rank).contains(&axis), "there is no axis {axis} among {rank}");
    Ok(axis.rem_euclid(rank) as usize)
}

/// Distinct axes, in the order given.
fn axes_of(axes: &[i64], rank: usize) -> Checked<Vec<usize>> {
    let mut found = Vec::new();
    for &axis in axes {
        let axis = axis_of(axis, rank)?;
        ensure!(!found.contains(&axis), "the axes {axes:?} have one twice");
        found.push(axis);
    }
    Ok(found)
}

fn sizes_of(sizes: &[i64]) -> Checked<Vec<usize>> {
    let size = |&size: &i64| usize::try_from(size).ok().filter(|&size| size <= crate::tensor::MAX_LEN);
    sizes.iter().map(size).collect::<Option<_>>().ok_or_else(|| format!("{sizes:?} has a negative or a huge size"))
}

/// Checks that `value` broadcasts to `shape`, and not beyond it.
fn fitted(builder: &Builder, value: Value, shape: &[usize]) -> Checked<Value> {
    let from = builder.shape(value);
    ensure!(crate::ir::broadcast(from, shape)? == shape, "the shape {from:?} cannot be broadcast to {shape:?}");
    Ok(value)
}

/// A list with an element for each channel, as it broadcasts to `shape`.
fn per_channel(builder: &mut Builder, value: Value, shape: &[usize]) -> Checked<Value> {
    let from = builder.shape(value);
    let channels = shape.get(1).copied().unwrap_or(1);
    ensure!(from == [channels], "an input has the shape {from:?}, but there are {channels} channels");
    builder.spread(value, &[0], shape.len().saturating_sub(1).max(1))
}

fn floats_only(builder: &Builder, value: Value) -> Checked<Value> {
    ensure!(builder.data_type(value) == DataType::F32, "it cannot take {}", builder.data_type(value));
    Ok(value)
}
