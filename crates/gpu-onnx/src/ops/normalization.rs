//! Softmax, and the normalizations.

use super::elementwise::reciprocal;
use super::{Arguments, Attributes, Hosting, Operator, axis_of, fitted, floats_only, per_channel};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::Function::{Add, Divide, Multiply, Sqrt, Subtract};
use crate::ir::{Builder, Normalization, Op, Reduction, Value};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let epsilon = |attributes: &mut Attributes| attributes.float("epsilon").unwrap_or(1e-5);
    let operator = match op_type {
        "Softmax" | "LogSoftmax" => {
            let kind = if op_type == "Softmax" { Normalization::Softmax } else { Normalization::LogSoftmax };
            // Before opset 13, the axis is the first of all that are normalized together.
            let flattens = attributes.opset < 13;
            let axis = attributes.integer("axis").unwrap_or(if flattens { 1 } else { -1 });
            Operator::new(1..=1, move |b, x| {
                let first = axis_of(axis, b.rank(x[0]))?;
                normalize(b, x[0], kind, (first..if flattens { b.rank(x[0]) } else { first + 1 }).collect())
            })
        }
        "LayerNormalization" | "RMSNormalization" => {
            let epsilon = epsilon(attributes);
            let axis = attributes.integer("axis").unwrap_or(-1);
            attributes
                .integer("stash_type")
                .filter(|&code| code != 1)
                .inspect(|code| attributes.refuse(format!("stash_type {code}")));
            let axes =
                move |b: &Builder, x: Value| axis_of(axis, b.rank(x)).map(|first| Vec::from_iter(first..b.rank(x)));
            match op_type {
                "LayerNormalization" => {
                    Operator::with_outputs(2..=3, 3, move |b, x| layer(b, x, axes(b, x[0])?, epsilon))
                }
                _ => Operator::new(2..=2, move |b, x| {
                    let spread = root_mean_square(b, x[0], &axes(b, x[0])?, epsilon)?;
                    let scaled = b.map(Divide, &[x[0], spread])?;
                    affine(b, scaled, x[1], None)
                }),
            }
        }
        "InstanceNormalization" => {
            let kind = Normalization::Standard { epsilon: epsilon(attributes) };
            Operator::new(3..=3, move |b, x| {
                let shape = b.shape(x[0]).to_vec();
                ensure!(shape.len() > 2, "the shape {shape:?} has no spatial axis");
                let scale = per_channel(b, x[1], &shape)?;
                let bias = per_channel(b, x[2], &shape)?;
                normalize(b, x[0], kind, (2..shape.len()).collect())
                    .and_then(|normal| affine(b, normal, scale, Some(bias)))
            })
        }
        "BatchNormalization" => {
            let epsilon = epsilon(attributes);
            let _ = attributes.float("momentum");
            if attributes.flag("training_mode", false) {
                attributes.refuse("training_mode");
            }
            Operator::new(5..=5, move |b, x| {
                let shape = b.shape(floats_only(b, x[0])?).to_vec();
                let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|index| per_channel(b, x[index], &shape));
                let spread = b.map_with(Add, variance?, epsilon).and_then(|variance| b.map(Sqrt, &[variance]))?;
                let factor = b.map(Divide, &[scale?, spread])?;
                let centred = b.map(Subtract, &[x[0], mean?])?;
                affine(b, centred, factor, Some(bias?))
            })
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

fn normalize(b: &mut Builder, x: Value, kind: Normalization, axes: Vec<usize>) -> Checked<Value> {
    let shape = b.shape(floats_only(b, x)?).to_vec();
    b.add(Op::Normalize { kind, axes }, &[x], DataType::F32, &shape)
}

fn affine(b: &mut Builder, x: Value, scale: Value, bias: Option<Value>) -> Checked<Value> {
    let scaled = b.map(Multiply, &[x, fitted(b, scale, b.shape(x))?])?;
    bias.map_or(Ok(scaled), |bias| b.map(Add, &[scaled, fitted(b, bias, b.shape(x))?]))
}

fn root_mean_square(b: &mut Builder, x: Value, axes: &[usize], epsilon: f32) -> Checked<Value> {
    let squares = b.map(Multiply, &[floats_only(b, x)?, x])?;
    let mean = b.reduce(squares, Reduction::Mean, axes, true)?;
    b.map_with(Add, mean, epsilon).and_then(|guarded| b.map(Sqrt, &[guarded]))
}

/// The mean and the inverse deviation cost nothing unless they are used.
fn layer(b: &mut Builder, x: &Arguments, axes: Vec<usize>, epsilon: f32) -> Checked<Vec<Value>> {
    let normal = normalize(b, x[0], Normalization::Standard { epsilon }, axes.clone())?;
    let mean = b.reduce(x[0], Reduction::Mean, &axes, true)?;
    let spread = b.map(Subtract, &[x[0], mean]).and_then(|centred| root_mean_square(b, centred, &axes, epsilon))?;
    Ok(vec![affine(b, normal, x[1], x.get(2))?, mean, reciprocal(b, spread)?])
}
