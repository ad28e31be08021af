//! Operators that cut, join, pad and repeat.

use super::{Arguments, Attributes, MANY, Operator, axes_of, axis_of, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Op, Value};

/// Where a coordinate that may be outside an axis of some size is taken from.
type Fold = fn(i64, i64) -> i64;

const PADDINGS: &[(&str, Option<Fold>)] = &[
    ("constant", None),
    ("edge", Some(|at, size| at.clamp(0, size - 1))),
    ("wrap", Some(i64::rem_euclid)),
    ("reflect", Some(|at, size| size - 1 - (at.rem_euclid((2 * size - 2).max(1)) - (size - 1)).abs())),
];

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "Concat" => {
            let axis = attributes.required("axis", Attributes::integer);
            Operator::new(MANY, move |b, x| concat(b, &x.all(), axis_of(axis, b.rank(x[0]))?))
        }
        "Split" => {
            let axis = attributes.integer("axis").unwrap_or(0);
            let listed = attributes.integers("split");
            let count = attributes.outputs;
            let asked = attributes.integer("num_outputs");
            let operator = Operator::with_outputs(1..=2, count, move |b, x| {
                ensure!(count > 0 && asked.is_none_or(|asked| asked == count as i64), "it has {count} outputs");
                split(b, x[0], axis_of(axis, b.rank(x[0]))?, x.integers_or(b, 1, &listed)?, count)
            });
            operator.reading(&[1])
        }
        "Slice" if attributes.opset < 10 => {
            let starts = attributes.required("starts", Attributes::integers);
            let ends = attributes.required("ends", Attributes::integers);
            let axes = attributes.integers_unless_empty("axes");
            Operator::new(1..=1, move |b, x| {
                let mut inputs = vec![Some(x[0]), Some(list(b, &starts)?), Some(list(b, &ends)?)];
                inputs.push(axes.as_ref().map(|axes| list(b, axes)).transpose()?);
                slice(b, &Arguments(inputs))
            })
        }
        "Slice" => Operator::new(3..=5, slice).reading(&[1, 2, 3, 4]),
        "Pad" if attributes.opset < 11 => {
            let fold = attributes.choice("mode", PADDINGS);
            let pads = attributes.required("pads", Attributes::integers);
            let value = attributes.float("value").unwrap_or(0.0);
            Operator::new(1..=1, move |b, x| {
                let inputs = vec![Some(x[0]), Some(list(b, &pads)?), Some(b.scalar(x[0], value)?)];
                pad(b, &Arguments(inputs), fold)
            })
        }
        "Pad" => {
            let fold = attributes.choice("mode", PADDINGS);
            Operator::new(2..=4, move |b, x| pad(b, x, fold)).reading(&[1, 3])
        }
        "Tile" => Operator::new(2..=2, tile).reading(&[1]),
        _ => return None,
    })
}

/// An attribute as the input that took its place in later opsets.
fn list(b: &mut Builder, integers: &[i64]) -> Checked<Value> {
    b.table(crate::DataType::I64, &[integers.len()], integers.iter().map(|&integer| integer.into()))
}

fn concat(b: &mut Builder, parts: &[Value], axis: usize) -> Checked<Value> {
    let first = b.shape(parts[0]);
    let data_type = b.data_type(parts[0]);
    let mut shape = first.to_vec();
    for &part in &parts[1..] {
        let next = b.shape(part);
        let fits =
            next.len() == first.len() && (0..first.len()).all(|other| other == axis || next[other] == first[other]);
        ensure!(fits, "the shapes {first:?} and {next:?} cannot be joined along axis {axis}");
        ensure!(b.data_type(part) == data_type, "it cannot combine {data_type} with {}", b.data_type(part));
        shape[axis] = shape[axis].saturating_add(next[axis]);
    }
    b.add(Op::Concat { axis }, parts, data_type, &shape)
}

fn split(b: &mut Builder, x: Value, axis: usize, listed: Option<Vec<i64>>, count: usize) -> Checked<Vec<Value>> {
    let size = b.shape(x)[axis];
    let even = |index: usize| size.saturating_sub(index * size.div_ceil(count)).min(size.div_ceil(count));
    let sizes = listed
        .filter(|listed| !listed.is_empty())
        .map_or_else(|| Ok((0..count).map(even).collect()), |listed| sizes_of(&listed))?;
    let total = sizes.iter().copied().fold(0, usize::saturating_add);
    ensure!(sizes.len() == count && total == size, "{sizes:?} does not split {size} into {count} parts");
    let starts = sizes.iter().scan(0, |end, &size| Some(std::mem::replace(end, *end + size as i64)));
    starts.zip(&sizes).map(|(start, &size)| b.slice(x, axis, [start, 1], size)).collect()
}

fn slice(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let starts = x.integers(b, 1)?.unwrap_or_default();
    let ends = x.integers(b, 2)?.unwrap_or_default();
    let axes = axes_of(&x.integers(b, 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect()), b.rank(x[0]))?;
    let steps = x.integers(b, 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    ensure!(
        [ends.len(), axes.len(), steps.len()] == [starts.len(); 3],
        "starts, ends, axes and steps differ in length"
    );
    ensure!(!steps.contains(&0), "a step is 0");
    axes.iter().enumerate().try_fold(x[0], |value, (index, &axis)| {
        let size = b.shape(value)[axis] as i64;
        let step = steps[index];
        let [start, end] = [starts[index], ends[index]].map(|at| if at < 0 { at + size } else { at });
        let (start, distance) = match step > 0 {
            true => (start.clamp(0, size), end.clamp(0, size) - start.clamp(0, size)),
            false => (start.max(0).min(size - 1), start.max(0).min(size - 1) - end.clamp(-1, size - 1)),
        };
        b.slice(value, axis, [start, step], (distance.max(0) as u64).div_ceil(step.unsigned_abs()) as usize)
    })
}

fn pad(b: &mut Builder, x: &Arguments, fold: Option<Fold>) -> Checked<Value> {
    let shape = b.shape(x[0]).to_vec();
    let pads = x.integers(b, 1)?.unwrap_or_default();
    let axes = x.integers(b, 3)?.map_or(Ok((0..shape.len()).collect()), |axes| axes_of(&axes, shape.len()))?;
    ensure!(pads.len() == 2 * axes.len(), "there are {} pads for {} axes", pads.len(), axes.len());
    let mut padded = Vec::new();
    for (index, &axis) in axes.iter().enumerate() {
        let before = pads[index];
        let after = pads[axes.len() + index];
        let size = shape[axis] as i64;
        // Negative pads cut first.
        let cut = before.min(0).saturating_neg();
        let kept = size.saturating_add(before.min(0)).saturating_add(after.min(0));
        ensure!(kept > 0 || fold.is_none() || before.max(after) <= 0, "the pads {pads:?} do not fit {shape:?}");
        let place =
            move |at: i64| fold.map_or(at.saturating_sub(before), |fold| cut + fold(at - before.max(0), kept.max(1)));
        let size = sizes_of(&[size.saturating_add(before).saturating_add(after)])?[0];
        padded.extend(((before, after) != (0, 0)).then(|| (axis, size, Box::new(place) as _)));
    }
    let outside = x.get(2).filter(|&value| fold.is_none() && b.shape(value) != [0]);
    let outside = outside.map(|value| b.reshape(value, &[])).transpose()?;
    b.resample(x[0], outside, padded)
}

fn tile(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let shape = b.shape(x[0]).to_vec();
    let repeats = sizes_of(&x.integers(b, 1)?.unwrap_or_default())?;
    ensure!(repeats.len() == shape.len(), "there are {} repeats for {} axes", repeats.len(), shape.len());
    let repeated = |axis: usize| {
        let size = shape[axis];
        (axis, size.saturating_mul(repeats[axis]), Box::new(move |at: i64| at % size.max(1) as i64) as _)
    };
    b.resample(x[0], None, (0..shape.len()).filter(|&axis| repeats[axis] != 1).map(repeated))
}
