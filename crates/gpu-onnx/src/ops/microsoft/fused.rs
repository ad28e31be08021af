//! Activations, normalizations and products with the nodes around them joined in.

use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Normalization, Reduction, Value};
use crate::ops::activation::{gelu, swish};
use crate::ops::gather::slices;
use crate::ops::matrix::{multiply_transposed, scaled};
use crate::ops::normalization::{affine, normalize};
use crate::ops::{Arguments, Attributes, Operator, fitted, shape_of};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let epsilon = |attributes: &mut Attributes| attributes.float("epsilon").unwrap_or(1e-12);
    let operator = match op_type {
        "Gelu" | "BiasGelu" | "FastGelu" => {
            let is_rough = op_type == "FastGelu";
            Operator::new(1..=2, move |b, x| b.biased(x[0], x.get(1)).and_then(|biased| gelu(b, biased, is_rough)))
        }
        "QuickGelu" => {
            let alpha = attributes.float("alpha").unwrap_or(1.702);
            Operator::unary(move |b, x| swish(b, x, alpha))
        }
        "FusedMatMul" => {
            let alpha = attributes.float("alpha").unwrap_or(1.0);
            let transposes = ["transA", "transB"].map(|name| attributes.flag(name, false));
            let has_rows_first = ["transBatchA", "transBatchB"].map(|name| attributes.flag(name, false));
            Operator::new(2..=2, move |b, x| {
                let [left, right] = [0, 1].map(|side| match b.rank(x[side]) {
                    rank @ 3.. if has_rows_first[side] => b.move_axis(x[side], 0, rank - 2),
                    _ => Ok(x[side]),
                });
                multiply_transposed(b, [left?, right?], transposes).and_then(|product| scaled(b, product, alpha))
            })
        }
        "SkipLayerNormalization" => {
            let kind = Normalization::Standard { epsilon: epsilon(attributes) };
            attributes.refuse_outputs(&[1, 2]);
            Operator::with_outputs(3..=5, 4, move |b, x| skip(b, x, kind, x.get(3), x.get(4)))
        }
        "SkipSimplifiedLayerNormalization" => {
            let kind = Normalization::RootMeanSquare { epsilon: epsilon(attributes) };
            attributes.refuse_outputs(&[1, 2]);
            Operator::with_outputs(3..=4, 4, move |b, x| skip(b, x, kind, None, x.get(3)))
        }
        "EmbedLayerNormalization" => {
            let kind = Normalization::Standard { epsilon: epsilon(attributes) };
            attributes.only("mask_index_type", &[0, 1]);
            Operator::with_outputs(1..=9, 3, move |b, x| embed(b, x, kind))
        }
        _ => return None,
    };
    Some(operator.widened())
}

fn normalize_last(
    b: &mut Builder,
    x: Value,
    kind: Normalization,
    scale: Value,
    shift: Option<Value>,
) -> Checked<Value> {
    ensure!(b.rank(x) > 0, "a scalar has no axis to normalize");
    let normal = normalize(b, x, kind, vec![b.rank(x) - 1])?;
    affine(b, normal, scale, shift)
}

/// The outputs between the first and the last have been refused.
fn skip(
    b: &mut Builder,
    x: &Arguments,
    kind: Normalization,
    shift: Option<Value>,
    bias: Option<Value>,
) -> Checked<Vec<Value>> {
    let sum = b.add(x[0], fitted(b, x[1], b.shape(x[0]))?)?;
    let sum = b.biased(sum, bias)?;
    Ok(vec![normalize_last(b, sum, kind, x[2], shift)?, sum, sum, sum])
}

fn embed(b: &mut Builder, x: &Arguments, kind: Normalization) -> Checked<Vec<Value>> {
    let [batch, len] = shape_of(b, x[0], "input_ids")?;
    let look_up = |b: &mut Builder, table: usize, ids: Value| {
        let rows = slices(b, b.unwidened(x.required(table)?), ids, 0)?;
        b.widen(rows)
    };
    let positions = x.get(8).map_or_else(|| b.count_from(0, len), Ok)?;
    let words = look_up(b, 2, x[0])?;
    let sum = look_up(b, 3, positions).and_then(|places| b.add(words, places))?;
    let segments = x.get(1).map(|ids| look_up(b, 4, ids)).transpose()?;
    let sum = b.biased(sum, segments)?;
    let lengths = match x.get(7) {
        Some(mask) => {
            shape_of::<2>(b, mask, "mask")?;
            let ones = b.equal(mask, 1).and_then(|is_set| b.cast(is_set, DataType::I32))?;
            b.reduce(ones, Reduction::Sum, &[1], false)?
        }
        None => b.filled(DataType::I32, &[batch], 0)?,
    };
    Ok(vec![normalize_last(b, sum, kind, x.required(5)?, x.get(6))?, lengths, sum])
}
