//! Softmax, and the normalizations.

use super::elementwise::reciprocal;
use super::pool::norm;
use super::{Arguments, Attributes, Hosting, Operator, axes_of, axis_of, fitted, floats_only, per_channel};
use crate::error::{Checked, ensure};
use crate::ir::Function::{Power, Sqrt};
use crate::ir::{Builder, Coordinate, Normalization, Op, Pick, Reduction, Size, Value};

fn epsilon(attributes: &mut Attributes) -> f32 {
    attributes.float("epsilon").unwrap_or(1e-5)
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "Softmax" | "LogSoftmax" => {
            let kind = if op_type == "Softmax" { Normalization::Softmax } else { Normalization::LogSoftmax };
            // Before opset 13, the axis is the first of all that are normalized together.
            let flattens = attributes.opset < 13;
            let axis = attributes.integer("axis").unwrap_or(if flattens { 1 } else { -1 });
            Operator::unary(move |b, x| {
                let first = axis_of(axis, b.rank(x))?;
                normalize(b, x, kind, (first..if flattens { b.rank(x) } else { first + 1 }).collect())
            })
        }
        "InstanceNormalization" => {
            let kind = Normalization::Standard { epsilon: epsilon(attributes) };
            Operator::new(3..=3, move |b, x| {
                let shape = b.shape(x[0]).to_vec();
                ensure!(shape.len() > 2, "the shape {shape:?} has no spatial axis");
                let scale = per_channel(b, x[1], &shape)?;
                let bias = per_channel(b, x[2], &shape)?;
                let normal = normalize(b, x[0], kind, (2..shape.len()).collect())?;
                affine(b, normal, scale, Some(bias))
            })
        }
        "GroupNormalization" => {
            let kind = Normalization::Standard { epsilon: epsilon(attributes) };
            let groups = attributes.required("num_groups", Attributes::count);
            let is_per_group = attributes.opset < 21;
            attributes.only("stash_type", &[1]);
            Operator::new(3..=3, move |b, x| by_group(b, x, kind, groups, is_per_group))
        }
        "BatchNormalization" => {
            let epsilon = epsilon(attributes);
            let momentum = attributes.float("momentum").unwrap_or(0.9);
            attributes.only("spatial", &[1]);
            match attributes.flag("training_mode", false) {
                true => Operator::with_outputs(5..=5, 3, move |b, x| by_batch_statistics(b, x, epsilon, momentum)),
                false => Operator::new(5..=5, move |b, x| by_given_statistics(b, x, [x[3], x[4]], epsilon)),
            }
        }
        "MeanVarianceNormalization" => {
            let axes = attributes.integers("axes").unwrap_or_else(|| vec![0, 2, 3]);
            let epsilon = attributes.float("epsilon").unwrap_or(1e-9);
            Operator::unary(move |b, x| {
                let mut axes = axes_of(&axes, b.rank(floats_only(b, x)?))?;
                axes.sort_unstable();
                let [_, centred, variance] = moments(b, x, &axes)?;
                let spread = b.map(Sqrt, &[variance]).and_then(|spread| b.add(spread, epsilon))?;
                b.divide(centred, spread)
            })
        }
        "LpNormalization" => {
            let axis = attributes.integer("axis").unwrap_or(-1);
            let order = attributes.count("p").unwrap_or(2);
            Operator::unary(move |b, x| {
                let axis = axis_of(axis, b.rank(x))?;
                let length = norm(b, x, order, |b, terms| b.reduce(terms, Reduction::Sum, &[axis], true))?;
                let quotient = b.divide(x, length)?;
                let is_nothing = b.equal(length, 0)?;
                b.select(is_nothing, length, quotient)
            })
        }
        "LRN" => {
            let size = attributes.required("size", Attributes::count);
            let settings = [("alpha", 1e-4), ("beta", 0.75), ("bias", 1.0)]
                .map(|(name, default)| attributes.float(name).unwrap_or(default));
            Operator::unary(move |b, x| by_neighbours(b, x, size, settings))
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

/// Those whose statistics are `float32` whatever their input is.
pub(super) fn find_layer(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let is_centred = match op_type {
        "LayerNormalization" => true,
        "RMSNormalization" | "SimplifiedLayerNormalization" => false,
        _ => return None,
    };
    let epsilon = epsilon(attributes);
    let axis = attributes.integer("axis").unwrap_or(-1);
    attributes.only("stash_type", &[1]);
    let (inputs, outputs) = if is_centred { (2..=3, 3) } else { (2..=2, 1) };
    let operator = Operator::with_outputs(inputs, outputs, move |b, given| {
        let x = given.widened(b)?;
        let axes = Vec::from_iter(axis_of(axis, b.rank(x[0]))?..b.rank(x[0]));
        let kind =
            if is_centred { Normalization::Standard { epsilon } } else { Normalization::RootMeanSquare { epsilon } };
        let normal = normalize(b, x[0], kind, axes.clone())?;
        let result = affine(b, normal, x[1], x.get(2))?;
        let result = b.narrow_result(result, b.data_type(given[usize::from(!is_centred)]))?;
        // These cost nothing unless they are used.
        let [mean, _, variance] = moments(b, x[0], &axes)?;
        let inverse_spread = spread_of(b, variance, epsilon).and_then(|spread| reciprocal(b, spread))?;
        Ok(vec![result, b.cast(mean, crate::DataType::F32)?, b.cast(inverse_spread, crate::DataType::F32)?])
    });
    Some(operator.hosted(Hosting::Never))
}

pub(super) fn normalize(b: &mut Builder, x: Value, kind: Normalization, axes: Vec<usize>) -> Checked<Value> {
    let shape = b.shape(floats_only(b, x)?).to_vec();
    b.node(Op::Normalize { kind, axes }, &[x], b.data_type(x), &shape)
}

pub(super) fn affine(b: &mut Builder, x: Value, scale: Value, bias: Option<Value>) -> Checked<Value> {
    let scaled = b.multiply(x, fitted(b, scale, b.shape(x))?)?;
    let bias = bias.map(|bias| fitted(b, bias, b.shape(x))).transpose()?;
    b.biased(scaled, bias)
}

/// The mean, what is left without it, and the variance. The axes are kept.
fn moments(b: &mut Builder, x: Value, axes: &[usize]) -> Checked<[Value; 3]> {
    let mean = b.reduce(x, Reduction::Mean, axes, true)?;
    let centred = b.subtract(x, mean)?;
    let squares = b.multiply(centred, centred)?;
    Ok([mean, centred, b.reduce(squares, Reduction::Mean, axes, true)?])
}

fn spread_of(b: &mut Builder, variance: Value, epsilon: f32) -> Checked<Value> {
    b.add(variance, epsilon).and_then(|guarded| b.map(Sqrt, &[guarded]))
}

fn by_given_statistics(b: &mut Builder, x: &Arguments, [mean, variance]: [Value; 2], epsilon: f32) -> Checked<Value> {
    let shape = b.shape(floats_only(b, x[0])?).to_vec();
    let [scale, bias, mean, variance] = [x[1], x[2], mean, variance].map(|list| per_channel(b, list, &shape));
    let spread = spread_of(b, variance?, epsilon)?;
    let factor = b.divide(scale?, spread)?;
    let centred = b.subtract(x[0], mean?)?;
    affine(b, centred, factor, Some(bias?))
}

fn by_batch_statistics(b: &mut Builder, x: &Arguments, epsilon: f32, momentum: f32) -> Checked<Vec<Value>> {
    let [mean, _, variance] = moments(b, x[0], &Vec::from_iter((0..b.rank(x[0])).filter(|&axis| axis != 1)))?;
    let statistics = [b.flatten(mean)?, b.flatten(variance)?];
    let mut results = vec![by_given_statistics(b, x, statistics, epsilon)?];
    for (running, own) in [x[3], x[4]].into_iter().zip(statistics) {
        let share = b.multiply(own, 1.0 - momentum)?;
        results.push(b.linear(running, momentum, share)?);
    }
    Ok(results)
}

fn by_group(b: &mut Builder, x: &Arguments, kind: Normalization, groups: usize, is_per_group: bool) -> Checked<Value> {
    let shape = b.shape(x[0]).to_vec();
    ensure!(shape.len() >= 2, "the shape {shape:?} has no channels");
    let channels = shape[1] / groups;
    let grouped = b.split_axis(x[0], 1, groups.into(), channels)?;
    let normal = normalize(b, grouped, kind, (2..=shape.len()).collect())?;
    let [scale, bias] = [x[1], x[2]].map(|list| {
        let table = b.reshape(list, &[groups.into(), if is_per_group { Size::ONE } else { channels }])?;
        b.spread(table, &[0, 1], shape.len())
    });
    let result = affine(b, normal, scale?, Some(bias?))?;
    b.reshape(result, &shape)
}

/// Divides by a power of the sum of the squares of `size` neighbouring channels.
fn by_neighbours(b: &mut Builder, x: Value, size: usize, [alpha, beta, bias]: [f32; 3]) -> Checked<Value> {
    let rank = b.rank(floats_only(b, x)?);
    ensure!(rank >= 2, "the shape {:?} has no channels", b.shape(x));
    let shape = [b.shape(x), &[size.into()]].concat();
    let neighbour = Coordinate { start: -Size::from((size - 1) / 2), steps: vec![(0, Size::ONE), (1, Size::ONE)] };
    let places = b.index(&neighbour, &[shape[1], size.into()])?;
    let places = b.spread(places, &[1, rank], rank + 1)?;
    let picks = (0..rank).map(|axis| if axis == 1 { Pick::Indexed(vec![1, rank]) } else { Pick::Kept(axis) });
    let neighbours = b.gather(x, picks.collect(), None, &[places], &shape)?;
    let squares = b.multiply(neighbours, neighbours)?;
    let sums = b.reduce_window(squares, Reduction::Sum, rank)?;
    let base = b.linear(sums, alpha / size as f32, bias)?;
    let divisor = b.map_with(Power, base, beta)?;
    b.divide(x, divisor)
}
