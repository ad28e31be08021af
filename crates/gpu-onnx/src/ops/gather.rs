//! Operators that pick elements by indices, which are checked wherever they are computed.

use super::{Attributes, Operator, axis_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Pick, Value, View};

/// Takes the data, the indices and the one attribute.
type Lower = fn(&mut Builder, Value, Value, i64) -> Checked<Value>;

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let (lower, name): (Lower, _) = match op_type {
        "Gather" => (slices, "axis"),
        "GatherElements" => (elements, "axis"),
        "GatherND" => (tuples, "batch_dims"),
        _ => return None,
    };
    let setting = attributes.integer(name).unwrap_or(0);
    Some(Operator::new(2..=2, move |b, x| lower(b, x[0], x[1], setting)))
}

/// Replaces the axes `picked` of the data with `sizes`. Each of `indices` has the axes of the result from `first` on.
fn replace(
    b: &mut Builder,
    data: Value,
    picked: std::ops::Range<usize>,
    sizes: &[usize],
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

fn slices(b: &mut Builder, data: Value, indices: Value, axis: i64) -> Checked<Value> {
    let axis = axis_of(axis, b.rank(data))?;
    let sizes = b.shape(indices).to_vec();
    replace(b, data, axis..axis + 1, &sizes, axis, &[indices])
}

fn elements(b: &mut Builder, data: Value, indices: Value, axis: i64) -> Checked<Value> {
    let axis = axis_of(axis, b.rank(data))?;
    let from = b.shape(data).to_vec();
    let shape = b.shape(indices).to_vec();
    let fits = from.len() == shape.len() && (0..from.len()).all(|other| other == axis || shape[other] <= from[other]);
    ensure!(fits, "indices of shape {shape:?} do not fit data of shape {from:?}");
    let picks = (0..from.len()).map(|other| if other == axis { Pick::Indexed(vec![axis]) } else { Pick::Kept(other) });
    let places = b.places(indices, from[axis])?;
    b.gather(data, picks.collect(), None, &[places], &shape)
}

fn tuples(b: &mut Builder, data: Value, indices: Value, batch_axes: i64) -> Checked<Value> {
    let from = b.shape(data).to_vec();
    let given = b.shape(indices).to_vec();
    let mismatch =
        || format!("indices of shape {given:?} with {batch_axes} batch axes do not fit data of shape {from:?}");
    let ((&width, outer), batch) = given.split_last().zip(usize::try_from(batch_axes).ok()).ok_or_else(mismatch)?;
    ensure!(
        batch <= outer.len() && width > 0 && batch + width <= from.len() && from[..batch] == outer[..batch],
        "{}",
        mismatch()
    );
    let component = |k: usize| {
        let mut view = View::of(0..outer.len());
        view.0.push(Coordinate { start: k as i64, steps: Vec::new() });
        b.view(indices, view, outer)
    };
    let components = (0..width).map(component).collect::<Checked<Vec<_>>>()?;
    replace(b, data, batch..batch + width, &outer[batch..], 0, &components)
}
