//! Operators that put elements in order: TopK, Unique and NonMaxSuppression.

use gpu_algo::strided::{Merge, Suppress};

use super::gather::take_along;
use super::{Arguments, Attributes, Hosting, Operator, axis_of, shape_of, shaped};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Pick, Reduction, Routine, Scatter, Size, Value};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "TopK" => {
            let axis = attributes.integer("axis").unwrap_or(-1);
            let is_descending = attributes.flag("largest", true);
            // Sorted results suit either value.
            attributes.ignore(&["sorted"]);
            let listed = attributes.integer("k");
            let operator = Operator::with_outputs(1..=2, 2, move |b, x| {
                let count = x.size(b, 1)?.or(listed.map(Size::from)).ok_or("it has no k")?;
                top(b, x[0], axis_of(axis, b.rank(x[0]))?, count, is_descending)
            });
            operator.reading(&[1])
        }
        "Unique" => {
            let axis = attributes.integer("axis");
            let is_sorted = attributes.flag("sorted", true);
            let count =
                Operator::with_outputs(1..=1, 3, move |b, x| count_distinct(b, x[0], axis)).hosted(Hosting::Never);
            Operator::with_outputs(1..=1, 4, move |b, x| distinct(b, x, axis, is_sorted)).after(count)
        }
        "NonMaxSuppression" => {
            let has_centres = attributes.flag("center_point_box", false);
            let suppress = Operator::with_outputs(2..=5, 3, move |b, x| suppress(b, x, has_centres));
            Operator::new(2..=5, picked_boxes).after(suppress.reading(&[2]).hosted(Hosting::Never))
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

/// For keys that are lines by places by parts, the first `kept` places of each line in the keys' order.
fn order(b: &mut Builder, keys: Value, kept: Size, is_descending: bool) -> Checked<Value> {
    let [lines, len, key_len] = shape_of(b, keys, "the keys")?;
    if kept == 0 {
        return b.filled(DataType::I32, &[lines, kept], 0);
    }
    let mut places = b.index(&Coordinate::of(1), &[lines, len])?;
    let mut span = Size::ONE;
    // Even one key gets a pass, so that all lengths have the same kernels.
    while span.is(1) || span < len {
        places =
            b.routine(Routine::Merge(Merge { lines, len, key_len, span, kept, is_descending }), &[keys, places])?;
        span = span * 2;
    }
    b.slice(places, 1, 0, kept)
}

fn top(b: &mut Builder, x: Value, axis: usize, count: Size, is_descending: bool) -> Checked<Vec<Value>> {
    let last = b.rank(x) - 1;
    let lines = b.move_axis(x, axis, last)?;
    let mut shape = b.shape(lines).to_vec();
    ensure!(count >= 0 && count <= shape[last], "k is {count}, and the axis has {} elements", shape[last]);
    let keys = b.reshape(lines, &[shape[..last].iter().product(), shape[last], Size::ONE])?;
    shape[last] = count;
    let places = order(b, keys, count, is_descending).and_then(|places| b.reshape(places, &shape))?;
    let places = b.move_axis(places, last, axis)?;
    Ok(vec![take_along(b, x, places, axis)?, b.cast(places, DataType::I64)?])
}

/// The order of a list's elements, or of a matrix's rows.
fn order_of_rows(b: &mut Builder, rows: Value) -> Checked<Value> {
    let shape = b.shape(rows).to_vec();
    let keys = b.reshape(rows, &[Size::ONE, shape[0], shape[1..].iter().product()])?;
    order(b, keys, shape[0], false).and_then(|places| b.at(places, 0, 0))
}

/// What Unique compares, along its first axis.
fn slices_of(b: &mut Builder, x: Value, axis: Option<i64>) -> Checked<Value> {
    match axis {
        Some(axis) => b.move_axis(x, axis_of(axis, b.rank(x))?, 0),
        None => b.flatten(x),
    }
}

fn take(b: &mut Builder, data: Value, places: Value) -> Checked<Value> {
    b.resample(data, None, &[(0, places)])
}

/// A list with each value at its place, where the places are a permutation.
fn put(b: &mut Builder, values: Value, places: Value) -> Checked<Value> {
    b.scatter(Scatter { picks: vec![Pick::Indexed(vec![0])], combine: None }, [values, values], &[places])
}

/// The number of distinct slices, the order of all, and the running count of the distinct ones in that order.
fn count_distinct(b: &mut Builder, x: Value, axis: Option<i64>) -> Checked<Vec<Value>> {
    let slices = slices_of(b, x, axis)?;
    let len = b.shape(slices)[0];
    let order = order_of_rows(b, slices)?;
    let sorted = take(b, slices, order)?;
    let before = b.window(sorted, 0, [(-1).into(), len], None)?;
    let are_equal = b.equal(sorted, before)?;
    let is_repeat = b.reduce(are_equal, Reduction::Min, &Vec::from_iter(1..b.rank(sorted)), false)?;
    let is_first = b.count_from(0, len).and_then(|places| b.equal(places, 0))?;
    let is_new = b.not(is_repeat).and_then(|differs| b.or(differs, is_first))?;
    let [counts, count] = b.count_flags(is_new)?;
    Ok(vec![count, order, counts])
}

fn distinct(b: &mut Builder, x: &Arguments, axis: Option<i64>, is_sorted: bool) -> Checked<Vec<Value>> {
    let count = x.len(b, 0)?;
    let [order, counts, data] = [x[1], x[2], x[3]];
    let starts = b.flagged(counts, count)?;
    let len = b.scalar(starts, b.len(order))?;
    let ends = b.window(starts, 0, [Size::ONE, count], Some(len))?;
    let mut repeats = b.subtract(ends, starts)?;
    let mut firsts = take(b, order, starts)?;
    let mut groups = b.subtract(counts, 1).and_then(|groups| put(b, groups, order))?;
    if !is_sorted {
        let by_first = order_of_rows(b, firsts)?;
        firsts = take(b, firsts, by_first)?;
        repeats = take(b, repeats, by_first)?;
        let ranks = b.count_from(0, count).and_then(|ranks| put(b, ranks, by_first))?;
        groups = take(b, ranks, groups)?;
    }
    let mut values = slices_of(b, data, axis).and_then(|slices| take(b, slices, firsts))?;
    if let Some(axis) = axis {
        values = b.move_axis(values, 0, axis_of(axis, b.rank(data))?)?;
    }
    let indices = [firsts, groups, repeats].map(|list| b.cast(list, DataType::I64));
    [Ok(values)].into_iter().chain(indices).collect()
}

/// The number of boxes that are picked, those of each image and class with -1 after them, and the running count.
fn suppress(b: &mut Builder, x: &Arguments, has_centres: bool) -> Checked<Vec<Value>> {
    let [images, classes, boxes] = shape_of(b, x[1], "scores")?;
    let mut corners = shaped(b, x[0], &[images, boxes, 4.into()], "boxes")?;
    if has_centres {
        let centres = b.slice(corners, 2, 0, 2)?;
        let halves = b.slice(corners, 2, 2, 2).and_then(|sides| b.multiply(sides, 0.5))?;
        let ends = [b.subtract(centres, halves)?, b.add(centres, halves)?];
        corners = b.concat(&ends, 2)?;
    }
    let mut limits = Vec::new();
    for (index, default) in [(3, 0.0), (4, f32::NEG_INFINITY)] {
        let limit = x.get(index).map_or_else(|| b.table(DataType::F32, &[], [default]), Ok)?;
        limits.push(b.reshape(limit, &[Size::ONE])?);
    }
    let inputs = [corners, x[1], b.concat(&limits, 0)?];
    ensure!(inputs.iter().all(|&input| b.data_type(input) == DataType::F32), "it takes only float32");
    let most = x.size(b, 2)?.unwrap_or(Size::ZERO).clamp(0, boxes);
    let rows = b.routine(Routine::Suppress(Suppress { images, classes, boxes, most }), &inputs)?;
    let picked = b.slice(rows, 2, 0, most)?;
    let is_picked = b.greater(picked, -1).and_then(|is_picked| b.flatten(is_picked))?;
    let [counts, count] = b.count_flags(is_picked)?;
    Ok(vec![count, picked, counts])
}

fn picked_boxes(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let [_, classes, most] = shape_of(b, x[1], "the picked boxes")?;
    let places = b.flagged(x[2], x.len(b, 0)?)?;
    let rows = b.divide(places, most)?;
    let columns =
        [b.divide(rows, classes)?, b.modulo(rows, classes)?, b.flatten(x[1]).and_then(|all| take(b, all, places))?];
    let columns = columns.map(|column| b.cast(column, DataType::I64).and_then(|column| b.unsqueeze(column, 1)));
    b.concat(&columns.into_iter().collect::<Checked<Vec<_>>>()?, 1)
}
