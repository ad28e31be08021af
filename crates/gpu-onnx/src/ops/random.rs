//! Random numbers. Each is a hash of its place, its node's seed and the number of the run, so all backends agree.

use std::f64::consts::TAU;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Attributes, Operator, sizes_of};
use crate::DataType;
use crate::error::Checked;
use crate::ir::{Builder, Function, Size, Value};

/// Makes floats of a shape from a seed and two parameters.
type Draw = fn(&mut Builder, &[Size], u64, [f32; 2]) -> Checked<Value>;

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let (draw, names): (Draw, _) = match op_type {
        "RandomUniform" | "RandomUniformLike" | "Bernoulli" => (between, ["low", "high"]),
        "RandomNormal" | "RandomNormalLike" => (normal, ["mean", "scale"]),
        _ => return None,
    };
    let parameters = [attributes.float(names[0]).unwrap_or(0.0), attributes.float(names[1]).unwrap_or(1.0)];
    let seed = attributes.float("seed").map_or((1 << 32) + attributes.place as u64, |seed| seed.to_bits().into());
    let data_type = attributes.named_type("dtype");
    let operator = match op_type {
        "RandomUniform" | "RandomNormal" => {
            let shape = Vec::from_iter(attributes.required("shape", Attributes::integers).into_iter().map(Size::from));
            Operator::new(0..=0, move |b, _| {
                let floats = draw(b, &sizes_of(&shape)?, seed, parameters)?;
                b.cast(floats, data_type.unwrap_or(DataType::F32))
            })
        }
        _ => {
            let compares = op_type == "Bernoulli";
            Operator::unary(move |b, x| {
                let shape = b.shape(x).to_vec();
                let mut result = draw(b, &shape, seed, parameters)?;
                if compares {
                    let chances = b.cast(x, DataType::F32)?;
                    result = b.less(result, chances)?;
                }
                b.cast(result, data_type.unwrap_or(b.data_type(x)))
            })
        }
    };
    Some(operator.random())
}

/// Floats over 0 and under 1. A node's several draws each have their own `stream`.
fn uniform(b: &mut Builder, shape: &[Size], seed: u64, stream: u8) -> Checked<Value> {
    crate::tensor::checked_len(shape)?;
    // With the run's number, which is a positive `i32`, it stays a `u32`.
    let start = BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, stream)) >> 33;
    let key = b.table(DataType::U32, &[], [b.run_number.unwrap_or(Size::ZERO) + start as i64])?;
    let places = b.place_numbers(shape);
    let counters = b.cast(places, DataType::U32)?;
    b.map(Function::Random, &[counters, key])
}

fn between(b: &mut Builder, shape: &[Size], seed: u64, [low, high]: [f32; 2]) -> Checked<Value> {
    uniform(b, shape, seed, 0).and_then(|unit| b.linear(unit, high - low, low))
}

/// The Box-Muller transform.
fn normal(b: &mut Builder, shape: &[Size], seed: u64, [mean, scale]: [f32; 2]) -> Checked<Value> {
    let logarithm = uniform(b, shape, seed, 0).and_then(|unit| b.math("log", unit))?;
    let radius = b.multiply(logarithm, -2).and_then(|square| b.map(Function::Sqrt, &[square]))?;
    let angle = uniform(b, shape, seed, 1).and_then(|unit| b.multiply(unit, TAU))?;
    let standard = b.math("cos", angle).and_then(|cosine| b.multiply(radius, cosine))?;
    b.linear(standard, scale, mean)
}
