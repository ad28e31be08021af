//! The math functions and the activations.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::{Attributes, Hosting, Operator, fitted, floats_only, shaped};
use crate::error::Checked;
use crate::ir::Function::Abs;
use crate::ir::{Builder, Value};

#[rustfmt::skip]
const MATH: &[(&str, &str)] = &[
    ("Exp", "exp"), ("Expm1", "expm1"), ("Log", "log"), ("Log1p", "log1p"), ("Erf", "erf"),
    ("Sigmoid", "op::sigmoid"), ("Softplus", "op::softplus"),
    ("Sin", "sin"), ("Cos", "cos"), ("Tan", "tan"), ("Asin", "asin"), ("Acos", "acos"), ("Atan", "atan"),
    ("Sinh", "sinh"), ("Cosh", "cosh"), ("Tanh", "tanh"), ("Asinh", "asinh"), ("Acosh", "acosh"), ("Atanh", "atanh"),
];

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(find_unhosted(op_type, attributes)?.hosted(Hosting::Never))
}

fn find_unhosted(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if let Some(&(_, name)) = MATH.iter().find(|math| math.0 == op_type) {
        return Some(Operator::unary(move |b, x| b.math(name, x)));
    }
    let mut float = |name, default| attributes.float(name).unwrap_or(default);
    let on_floats = |lower: fn(&mut Builder, Value, [f32; 2]) -> Checked<Value>, settings| {
        Operator::unary(move |b, x| lower(b, floats_only(b, x)?, settings))
    };
    Some(match op_type {
        "PRelu" => Operator::new(2..=2, |b, x| {
            let scaled = b.multiply(x[0], fitted(b, x[1], b.shape(x[0]))?)?;
            unless_positive(b, x[0], scaled)
        }),
        "LeakyRelu" => on_floats(leaky_relu, [float("alpha", 0.01), 0.0]),
        "ThresholdedRelu" => on_floats(thresholded_relu, [float("alpha", 1.0), 0.0]),
        "Shrink" => on_floats(shrink, [float("bias", 0.0), float("lambd", 0.5)]),
        "Elu" => on_floats(elu, [float("alpha", 1.0), 1.0]),
        "Celu" => on_floats(elu, [float("alpha", 1.0); 2]),
        "Selu" => on_floats(selu, [float("alpha", 1.673_263_2), float("gamma", 1.050_701)]),
        "HardSigmoid" => on_floats(hard_sigmoid, [float("alpha", 0.2), float("beta", 0.5)]),
        "HardSwish" => Operator::unary(|b, x| {
            let gate = hard_sigmoid(b, floats_only(b, x)?, [1.0 / 6.0, 0.5])?;
            b.multiply(x, gate)
        }),
        "Swish" => on_floats(|b, x, [alpha, _]| swish(b, x, alpha), [float("alpha", 1.0), 0.0]),
        "SwiGLU" => {
            let alpha = float("alpha", 1.0);
            gating(move |b, x| swish(b, x, alpha))
        }
        "Mish" => Operator::unary(|b, x| {
            let gate = b.math("op::softplus", x).and_then(|soft| b.math("tanh", soft))?;
            b.multiply(x, gate)
        }),
        "Softsign" => Operator::unary(|b, x| {
            let magnitude = b.map(Abs, &[floats_only(b, x)?])?;
            b.add(magnitude, 1).and_then(|divisor| b.divide(x, divisor))
        }),
        "Gelu" | "GeGLU" => {
            let is_rough = attributes.choice("approximate", &[("none", false), ("tanh", true)]);
            let lower = move |b: &mut Builder, x| gelu(b, x, is_rough);
            if op_type == "Gelu" { Operator::unary(lower) } else { gating(lower) }
        }
        _ => return None,
    })
}

/// `gate(a) * b`
fn gating(gate: impl Fn(&mut Builder, Value) -> Checked<Value> + Send + Sync + 'static) -> Operator {
    Operator::new(2..=2, move |b, x| {
        let gated = shaped(b, x[1], b.shape(x[0]), "B")?;
        gate(b, x[0]).and_then(|gate| b.multiply(gate, gated))
    })
}

/// `function(factor * x)`
fn scaled(b: &mut Builder, function: &'static str, x: Value, factor: f64) -> Checked<Value> {
    b.multiply(floats_only(b, x)?, factor).and_then(|x| b.math(function, x))
}

pub(super) fn swish(b: &mut Builder, x: Value, alpha: f32) -> Checked<Value> {
    scaled(b, "op::sigmoid", x, alpha.into()).and_then(|gate| b.multiply(x, gate))
}

pub(super) fn gelu(b: &mut Builder, x: Value, is_rough: bool) -> Checked<Value> {
    let curve = if is_rough {
        let square = b.multiply(x, x)?;
        let cubic = b.linear(square, 0.044715, 1.0).and_then(|factor| b.multiply(x, factor))?;
        scaled(b, "tanh", cubic, (2.0 / PI).sqrt())?
    } else {
        scaled(b, "erf", x, FRAC_1_SQRT_2)?
    };
    b.linear(curve, 0.5, 0.5).and_then(|gate| b.multiply(x, gate))
}

fn hard_sigmoid(b: &mut Builder, x: Value, [slope, shift]: [f32; 2]) -> Checked<Value> {
    b.linear(x, slope, shift).and_then(|x| b.clamp(x, 0, 1))
}

fn unless_positive(b: &mut Builder, x: Value, otherwise: Value) -> Checked<Value> {
    b.less(x, 0).and_then(|is_negative| b.select(is_negative, otherwise, x))
}

fn leaky_relu(b: &mut Builder, x: Value, [alpha, _]: [f32; 2]) -> Checked<Value> {
    b.multiply(x, alpha).and_then(|scaled| unless_positive(b, x, scaled))
}

fn thresholded_relu(b: &mut Builder, x: Value, [alpha, _]: [f32; 2]) -> Checked<Value> {
    b.greater(x, alpha).and_then(|is_above| b.select(is_above, x, 0))
}

fn shrink(b: &mut Builder, x: Value, [bias, limit]: [f32; 2]) -> Checked<Value> {
    let is_above = b.greater(x, limit)?;
    let lowered = b.subtract(x, bias)?;
    let upper = b.select(is_above, lowered, 0)?;
    let is_below = b.less(x, -limit)?;
    let raised = b.add(x, bias)?;
    b.select(is_below, raised, upper)
}

fn elu(b: &mut Builder, x: Value, [alpha, width]: [f32; 2]) -> Checked<Value> {
    let curve = scaled(b, "expm1", x, 1.0 / f64::from(width))?;
    b.multiply(curve, alpha).and_then(|curve| unless_positive(b, x, curve))
}

fn selu(b: &mut Builder, x: Value, [alpha, gamma]: [f32; 2]) -> Checked<Value> {
    elu(b, x, [alpha, 1.0]).and_then(|x| b.multiply(x, gamma))
}
