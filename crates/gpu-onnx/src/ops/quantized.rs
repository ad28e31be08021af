//! Quantization: integers that stand for `(code - zero) * scale`, and products of them.

use super::convolution::{Convolution, with_bias};
use super::matrix::multiply;
use super::{Arguments, Attributes, Hosting, Operator, axis_of, floats_only};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Function, Reduction, Value, extremes};
use crate::tensor::nibble_type_of;

/// An axis, and how many elements along it share a scale.
type Blocks = (usize, usize);

/// Where the scales of QuantizeLinear and DequantizeLinear apply.
#[derive(Clone, Copy)]
struct Granularity {
    axis: i64,
    block: Option<usize>,
}

/// The type of codes, and whether they have 4 bits.
type CodeType = (DataType, bool);

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let operator = match op_type {
        "QuantizeLinear" => {
            let granularity = Granularity::new(attributes);
            // The first concerns only the 8-bit floats, and division is always at least as precise as a `float32`.
            attributes.ignore(&["saturate", "precision"]);
            let code = attributes.integer("output_dtype").filter(|&code| code != 0);
            let code_type = code.and_then(|code| match nibble_type_of(code) {
                Some(data_type) => Some((data_type, true)),
                None => Some((attributes.data_type(code)?, false)),
            });
            Operator::new(2..=3, move |b, x| {
                let (parameters, blocks) = granularity.parameters(b, x)?;
                let code_type =
                    x.get(2).map(|zero| code_type_of(b, zero)).or(code_type).unwrap_or((DataType::U8, false));
                b.by_block(x[0], &parameters, blocks, |b, x, own| {
                    quantize(b, x, own[0], own.get(1).copied(), code_type)
                })
            })
        }
        "DequantizeLinear" => {
            let granularity = Granularity::new(attributes);
            let data_type = attributes.named_type("output_dtype");
            Operator::new(2..=3, move |b, x| {
                let (parameters, blocks) = granularity.parameters(b, x)?;
                let values = b.dequantize(x[0], parameters[0], parameters.get(1).copied(), blocks)?;
                b.narrow(values, data_type.unwrap_or(b.data_type(x[1])))
            })
        }
        "DynamicQuantizeLinear" => {
            Operator::with_outputs(1..=1, 3, |b, x| quantize_dynamically(b, x[0]).map(Vec::from))
        }
        "MatMulInteger" => Operator::new(2..=4, |b, x| multiply_codes(b, [x[0], x[1]], [x.get(2), x.get(3)])),
        "QLinearMatMul" => Operator::new(8..=8, |b, x| {
            let sums = multiply_codes(b, [x[0], x[3]], [x.get(2), x.get(5)])?;
            let scales = [of_rows(b, x[1])?, of_columns(b, x[4])?];
            requantize(b, sums, scales, x[6], x[7])
        }),
        "ConvInteger" => {
            let convolution = Convolution::new(attributes);
            Operator::new(2..=4, move |b, x| convolve_codes(b, &convolution, [x[0], x[1]], [x.get(2), x.get(3)]))
        }
        "QLinearConv" => {
            let convolution = Convolution::new(attributes);
            Operator::new(8..=9, move |b, x| {
                let sums = convolve_codes(b, &convolution, [x[0], x[3]], [x.get(2), x.get(5)])?;
                let sums = with_bias(b, sums, x.get(8))?;
                let scales = [single(b, x[1])?, along(b, x[4], 1, b.rank(sums))?];
                requantize(b, sums, scales, x[6], x[7])
            })
        }
        _ => return None,
    };
    Some(operator.hosted(Hosting::Never))
}

impl Granularity {
    fn new(attributes: &mut Attributes) -> Self {
        let block =
            attributes.integer("block_size").and_then(|block| usize::try_from(block).ok()).filter(|&block| block > 0);
        Self { axis: attributes.integer("axis").unwrap_or(1), block }
    }

    /// The scales and any zeros, and the blocks, as [`Builder::by_block`] takes them.
    fn parameters(self, b: &mut Builder, x: &Arguments) -> Checked<(Vec<Value>, Option<Blocks>)> {
        let given = &x.all()[1..];
        let rank = b.rank(x[0]);
        if b.rank(x[1]) <= 1 && b.len(x[1]) == 1 {
            return Ok((given.iter().map(|&value| single(b, value)).collect::<Checked<_>>()?, None));
        }
        let axis = axis_of(self.axis, rank)?;
        match self.block {
            Some(block) => Ok((given.to_vec(), Some((axis, block)))),
            None => Ok((given.iter().map(|&list| along(b, list, axis, rank)).collect::<Checked<_>>()?, None)),
        }
    }
}

/// A scale or a zero that serves a whole tensor.
pub(super) fn single(b: &mut Builder, value: Value) -> Checked<Value> {
    b.reshape(value, &[])
}

/// One that serves a whole tensor of `rank` axes, or a list along one of those.
fn along(b: &mut Builder, list: Value, axis: usize, rank: usize) -> Checked<Value> {
    ensure!(b.rank(list) <= 1, "scales or zeros of shape {:?} are no list", b.shape(list));
    if b.rank(list) == 0 { Ok(list) } else { b.spread(list, &[axis], rank) }
}

/// A list for a matrix's rows, as it broadcasts to that.
pub(super) fn of_rows(b: &mut Builder, value: Value) -> Checked<Value> {
    match b.shape(value) {
        [len] if *len == 1 => single(b, value),
        [_] => b.unsqueeze(value, 1),
        _ => Ok(value),
    }
}

pub(super) fn of_columns(b: &mut Builder, value: Value) -> Checked<Value> {
    if b.shape(value) == [1] { single(b, value) } else { Ok(value) }
}

pub(super) fn code_type_of(b: &Builder, zero: Value) -> CodeType {
    (b.data_type(zero), b.constant_of(zero).is_some_and(|constant| constant.data.is_nibbles))
}

pub(super) fn quantize(
    b: &mut Builder,
    x: Value,
    scale: Value,
    zero: Option<Value>,
    code_type: CodeType,
) -> Checked<Value> {
    let [x, scale] = [b.cast(x, DataType::F32)?, b.cast(scale, DataType::F32)?];
    let steps = b.divide(x, scale)?;
    to_codes(b, steps, zero, code_type)
}

/// Rounds floats, adds the zero, and saturates.
fn to_codes(b: &mut Builder, steps: Value, zero: Option<Value>, (data_type, is_nibbles): CodeType) -> Checked<Value> {
    ensure!(!data_type.is_float() && data_type.size() <= 2, "it cannot make codes of {data_type}");
    let (least, most) = extremes(data_type);
    let [least, most] = [least, most].map(|end| end.integer() >> if is_nibbles { 4 } else { 0 });
    let rounded = b.map(Function::Round, &[steps])?;
    let zero = zero.map(|zero| b.cast(zero, DataType::F32)).transpose()?;
    let codes = b.biased(rounded, zero).and_then(|codes| b.clamp(codes, least, most))?;
    b.cast(codes, data_type)
}

/// The codes, the scale and the zero of `uint8` that span a tensor's values and 0.
pub(super) fn quantize_dynamically(b: &mut Builder, x: Value) -> Checked<[Value; 3]> {
    const CODES: CodeType = (DataType::U8, false);
    let x = b.cast(floats_only(b, x)?, DataType::F32)?;
    let least = b.reduce_all(x, Reduction::Min).and_then(|least| b.min(least, 0))?;
    let most = b.reduce_all(x, Reduction::Max).and_then(|most| b.max(most, 0))?;
    let step = b.subtract(most, least).and_then(|span| b.divide(span, 255))?;
    let has_span = b.less(least, most)?;
    let scale = b.select(has_span, step, 1)?;
    let below = b.map(Function::Negate, &[least])?;
    let zero = quantize(b, below, scale, None, CODES)?;
    Ok([quantize(b, x, scale, Some(zero), CODES)?, scale, zero])
}

/// Sums of codes' products as codes again.
pub(super) fn requantize(
    b: &mut Builder,
    sums: Value,
    scales: [Value; 2],
    out_scale: Value,
    out_zero: Value,
) -> Checked<Value> {
    let [first, second, out_scale] =
        [scales[0], scales[1], single(b, out_scale)?].map(|scale| b.cast(scale, DataType::F32));
    let factor = b.multiply(first?, second?).and_then(|both| b.divide(both, out_scale?))?;
    let steps = b.cast(sums, DataType::F32).and_then(|sums| b.multiply(sums, factor))?;
    let zero = single(b, out_zero)?;
    to_codes(b, steps, Some(zero), code_type_of(b, zero))
}

/// Bytes less their zero, as `int16`.
fn centred(b: &mut Builder, codes: Value, zero: Option<Value>) -> Checked<Value> {
    let data_type = b.data_type(codes);
    let is_bytes =
        matches!(data_type, DataType::I8 | DataType::U8) && zero.is_none_or(|zero| b.data_type(zero) == data_type);
    ensure!(is_bytes, "it needs codes and zeros that are both int8 or both uint8");
    let wide = b.cast(codes, DataType::I16)?;
    let Some(zero) = zero else { return Ok(wide) };
    let zero = b.cast(super::fitted(b, zero, b.shape(codes))?, DataType::I16)?;
    b.subtract(wide, zero)
}

/// How far the weights' zeros are from the middle that a product counts from, as `int32`, unless none is.
fn leftover_zeros(b: &mut Builder, weights: Value, zeros: Option<Value>) -> Checked<Option<Value>> {
    let data_type = b.data_type(weights);
    let zeros = zeros.map_or_else(|| b.scalar(weights, 0), Ok)?;
    ensure!(
        b.data_type(zeros) == data_type && data_type.size() == 1,
        "it needs weights and zeros that are both int8 or both uint8"
    );
    let middle = if data_type == DataType::U8 { 128 } else { 0 };
    let fixed = b.constant_of(zeros).filter(|zeros| zeros.data.is_fixed || zeros.scalar().is_some());
    if fixed.is_some_and(|zeros| zeros.numbers().all(|zero| zero.integer() == middle)) {
        return Ok(None);
    }
    b.cast(zeros, DataType::I32).and_then(|zeros| b.subtract(zeros, middle)).map(Some)
}

/// The matrix product of two tensors of codes, each less its zero, as `int32`.
pub(super) fn multiply_codes(b: &mut Builder, [left, right]: [Value; 2], zeros: [Option<Value>; 2]) -> Checked<Value> {
    let left_zero = zeros[0].map(|zero| of_rows(b, zero)).transpose()?;
    let right_zero = zeros[1].map(|zero| of_columns(b, zero)).transpose()?;
    let left = centred(b, left, left_zero)?;
    let leftover = leftover_zeros(b, right, right_zero)?;
    let sums = multiply(b, left, right)?;
    let Some(leftover) = leftover else { return Ok(sums) };
    let wide = b.cast(left, DataType::I32)?;
    let row_sums = b.reduce(wide, Reduction::Sum, &[b.rank(left) - 1], b.rank(right) > 1)?;
    let excess = b.multiply(row_sums, leftover)?;
    b.subtract(sums, super::fitted(b, excess, b.shape(sums))?)
}

fn convolve_codes(
    b: &mut Builder,
    convolution: &Convolution,
    [input, weights]: [Value; 2],
    zeros: [Option<Value>; 2],
) -> Checked<Value> {
    let input_zero = zeros[0].map(|zero| single(b, zero)).transpose()?;
    let input = centred(b, input, input_zero)?;
    let leftover = leftover_zeros(b, weights, zeros[1])?;
    let sums = convolution.apply(b, input, weights)?;
    let Some(leftover) = leftover else { return Ok(sums) };

    // All filters of a group see the same windows, so one of ones sums them.
    let mut one_filter = b.shape(weights).to_vec();
    let filters = std::mem::replace(&mut one_filter[0], convolution.groups());
    let ones = b.filled(DataType::I8, &one_filter, 1)?;
    let window_sums = convolution.apply(b, input, ones)?;
    let groups = b.count_from(0, filters).and_then(|all| b.divide(all, filters / one_filter[0]))?;
    let window_sums = b.resample(window_sums, None, &[(1, groups)])?;
    let leftover = along(b, leftover, 1, b.rank(sums))?;
    let excess = b.multiply(window_sums, leftover)?;
    b.subtract(sums, super::fitted(b, excess, b.shape(sums))?)
}
