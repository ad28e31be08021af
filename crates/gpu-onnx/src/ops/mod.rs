//! ONNX's operators, a module for each family. Attributes are read at load, and shapes when a run is planned.

mod activation;
mod arguments;
mod attention;
mod attributes;
mod blocks;
pub(crate) mod branch;
mod control;
mod convolution;
pub(crate) mod custom;
mod einsum;
mod elementwise;
mod gather;
mod generate;
mod loss;
mod matrix;
pub(crate) mod microsoft;
mod normalization;
mod operator;
mod pieces;
mod pool;
mod quantized;
mod random;
mod recurrent;
mod reduce;
mod resize;
mod rotary;
mod sample;
mod scan;
mod scatter;
mod select;
mod shape;
mod signal;
mod sort;
mod window;

pub(crate) use self::arguments::Arguments;
pub(crate) use self::attributes::Attributes;
use self::operator::MANY;
pub(crate) use self::operator::{Action, Hosting, Operator};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Size, Value};
use crate::tensor::MAX_LEN;

type Family = fn(&str, &mut Attributes) -> Option<Operator>;

/// The families that calculate, which they do on 16-bit floats as on `float32`.
const CALCULATING: &[Family] = &[
    activation::find,
    convolution::find,
    einsum::find,
    elementwise::find,
    loss::find,
    matrix::find,
    normalization::find,
    pool::find,
    recurrent::find,
    reduce::find,
    resize::find,
    sample::find,
    scan::find,
    signal::find,
    sort::find,
];

/// The families that move elements as they are, or that see to 16-bit floats themselves.
const MOVING: &[Family] = &[
    attention::find,
    blocks::find,
    control::find,
    elementwise::find_moving,
    gather::find,
    generate::find,
    normalization::find_layer,
    pieces::find,
    quantized::find,
    random::find,
    rotary::find,
    scatter::find,
    select::find,
    shape::find,
];

/// An operator of the standard domain.
pub(crate) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let mut among = |families: &[Family]| families.iter().find_map(|find| find(op_type, attributes));
    among(MOVING).or_else(|| among(CALCULATING).map(Operator::widened))
}

/// An axis that may count from the end.
pub(crate) fn axis_of(axis: i64, rank: usize) -> Checked<usize> {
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

/// Checks that each can be the size of an axis.
fn sizes_of(sizes: &[Size]) -> Checked<Vec<Size>> {
    ensure!(sizes.iter().all(|&size| size.is_within(0, MAX_LEN)), "{sizes:?} has a negative or a huge size");
    Ok(sizes.to_vec())
}

/// The sizes of a value that has to have `N` axes.
fn shape_of<const N: usize>(builder: &Builder, value: Value, name: &str) -> Checked<[Size; N]> {
    let shape = builder.shape(value);
    shape.try_into().map_err(|_| format!("{name} has the shape {shape:?}, and should have {N} axes"))
}

/// Checks that a value has this shape.
fn shaped(builder: &Builder, value: Value, shape: &[Size], name: &str) -> Checked<Value> {
    ensure!(builder.shape(value) == shape, "{name} has the shape {:?}, not {shape:?}", builder.shape(value));
    Ok(value)
}

/// Checks that `value` broadcasts to `shape`, and not beyond it.
fn fitted(builder: &Builder, value: Value, shape: &[Size]) -> Checked<Value> {
    let from = builder.shape(value);
    ensure!(crate::ir::broadcast(from, shape)? == shape, "the shape {from:?} cannot be broadcast to {shape:?}");
    Ok(value)
}

/// A list with an element for each channel, as it broadcasts to `shape`.
fn per_channel(builder: &mut Builder, value: Value, shape: &[Size]) -> Checked<Value> {
    let from = builder.shape(value);
    let channels = shape.get(1).copied().unwrap_or(Size::ONE);
    ensure!(from == [channels], "an input has the shape {from:?}, but there are {channels} channels");
    builder.spread(value, &[0], shape.len().saturating_sub(1).max(1))
}

fn floats_only(builder: &Builder, value: Value) -> Checked<Value> {
    ensure!(builder.data_type(value).is_float(), "it cannot take {}", builder.data_type(value));
    Ok(value)
}
