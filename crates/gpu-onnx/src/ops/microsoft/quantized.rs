//! Weights in blocks of 4 or 8 bits, and the quantized forms of other operators.

use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Function, Reduction, Size, Value};
use crate::ops::gather::slices;
use crate::ops::matrix::{multiply_transposed, transposed};
use crate::ops::pool::over_images;
use crate::ops::quantized::{
    code_type_of, multiply_codes, of_columns, quantize, quantize_dynamically, requantize, single,
};
use crate::ops::{Arguments, Attributes, Operator, axis_of, shaped};

/// How weights are cut into blocks that each have a scale.
#[derive(Clone, Copy)]
struct Blocks {
    bits: usize,
    len: usize,
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "QuantizeLinear" | "DequantizeLinear" => crate::ops::quantized::find(op_type, attributes)?,
        "MatMulNBits" => {
            let blocks = Blocks::new(attributes);
            let shape = ["N", "K"].map(|name| attributes.required(name, Attributes::count).into());
            // It allows less precision than the `float32` that products have here.
            attributes.ignore(&["accuracy_level"]);
            attributes.only("weight_prepacked", &[0]);
            attributes.refuse_inputs(&[4]);
            Operator::new(3..=6, move |b, x| blocks.multiply(b, x, shape))
        }
        "GatherBlockQuantized" => {
            let blocks = Blocks::new(attributes);
            let axes =
                [attributes.integer("gather_axis").unwrap_or(0), attributes.integer("quantize_axis").unwrap_or(1)];
            Operator::new(3..=4, move |b, x| blocks.gather(b, x, axes))
        }
        "DynamicQuantizeMatMul" => Operator::new(3..=5, |b, x| {
            let [codes, scale, zero] = quantize_dynamically(b, x[0])?;
            let sums = multiply_codes(b, [codes, x[1]], [Some(zero), x.get(3)])?;
            rescale(b, sums, [scale, x[2]], x.get(4))
        }),
        "MatMulIntegerToFloat" => Operator::new(4..=7, |b, x| {
            let sums = multiply_codes(b, [x[0], x[1]], [x.get(4), x.get(5)])?;
            rescale(b, sums, [x[2], x[3]], x.get(6))
        })
        .widened(),
        "QGemm" => {
            let alpha = attributes.float("alpha").unwrap_or(1.0);
            let transposes = ["transA", "transB"].map(|name| attributes.flag(name, false));
            Operator::new(6..=9, move |b, x| gemm(b, x, alpha, transposes))
        }
        "QLinearAdd" | "QLinearMul" => {
            let function = if op_type == "QLinearAdd" { Function::Add } else { Function::Multiply };
            Operator::new(2..=8, move |b, x| {
                let operands = [values_of(b, x, 0)?, values_of(b, x, 3)?];
                b.map(function, &operands).and_then(|result| codes_of(b, result, x, 6))
            })
        }
        "QLinearSigmoid" => Operator::new(2..=5, |b, x| {
            let result = values_of(b, x, 0).and_then(|values| b.math("op::sigmoid", values))?;
            codes_of(b, result, x, 3)
        }),
        "QLinearGlobalAveragePool" => {
            attributes.only("channels_last", &[0]);
            Operator::new(5..=5, |b, x| {
                let means = values_of(b, x, 0).and_then(|values| over_images(b, values, Reduction::Mean))?;
                codes_of(b, means, x, 3)
            })
        }
        _ => return None,
    })
}

/// The values of the input at `first`, whose scale and zero follow it.
fn values_of(b: &mut Builder, x: &Arguments, first: usize) -> Checked<Value> {
    let scale = single(b, x.required(first + 1)?)?;
    let zero = x.get(first + 2).map(|zero| single(b, zero)).transpose()?;
    b.dequantize(x.required(first)?, scale, zero, None)
}

/// Codes of the first input's type, under the scale at `first` and the zero after it.
fn codes_of(b: &mut Builder, values: Value, x: &Arguments, first: usize) -> Checked<Value> {
    let scale = single(b, x.required(first)?)?;
    let zero = x.get(first + 1).map(|zero| single(b, zero)).transpose()?;
    quantize(b, values, scale, zero, code_type_of(b, x[0]))
}

/// Sums of codes' products as floats.
fn rescale(b: &mut Builder, sums: Value, scales: [Value; 2], bias: Option<Value>) -> Checked<Value> {
    let [first, second] = scales.map(|scale| of_columns(b, scale));
    let factor = b.multiply(first?, second?)?;
    let values = b.cast(sums, DataType::F32).and_then(|sums| b.multiply(sums, factor))?;
    b.biased(values, bias)
}

fn gemm(b: &mut Builder, x: &Arguments, alpha: f32, transposes: [bool; 2]) -> Checked<Value> {
    let [left, right] = [0, 1].map(|side| if transposes[side] { transposed(b, x[3 * side]) } else { Ok(x[3 * side]) });
    let sums = multiply_codes(b, [left?, right?], [x.get(2), x.get(5)]).and_then(|sums| b.biased(sums, x.get(6)))?;
    let scales = [single(b, x[1]).and_then(|scale| b.multiply(scale, alpha))?, of_columns(b, x[4])?];
    match x.get(7) {
        Some(scale) => requantize(b, sums, scales, scale, x.required(8)?),
        None => rescale(b, sums, scales, None),
    }
}

impl Blocks {
    fn new(attributes: &mut Attributes) -> Self {
        let bits = attributes.count("bits").unwrap_or(4);
        if !matches!(bits, 4 | 8) {
            attributes.refuse(format!("bits {bits}"));
        }
        Self { bits, len: attributes.count("block_size").unwrap_or(128) }
    }

    /// The codes that `uint8` hold, under a shape. Its last axis is padded to whole `unit`s of them.
    fn unpack(self, b: &mut Builder, bytes: Value, shape: &[Size], unit: usize) -> Checked<Value> {
        ensure!(b.data_type(bytes) == DataType::U8 && !shape.is_empty(), "codes are {}, not uint8", b.data_type(bytes));
        let last = shape.len() - 1;
        let padded = [&shape[..last], &[shape[last].div_ceil(unit) * unit]].concat();
        let codes = match b.constant_of(bytes).and_then(|constant| constant.as_nibbles()) {
            _ if self.bits == 8 => bytes,
            Some(nibbles) => b.constant(nibbles),
            None => {
                let column = b.flatten(bytes).and_then(|list| b.unsqueeze(list, 1))?;
                let shifts = b.table(DataType::U8, &[2.into()], [0, 4])?;
                b.map(Function::ShiftRight, &[column, shifts]).and_then(|shifted| b.and(shifted, 15))?
            }
        };
        b.reshape(codes, &padded).and_then(|codes| b.slice(codes, last, 0, shape[last]))
    }

    /// The zero of each block. They are packed as the codes are unless they are floats, and the default is the middle.
    fn zeros(self, b: &mut Builder, given: Option<Value>, shape: &[Size]) -> Checked<Value> {
        match given {
            Some(zeros) if b.data_type(zeros).is_float() => b.reshape(zeros, shape),
            Some(zeros) => self.unpack(b, zeros, shape, 8 / self.bits),
            None => b.table(DataType::U8, &[], [1 << (self.bits - 1)]),
        }
    }

    fn multiply(self, b: &mut Builder, x: &Arguments, [columns, depth]: [Size; 2]) -> Checked<Value> {
        let per_block = [columns, depth.div_ceil(self.len)];
        let codes = self.unpack(b, x[1], &[columns, depth], self.len)?;
        let scales = b.reshape(x[2], &per_block)?;
        let zeros = self.zeros(b, x.get(3), &per_block)?;
        let operands = [b.widen(x[0])?, b.dequantize(codes, scales, Some(zeros), Some((1, self.len)))?];
        let bias = x.get(5).map(|bias| b.widen(shaped(b, bias, &[columns], "bias")?)).transpose()?;
        let results = b.with_results_of(b.data_type(x[0]), &operands, |b| {
            let product = multiply_transposed(b, operands, [false, true])?;
            Ok(vec![b.biased(product, bias)?])
        })?;
        Ok(results[0])
    }

    fn gather(self, b: &mut Builder, x: &Arguments, axes: [i64; 2]) -> Checked<Value> {
        let mut shape = b.shape(x[0]).to_vec();
        let [picked, blocked] = [axis_of(axes[0], shape.len())?, axis_of(axes[1], shape.len())?];
        ensure!(picked != blocked, "a gather along the axis that is in blocks is not supported");
        let (codes, zeros) = match code_type_of(b, x[0]) {
            (_, true) => (x[0], x.get(3)),
            _ => {
                let last = shape.len() - 1;
                shape[last] = shape[last] * (8 / self.bits);
                let per_block = b.shape(x[2]).to_vec();
                (self.unpack(b, x[0], &shape, 1)?, Some(self.zeros(b, x.get(3), &per_block)?))
            }
        };
        ensure!(b.rank(x[2]) == shape.len(), "scales of shape {:?} do not fit the shape {shape:?}", b.shape(x[2]));
        let mut take =
            |table: Value| if b.rank(table) == 0 { Ok(table) } else { slices(b, table, x[1], picked as i64) };
        let [codes, scales] = [take(codes)?, take(x[2])?];
        let zeros = zeros.map(take).transpose()?;
        let axis = if blocked < picked { blocked } else { blocked + b.rank(x[1]) - 1 };
        b.dequantize(codes, scales, zeros, Some((axis, self.len)))
            .and_then(|values| b.narrow(values, b.data_type(x[2])))
    }
}
