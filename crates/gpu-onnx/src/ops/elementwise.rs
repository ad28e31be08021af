//! Arithmetic, comparisons, logic, casts and activations.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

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
    ("Equal", 2, Equal), ("Less", 2, Less), ("LessOrEqual", 2, LessEqual), ("IsNaN", 1, IsNan), ("Where", 3, Select),
    ("And", 2, BitAnd), ("Or", 2, BitOr), ("Xor", 2, BitXor),
    ("BitwiseAnd", 2, BitAnd), ("BitwiseOr", 2, BitOr), ("BitwiseXor", 2, BitXor),
];

#[rustfmt::skip]
const MATH: &[(&str, &str)] = &[
    ("Exp", "expf"), ("Log", "logf"), ("Erf", "erff"), ("Sigmoid", "op::sigmoid"), ("Softplus", "op::softplus"),
    ("Sin", "sinf"), ("Cos", "cosf"), ("Tan", "tanf"), ("Asin", "asinf"), ("Acos", "acosf"), ("Atan", "atanf"),
    ("Sinh", "sinhf"), ("Cosh", "coshf"), ("Tanh", "tanhf"), ("Asinh", "asinhf"), ("Acosh", "acoshf"), ("Atanh", "atanhf"),
];

fn unary(lower: impl Fn(&mut Builder, Value) -> Checked<Value> + Send + Sync + 'static) -> Operator {
    Operator::new(1..=1, move |b, x| lower(b, x[0]))
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if let Some(&(_, inputs, function)) = PLAIN.iter().find(|plain| plain.0 == op_type) {
        return Some(Operator::new(inputs..=inputs, move |b, x| b.map(function, &x.all())));
    }
    let chain = |function: Function| {
        move |b: &mut Builder, all: Vec<Value>| {
            all[1..].iter().try_fold(all[0], |total, &x| b.map(function, &[total, x]))
        }
    };
    Some(match op_type {
        "Identity" => unary(|_, x| Ok(x)),
        "Greater" => Operator::new(2..=2, |b, x| b.map(Less, &[x[1], x[0]])),
        "GreaterOrEqual" => Operator::new(2..=2, |b, x| b.map(LessEqual, &[x[1], x[0]])),
        "Not" | "BitwiseNot" => unary(|b, x| b.map_with(BitXor, x, -1)),
        "Reciprocal" => unary(reciprocal),
        "Relu" => unary(|b, x| b.map_with(Max, x, 0)),
        "Pow" => Operator::new(2..=2, |b, x| power(b, x[0], x[1])),
        "Min" => Operator::new(MANY, move |b, x| chain(Min)(b, x.all())),
        "Max" => Operator::new(MANY, move |b, x| chain(Max)(b, x.all())),
        "Sum" => Operator::new(MANY, move |b, x| chain(Add)(b, x.all())),
        "Mean" => Operator::new(MANY, move |b, x| {
            let sum = chain(Add)(b, x.all())?;
            b.map_with(Divide, sum, x.all().len() as i64)
        }),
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
            unary(move |b, x| b.map_with(Max, floats_only(b, x)?, least).and_then(|x| b.map_with(Min, x, most)))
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
            unary(move |b, x| {
                let above = b.map_with(Equal, floats_only(b, x)?, limit(above, f32::INFINITY))?;
                let below = b.map_with(Equal, x, limit(below, f32::NEG_INFINITY))?;
                b.map(BitOr, &[above, below])
            })
        }
        "Cast" | "CastLike" => {
            // These concern only the 8-bit floats.
            _ = (attributes.integer("saturate"), attributes.text("round_mode"));
            if op_type == "CastLike" {
                return Some(
                    Operator::new(2..=2, |b, x| b.cast(x[0], b.data_type(x[1]))).hosted(Hosting::FromFirst(1)),
                );
            }
            let to = attributes.required("to", Attributes::integer);
            let to = attributes.data_type(to).unwrap_or(DataType::F32);
            unary(move |b, x| b.cast(x, to))
        }
        "Dropout" => {
            _ = (attributes.integer("seed"), attributes.float("ratio"));
            let operator = Operator::with_outputs(1..=3, 2, |b, x| {
                ensure!(x.integers(b, 2)?.is_none_or(|trains| trains == [0]), "training mode is not supported");
                let kept = b.table(DataType::Bool, &[], [1.into()])?;
                let shape = b.shape(x[0]).to_vec();
                Ok(vec![x[0], b.expand(kept, &shape)?])
            });
            operator.reading(&[2])
        }
        _ => activation(op_type, attributes)?.hosted(Hosting::Never),
    })
}

fn activation(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if let Some(&(_, name)) = MATH.iter().find(|math| math.0 == op_type) {
        return Some(unary(move |b, x| b.map(Math(name), &[x])));
    }
    let mut float = |name, default| attributes.float(name).unwrap_or(default);
    let on_floats = |lower: fn(&mut Builder, Value, [f32; 2]) -> Checked<Value>, settings| {
        unary(move |b, x| lower(b, floats_only(b, x)?, settings))
    };
    Some(match op_type {
        "PRelu" => Operator::new(2..=2, |b, x| {
            let scaled = b.map(Multiply, &[x[0], fitted(b, x[1], b.shape(x[0]))?])?;
            unless_positive(b, x[0], scaled)
        }),
        "LeakyRelu" => on_floats(leaky_relu, [float("alpha", 0.01), 0.0]),
        "ThresholdedRelu" => on_floats(thresholded_relu, [float("alpha", 1.0), 0.0]),
        "Elu" => on_floats(elu, [float("alpha", 1.0), 1.0]),
        "Celu" => on_floats(elu, [float("alpha", 1.0); 2]),
        "Selu" => on_floats(selu, [float("alpha", 1.673_263_2), float("gamma", 1.050_701)]),
        "HardSigmoid" => on_floats(hard_sigmoid, [float("alpha", 0.2), float("beta", 0.5)]),
        "HardSwish" => gated(|b, x| hard_sigmoid(b, x, [1.0 / 6.0, 0.5])),
        "Swish" => {
            let alpha = float("alpha", 1.0);
            gated(move |b, x| scaled(b, "op::sigmoid", x, alpha))
        }
        "Mish" => gated(|b, x| b.map(Math("op::softplus"), &[x]).and_then(|soft| b.map(Math("tanhf"), &[soft]))),
        "Softsign" => unary(|b, x| {
            let magnitude = b.map(Abs, &[floats_only(b, x)?])?;
            b.map_with(Add, magnitude, 1).and_then(|divisor| b.map(Divide, &[x, divisor]))
        }),
        "Gelu" => {
            let is_rough = attributes.choice("approximate", &[("none", false), ("tanh", true)]);
            gated(move |b, x| gelu_gate(b, x, is_rough))
        }
        _ => return None,
    })
}

/// `x * gate(x)`
fn gated(gate: impl Fn(&mut Builder, Value) -> Checked<Value> + Send + Sync + 'static) -> Operator {
    unary(move |b, x| gate(b, floats_only(b, x)?).and_then(|gate| b.map(Multiply, &[x, gate])))
}

/// `function(factor * x)`
fn scaled(b: &mut Builder, function: &'static str, x: Value, factor: f32) -> Checked<Value> {
    b.map_with(Multiply, x, factor).and_then(|x| b.map(Math(function), &[x]))
}

/// `slope * x + shift`
fn linear(b: &mut Builder, x: Value, [slope, shift]: [f32; 2]) -> Checked<Value> {
    b.map_with(Multiply, x, slope).and_then(|x| b.map_with(Add, x, shift))
}

fn gelu_gate(b: &mut Builder, x: Value, is_rough: bool) -> Checked<Value> {
    let curve = if is_rough {
        let square = b.map(Multiply, &[x, x])?;
        let cubic = linear(b, square, [0.044715, 1.0]).and_then(|factor| b.map(Multiply, &[x, factor]))?;
        scaled(b, "tanhf", cubic, (2.0 / PI).sqrt())?
    } else {
        scaled(b, "erff", x, FRAC_1_SQRT_2)?
    };
    linear(b, curve, [0.5, 0.5])
}

fn hard_sigmoid(b: &mut Builder, x: Value, line: [f32; 2]) -> Checked<Value> {
    linear(b, x, line).and_then(|x| b.map_with(Max, x, 0)).and_then(|x| b.map_with(Min, x, 1))
}

fn unless_positive(b: &mut Builder, x: Value, otherwise: Value) -> Checked<Value> {
    b.map_with(Less, x, 0).and_then(|is_negative| b.map(Select, &[is_negative, otherwise, x]))
}

fn leaky_relu(b: &mut Builder, x: Value, [alpha, _]: [f32; 2]) -> Checked<Value> {
    b.map_with(Multiply, x, alpha).and_then(|scaled| unless_positive(b, x, scaled))
}

fn thresholded_relu(b: &mut Builder, x: Value, [alpha, _]: [f32; 2]) -> Checked<Value> {
    let alpha = b.scalar(x, alpha)?;
    let zero = b.scalar(x, 0)?;
    b.map(Less, &[alpha, x]).and_then(|is_above| b.map(Select, &[is_above, x, zero]))
}

fn elu(b: &mut Builder, x: Value, [alpha, width]: [f32; 2]) -> Checked<Value> {
    let curve = scaled(b, "expm1f", x, 1.0 / width)?;
    b.map_with(Multiply, curve, alpha).and_then(|curve| unless_positive(b, x, curve))
}

fn selu(b: &mut Builder, x: Value, [alpha, gamma]: [f32; 2]) -> Checked<Value> {
    elu(b, x, [alpha, 1.0]).and_then(|x| b.map_with(Multiply, x, gamma))
}

pub(super) fn reciprocal(b: &mut Builder, x: Value) -> Checked<Value> {
    b.scalar(floats_only(b, x)?, 1).and_then(|one| b.map(Divide, &[one, x]))
}

fn power(b: &mut Builder, base: Value, exponent: Value) -> Checked<Value> {
    let result_type = b.data_type(base);
    let is_small = b.rank(exponent) <= b.rank(base) && b.shape(exponent).iter().all(|&size| size == 1);
    match b.fixed_scalar(exponent).filter(|_| is_small).map(Number::float) {
        Some(2.0) => b.map(Multiply, &[base, base]),
        Some(3.0) => b.map(Multiply, &[base, base]).and_then(|square| b.map(Multiply, &[square, base])),
        _ if result_type.is_float() != b.data_type(exponent).is_float() => {
            let exponent = b.cast(exponent, if result_type.is_float() { DataType::I64 } else { DataType::F32 })?;
            b.map(MixedPower, &[base, exponent])
        }
        _ => {
            let common = if result_type.is_float() { result_type } else { DataType::I64 };
            let operands = [b.cast(base, common)?, b.cast(exponent, common)?];
            b.map(Power, &operands).and_then(|power| b.cast(power, result_type))
        }
    }
}
