//! Arithmetic, comparisons, logic and casts.

use super::{Attributes, Hosting, MANY, Operator, fitted, floats_only};
use crate::DataType;
use crate::error::{Checked, ensure};
use crate::ir::Function::{self, *};
use crate::ir::{Builder, Value};
use crate::number::Number;

#[rustfmt::skip]
const PLAIN: &[(&str, usize, Function)] = &[
    ("Add", 2, Add), ("Sub", 2, Subtract), ("Mul", 2, Multiply), ("Neg", 1, Negate), ("Abs", 1, Abs),
    ("Sign", 1, Sign), ("Floor", 1, Floor), ("Ceil", 1, Ceil), ("Round", 1, Round), ("Sqrt", 1, Sqrt),
    ("Equal", 2, Equal), ("Less", 2, Less), ("LessOrEqual", 2, LessEqual), ("IsNaN", 1, IsNan),
    ("And", 2, BitAnd), ("Or", 2, BitOr), ("Xor", 2, BitXor),
    ("BitwiseAnd", 2, BitAnd), ("BitwiseOr", 2, BitOr), ("BitwiseXor", 2, BitXor),
];

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if let Some(&(_, inputs, function)) = PLAIN.iter().find(|plain| plain.0 == op_type) {
        return Some(Operator::new(inputs..=inputs, move |b, x| b.map(function, &x.all())));
    }
    Some(match op_type {
        "Greater" => Operator::new(2..=2, |b, x| b.less(x[1], x[0])),
        "GreaterOrEqual" => Operator::new(2..=2, |b, x| b.less_equal(x[1], x[0])),
        "Not" | "BitwiseNot" => Operator::unary(Builder::not),
        "Reciprocal" => Operator::unary(reciprocal),
        "Relu" => Operator::unary(|b, x| b.max(x, 0)),
        "Pow" => Operator::new(2..=2, |b, x| power(b, x[0], x[1])),
        "Min" => Operator::new(MANY, |b, x| chain(b, Min, &x.all())),
        "Max" => Operator::new(MANY, |b, x| chain(b, Max, &x.all())),
        "Sum" => Operator::new(MANY, |b, x| chain(b, Add, &x.all())),
        "Mean" => Operator::new(MANY, |b, x| {
            let sum = chain(b, Add, &x.all())?;
            b.divide(sum, x.all().len() as i64)
        }),
        "BitShift" => {
            let function = attributes.choice("direction", &[("RIGHT", ShiftRight), ("LEFT", ShiftLeft)]);
            Operator::new(2..=2, move |b, x| b.map(function, &x.all())).hosted(Hosting::Never)
        }
        "Div" | "Mod" => {
            let function = match op_type {
                "Div" => Divide,
                _ if attributes.flag("fmod", false) => Remainder,
                _ => Modulo,
            };
            Operator::new(2..=2, move |b, x| {
                let divisor = b.divisor(x[1])?;
                b.map(function, &[x[0], divisor])
            })
        }
        "Clip" if attributes.opset < 11 => {
            let least = attributes.float("min").unwrap_or(f32::MIN);
            let most = attributes.float("max").unwrap_or(f32::MAX);
            Operator::unary(move |b, x| b.clamp(floats_only(b, x)?, least, most))
        }
        "Clip" => Operator::new(1..=3, |b, x| {
            let shape = b.shape(x[0]).to_vec();
            [(1, Max), (2, Min)].into_iter().try_fold(x[0], |value, (index, function)| {
                let Some(limit) = x.get(index) else { return Ok(value) };
                // Some exporters give a limit as a list of one.
                let limit = if b.shape(limit) == [1] { b.reshape(limit, &[])? } else { fitted(b, limit, &shape)? };
                b.map(function, &[value, limit])
            })
        }),
        "IsInf" => {
            let [above, below] = ["detect_positive", "detect_negative"].map(|name| attributes.flag(name, true));
            // Nothing equals a NaN.
            let limit = |is_wanted, limit| if is_wanted { limit } else { f32::NAN };
            Operator::unary(move |b, x| {
                let above = b.equal(floats_only(b, x)?, limit(above, f32::INFINITY))?;
                let below = b.equal(x, limit(below, f32::NEG_INFINITY))?;
                b.or(above, below)
            })
        }
        _ => return None,
    })
}

/// Those that only choose or convert elements.
pub(super) fn find_moving(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "Identity" => Operator::unary(|_, x| Ok(x)).passing_sequences(),
        "Where" => Operator::new(3..=3, |b, x| b.map(Select, &x.all())).widened(),
        "Cast" | "CastLike" => {
            // These concern only the 8-bit floats.
            attributes.ignore(&["saturate", "round_mode"]);
            if op_type == "CastLike" {
                return Some(
                    Operator::new(2..=2, |b, x| b.cast(x[0], b.data_type(x[1]))).hosted(Hosting::FromFirst(1)),
                );
            }
            let to = target_type(attributes);
            Operator::unary(move |b, x| b.cast(x, to))
        }
        "BitCast" => {
            let to = target_type(attributes);
            Operator::unary(move |b, x| b.map(Bitcast(to), &[x])).hosted(Hosting::Never)
        }
        "Dropout" => {
            attributes.ignore(&["seed", "ratio"]);
            let operator = Operator::with_outputs(1..=3, 2, |b, x| {
                let trains = x.integers(b, 2)?.is_some_and(|trains| trains != [0]);
                let drops_none =
                    || x.get(1).and_then(|ratio| b.fixed_scalar(ratio)).is_some_and(|ratio| ratio.float() == 0.0);
                ensure!(!trains || drops_none(), "training mode is not supported");
                let shape = b.shape(x[0]).to_vec();
                Ok(vec![x[0], b.filled(DataType::Bool, &shape, true)?])
            });
            operator.reading(&[2])
        }
        _ => return None,
    })
}

fn target_type(attributes: &mut Attributes) -> DataType {
    let to = attributes.required("to", Attributes::integer);
    attributes.data_type(to).unwrap_or(DataType::F32)
}

fn chain(b: &mut Builder, function: Function, all: &[Value]) -> Checked<Value> {
    all[1..].iter().try_fold(all[0], |total, &x| b.map(function, &[total, x]))
}

pub(super) fn reciprocal(b: &mut Builder, x: Value) -> Checked<Value> {
    b.scalar(floats_only(b, x)?, 1).and_then(|one| b.divide(one, x))
}

pub(super) fn power(b: &mut Builder, base: Value, exponent: Value) -> Checked<Value> {
    let result_type = b.data_type(base);
    let exponent_type = b.data_type(exponent);
    let is_small = b.rank(exponent) <= b.rank(base) && b.shape(exponent).iter().all(|size| size.is(1));
    match b.fixed_scalar(exponent).filter(|_| is_small).map(Number::float) {
        Some(2.0) => b.multiply(base, base),
        Some(3.0) => b.multiply(base, base).and_then(|square| b.multiply(square, base)),
        _ if result_type.is_float() != exponent_type.is_float() => {
            let exponent = if result_type.is_float() { b.cast(exponent, DataType::I64)? } else { exponent };
            b.map(MixedPower, &[base, exponent])
        }
        _ => {
            let common = if result_type.is_float() { result_type } else { DataType::I64 };
            let operands = [b.cast(base, common)?, b.cast(exponent, common)?];
            b.map(Power, &operands).and_then(|power| b.cast(power, result_type))
        }
    }
}
