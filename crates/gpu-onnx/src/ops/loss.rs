//! The losses of classifiers.

use super::gather::{slices, take_along};
use super::normalization::normalize;
use super::{Attributes, Hosting, Operator, floats_only, shaped};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Fault, Function, Normalization, Reduction, Value};

#[derive(Clone, Copy)]
enum Total {
    Mean,
    Sum,
    None,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let takes_scores = match op_type {
        "NegativeLogLikelihoodLoss" => false,
        "SoftmaxCrossEntropyLoss" => true,
        _ => return None,
    };
    let ignored = attributes.integer("ignore_index");
    let total = attributes.choice("reduction", &[("mean", Total::Mean), ("sum", Total::Sum), ("none", Total::None)]);
    let operator = Operator::with_outputs(2..=3, 1 + usize::from(takes_scores), move |b, x| {
        ensure!(b.rank(floats_only(b, x[0])?) >= 2, "the shape {:?} has no classes", b.shape(x[0]));
        let logarithms = if takes_scores { normalize(b, x[0], Normalization::LogSoftmax, vec![1])? } else { x[0] };
        Ok(vec![loss(b, [logarithms, x[1]], x.get(2), ignored, total)?, logarithms])
    });
    Some(operator.hosted(Hosting::Never))
}

fn loss(
    b: &mut Builder,
    [logarithms, targets]: [Value; 2],
    weights: Option<Value>,
    ignored: Option<i64>,
    total: Total,
) -> Checked<Value> {
    let mut shape = b.shape(logarithms).to_vec();
    let classes = shape.remove(1);
    let targets = b.cast(shaped(b, targets, &shape, "the target")?, DataType::I64)?;
    let counts = match ignored {
        Some(ignored) => b.equal(targets, ignored).and_then(|is_ignored| b.not(is_ignored))?,
        None => b.filled(DataType::Bool, &shape, true)?,
    };
    let targets = b.select(counts, targets, 0)?;
    let is_right = b.greater(targets, -1)?;
    let targets = b.checked(targets, is_right, Fault::Index { size: classes })?;
    let places = b.places(targets, classes)?;

    let weights = match weights {
        Some(weights) => slices(b, shaped(b, weights, &[classes], "the weight")?, places, 0)?,
        None => b.scalar(logarithms, 1)?,
    };
    let weights = b.select(counts, weights, 0)?;
    let column = b.unsqueeze(places, 1)?;
    let picked = take_along(b, logarithms, column, 1).and_then(|picked| b.at(picked, 1, 0))?;
    let weighted = b.map(Function::Negate, &[picked]).and_then(|losses| b.multiply(losses, weights))?;
    let losses = b.select(counts, weighted, 0)?;
    match total {
        Total::None => Ok(losses),
        Total::Sum => b.reduce_all(losses, Reduction::Sum),
        Total::Mean => {
            let sum = b.reduce_all(losses, Reduction::Sum)?;
            b.reduce_all(weights, Reduction::Sum).and_then(|weight| b.divide(sum, weight))
        }
    }
}
