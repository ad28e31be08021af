//! Operators that pick elements by indices, which are checked wherever they are computed.

use std::ops::Range;

use super::{Attributes, Operator, axis_of, shaped};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Fault, Pick, Size, Value};

/// Takes the data, the indices and the one attribute.
type Lower = fn(&mut Builder, Value, Value, i64) -> Checked<Value>;

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let (lower, name): (Lower, _) = match op_type {
        "Gather" => (slices, "axis"),
        "GatherElements" => (elements, "axis"),
        "GatherND" => (tuples, "batch_dims"),
        "ReverseSequence" => {
            let axes = [attributes.integer("time_axis").unwrap_or(0), attributes.integer("batch_axis").unwrap_or(1)];
            return Some(Operator::new(2..=2, move |b, x| reverse_sequences(b, x[0], x[1], axes)));
        }
        _ => return None,
    };
    let setting = attributes.integer(name).unwrap_or(0);
    Some(Operator::new(2..=2, move |b, x| lower(b, x[0], x[1], setting)))
}

/// Replaces the axes `picked` of the data with `sizes`. Each of `indices` has the axes of the result from `first` on.
fn replace(
    b: &mut Builder,
    data: Value,
    picked: Range<usize>,
    sizes: &[Size],
    first: usize,
    indices: &[Value],
) -> Checked<Value> {
    let from = b.shape(data).to_vec();
    let shape = [&from[..picked.start], sizes, &from[picked.end..]].concat();
    let pick = |axis: usize| match axis {
        _ if axis < picked.start => Pick::Kept(axis),
        _ if axis < picked.end => Pick::Indexed((picked.start..picked.start + sizes.len()).collect()),
        _ => Pick::Kept(axis - picked.len() + sizes.len()),
    };
    let mut places = Vec::new();
    for (&index, &size) in indices.iter().zip(&from[picked.clone()]) {
        let index = b.spread(index, &Vec::from_iter(first..first + b.rank(index)), shape.len())?;
        places.push(b.places(index, size)?);
    }
    b.gather(data, (0..from.len()).map(pick).collect(), None, &places, &shape)
}

pub(super) fn slices(b: &mut Builder, data: Value, indices: Value, axis: i64) -> Checked<Value> {
    let axis = axis_of(axis, b.rank(data))?;
    let sizes = b.shape(indices).to_vec();
    replace(b, data, axis..axis + 1, &sizes, axis, &[indices])
}

/// The picks of an operation on single elements along one axis, once it has checked that the indices fit the data.
pub(super) fn along_axis(from: &[Size], indices: &[Size], axis: usize) -> Checked<Vec<Pick>> {
    let fits =
        from.len() == indices.len() && (0..from.len()).all(|other| other == axis || indices[other] <= from[other]);
    ensure!(fits, "indices of shape {indices:?} do not fit data of shape {from:?}");
    Ok((0..from.len()).map(|other| if other == axis { Pick::Indexed(vec![axis]) } else { Pick::Kept(other) }).collect())
}

pub(super) fn elements(b: &mut Builder, data: Value, indices: Value, axis: i64) -> Checked<Value> {
    let axis = axis_of(axis, b.rank(data))?;
    let places = b.places(indices, b.shape(data)[axis])?;
    take_along(b, data, places, axis)
}

/// The same for `int32` places that need no check.
pub(super) fn take_along(b: &mut Builder, data: Value, places: Value, axis: usize) -> Checked<Value> {
    let shape = b.shape(places).to_vec();
    let picks = along_axis(b.shape(data), &shape, axis)?;
    b.gather(data, picks, None, &[places], &shape)
}

fn tuples(b: &mut Builder, data: Value, indices: Value, batch_axes: i64) -> Checked<Value> {
    let from = b.shape(data).to_vec();
    let given = b.shape(indices).to_vec();
    let mismatch =
        || format!("indices of shape {given:?} with {batch_axes} batch axes do not fit data of shape {from:?}");
    let ((width, outer), batch) = given.split_last().zip(usize::try_from(batch_axes).ok()).ok_or_else(mismatch)?;
    let width = width.pin() as usize;
    let fits = batch <= outer.len() && width > 0 && batch + width <= from.len() && from[..batch] == outer[..batch];
    ensure!(fits, "{}", mismatch());
    let components = (0..width).map(|index| b.at(indices, outer.len(), index)).collect::<Checked<Vec<_>>>()?;
    replace(b, data, batch..batch + width, &outer[batch..], 0, &components)
}

fn reverse_sequences(b: &mut Builder, data: Value, lengths: Value, axes: [i64; 2]) -> Checked<Value> {
    let shape = b.shape(data).to_vec();
    ensure!(shape.len() >= 2 && matches!(axes, [0, 1] | [1, 0]), "the axes of time and batch have to be the first two");
    let [time, batch] = axes.map(|axis| axis as usize);
    let lengths = b.spread(shaped(b, lengths, &[shape[batch]], "sequence_lens")?, &[batch], shape.len())?;
    let lengths = checked_lengths(b, lengths, shape[time])?;
    let steps = b.coordinate(&shape, time)?;
    let is_reversed = b.less(steps, lengths)?;
    let mirrored = b.subtract(lengths, steps).and_then(|left| b.subtract(left, 1))?;
    let places = b.select(is_reversed, mirrored, steps)?;
    b.gather(data, along_axis(&shape, &shape, time)?, None, &[places], &shape)
}

/// Lengths of sequences as `int32`. One that is negative or over `most` fails the run.
pub(super) fn checked_lengths(b: &mut Builder, lengths: Value, most: Size) -> Checked<Value> {
    let clamped = b.clamp(lengths, 0, most)?;
    let is_right = b.equal(clamped, lengths)?;
    let lengths =
        b.checked(clamped, is_right, Fault::Invalid("a sequence's length is negative, or over its axis's size"))?;
    b.cast(lengths, DataType::I32)
}
