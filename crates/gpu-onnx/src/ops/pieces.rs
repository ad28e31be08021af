//! Operators that cut, join, pad and repeat.

use super::{Arguments, Attributes, MANY, Operator, axes_of, axis_of, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Function, Size, Value};
use crate::tensor::MAX_LEN;

/// Where coordinates that may be outside an axis of some size are taken from.
pub(super) type Fold = fn(&mut Builder, Value, Size) -> Checked<Value>;

const PADDINGS: &[(&str, Option<Fold>)] =
    &[("constant", None), ("edge", Some(to_edge)), ("wrap", Some(Builder::modulo)), ("reflect", Some(reflect))];

fn to_edge(b: &mut Builder, at: Value, size: Size) -> Checked<Value> {
    b.clamp(at, 0, size - 1)
}

fn reflect(b: &mut Builder, at: Value, size: Size) -> Checked<Value> {
    let last = b.scalar(at, size - 1)?;
    let phase = b.modulo(at, size * 2 - 2)?;
    let distance = b.subtract(phase, last).and_then(|shifted| b.map(Function::Abs, &[shifted]))?;
    b.subtract(last, distance)
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "Concat" => {
            let axis = attributes.required("axis", Attributes::integer);
            Operator::new(MANY, move |b, x| b.concat(&x.all(), axis_of(axis, b.rank(x[0]))?))
        }
        "Split" => {
            let axis = attributes.integer("axis").unwrap_or(0);
            let listed = attributes.integers("split").map(|sizes| Vec::from_iter(sizes.into_iter().map(Size::from)));
            let count = attributes.outputs;
            let asked = attributes.integer("num_outputs");
            let operator = Operator::with_outputs(1..=2, count, move |b, x| {
                ensure!(count > 0 && asked.is_none_or(|asked| asked == count as i64), "it has {count} outputs");
                let sizes = x.sizes(b, 1)?.or_else(|| listed.clone());
                split(b, x[0], axis_of(axis, b.rank(x[0]))?, sizes, count)
            });
            operator.reading(&[1])
        }
        "Slice" if attributes.opset < 10 => {
            let starts = attributes.required("starts", Attributes::integers);
            let ends = attributes.required("ends", Attributes::integers);
            let axes = attributes.integers_unless_empty("axes");
            Operator::unary(move |b, x| {
                let mut inputs = vec![Some(x), Some(list(b, &starts)?), Some(list(b, &ends)?)];
                inputs.push(axes.as_ref().map(|axes| list(b, axes)).transpose()?);
                slice(b, &Arguments(inputs))
            })
        }
        "Slice" => Operator::new(3..=5, slice).reading(&[1, 2, 3, 4]),
        "Pad" if attributes.opset < 11 => {
            let fold = attributes.choice("mode", PADDINGS);
            let pads = attributes.required("pads", Attributes::integers);
            let value = attributes.float("value").unwrap_or(0.0);
            Operator::unary(move |b, x| {
                let inputs = vec![Some(x), Some(list(b, &pads)?), Some(b.scalar(x, value)?)];
                pad(b, &Arguments(inputs), fold)
            })
        }
        "Pad" => {
            let fold = attributes.choice("mode", PADDINGS);
            Operator::new(2..=4, move |b, x| pad(b, x, fold)).reading(&[1, 3])
        }
        "CenterCropPad" => {
            let axes = attributes.integers("axes");
            Operator::new(2..=2, move |b, x| centre(b, x, axes.as_deref())).reading(&[1])
        }
        "Tile" => Operator::new(2..=2, tile).reading(&[1]),
        _ => return None,
    })
}

/// An attribute as the input that took its place in later opsets.
fn list(b: &mut Builder, integers: &[i64]) -> Checked<Value> {
    b.table(crate::DataType::I64, &[integers.len().into()], integers.iter().copied())
}

/// Into parts of the listed sizes, or else into `count` that are as even as can be.
pub(super) fn split(
    b: &mut Builder,
    x: Value,
    axis: usize,
    listed: Option<Vec<Size>>,
    count: usize,
) -> Checked<Vec<Value>> {
    let size = b.shape(x)[axis];
    let even = |index: usize| (size - size.div_ceil(count) * index).clamp(0, size.div_ceil(count));
    let sizes = listed
        .filter(|listed| !listed.is_empty())
        .map_or_else(|| Ok((0..count).map(even).collect()), |listed| sizes_of(&listed))?;
    ensure!(
        sizes.len() == count && sizes.iter().copied().sum::<Size>() == size,
        "{sizes:?} does not split {size} into {count} parts"
    );
    let starts = sizes.iter().scan(Size::ZERO, |end, &size| Some(std::mem::replace(end, *end + size)));
    starts.zip(&sizes).map(|(start, &size)| b.slice(x, axis, start, size)).collect()
}

fn slice(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let starts = x.sizes(b, 1)?.unwrap_or_default();
    let ends = x.sizes(b, 2)?.unwrap_or_default();
    let axes = axes_of(&x.integers(b, 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect()), b.rank(x[0]))?;
    let steps = x.integers(b, 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    ensure!(
        [ends.len(), axes.len(), steps.len()] == [starts.len(); 3],
        "starts, ends, axes and steps differ in length"
    );
    ensure!(!steps.contains(&0), "a step is 0");
    axes.iter().enumerate().try_fold(x[0], |value, (index, &axis)| {
        let size = b.shape(value)[axis];
        // A longer step takes one element too.
        let step = steps[index].clamp(-(MAX_LEN as i64), MAX_LEN as i64);
        let [start, end] = [starts[index], ends[index]].map(|at| if at < 0 { at.max(-size - 1) + size } else { at });
        let (start, distance) = match step > 0 {
            true => (start.clamp(0, size), end.clamp(0, size) - start.clamp(0, size)),
            false => (start.max(0).min(size - 1), start.max(0).min(size - 1) - end.clamp(-1, size - 1)),
        };
        b.stride(value, Coordinate::stepping(start, axis, step), distance.max(0).div_ceil(step.abs()))
    })
}

fn pad(b: &mut Builder, x: &Arguments, fold: Option<Fold>) -> Checked<Value> {
    let shape = b.shape(x[0]).to_vec();
    let pads = x.sizes(b, 1)?.unwrap_or_default();
    let axes = x.integers(b, 3)?.map_or(Ok((0..shape.len()).collect()), |axes| axes_of(&axes, shape.len()))?;
    ensure!(pads.len() == 2 * axes.len(), "there are {} pads for {} axes", pads.len(), axes.len());
    let mut padded = Vec::new();
    for (index, &axis) in axes.iter().enumerate() {
        let [before, after] = [pads[index], pads[axes.len() + index]];
        if before.is(0) && after.is(0) {
            continue;
        }
        let size = sizes_of(&[shape[axis] + before + after, before.max(-before)])?[0];
        let places = match fold {
            None => b.count_from(-before, size)?,
            Some(fold) => {
                // Negative pads cut first.
                let kept = shape[axis] + before.min(0) + after.min(0);
                ensure!(kept > 0 || before.max(after) <= 0, "the pads {pads:?} do not fit {shape:?}");
                let places = b.count_from(-before.max(0), size)?;
                fold(b, places, kept).and_then(|places| b.subtract(places, before.min(0)))?
            }
        };
        padded.push((axis, places));
    }
    let outside = x.get(2).filter(|&value| fold.is_none() && b.shape(value) != [0]);
    let outside = outside.map(|value| b.reshape(value, &[])).transpose()?;
    b.resample(x[0], outside, &padded)
}

fn centre(b: &mut Builder, x: &Arguments, axes: Option<&[i64]>) -> Checked<Value> {
    let shape = b.shape(x[0]).to_vec();
    let axes = axes.map_or(Ok((0..shape.len()).collect()), |axes| axes_of(axes, shape.len()))?;
    let sizes = sizes_of(&x.sizes(b, 1)?.unwrap_or_default())?;
    ensure!(sizes.len() == axes.len(), "there are {} sizes for {} axes", sizes.len(), axes.len());
    let mut resampled = Vec::new();
    for (axis, size) in axes.into_iter().zip(sizes) {
        let first = if size < shape[axis] { (shape[axis] - size) / 2 } else { -((size - shape[axis]) / 2) };
        resampled.push((axis, b.count_from(first, size)?));
    }
    b.resample(x[0], None, &resampled)
}

fn tile(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let shape = b.shape(x[0]).to_vec();
    let repeats = sizes_of(&x.sizes(b, 1)?.unwrap_or_default())?;
    ensure!(repeats.len() == shape.len(), "there are {} repeats for {} axes", repeats.len(), shape.len());
    let mut repeated = Vec::new();
    for axis in (0..shape.len()).filter(|&axis| !repeats[axis].is(1)) {
        let places = b.count_from(0, shape[axis] * repeats[axis])?;
        repeated.push((axis, b.modulo(places, shape[axis])?));
    }
    b.resample(x[0], None, &repeated)
}
