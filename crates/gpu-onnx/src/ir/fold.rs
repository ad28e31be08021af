//! Computes on the host what is known before a run: the shapes' arithmetic, and what follows from weights alone.

use super::{Constant, Function, Layout, Node, Op, Pick, Reduce, Reduction};
use crate::error::{Checked, ensure};
use crate::number::Number::{self, Float, Integer};
use crate::{DataType, Tensor};

/// The value of a node whose inputs are all known, unless only a device can compute it.
pub(super) fn evaluate(node: &Node, inputs: &[&Constant]) -> Checked<Option<Constant>> {
    let shape = &node.shape[..];
    let view = |layout| Ok(Some(Constant { data: inputs[0].data.clone(), shape: shape.to_vec(), layout }));
    let tensor = match &node.op {
        Op::View(of) => return view(inputs[0].layout.viewed(of, shape.len())),
        Op::Map(Function::Copy) => return view(inputs[0].layout.clone()),
        Op::Reshape => match inputs[0].layout.reshaped(&inputs[0].shape, shape) {
            Some(layout) => return view(layout),
            None => inputs[0].to_tensor(shape)?,
        },
        Op::Map(function) if is_on_host(*function) => map(*function, node, inputs)?,
        Op::Gather(picks) => gather(picks, node, inputs)?,
        Op::Concat { axis } => {
            let mut parts: Vec<_> =
                inputs.iter().map(|part| (part.numbers(), part.shape[*axis..].iter().product())).collect();
            let mut turns = (0..parts.len()).cycle();
            let mut part = 0;
            let mut left = 0usize;
            let numbers = std::iter::from_fn(|| {
                while left == 0 {
                    part = turns.next()?;
                    left = parts[part].1;
                }
                left -= 1;
                parts[part].0.next()
            });
            Tensor::collect(node.data_type, shape, numbers)?
        }
        Op::Reduce(fold) if !matches!(fold.reduction, Reduction::ArgExtreme { .. }) => reduce(fold, node, inputs[0])?,
        _ => return Ok(None),
    };
    Ok(Some(Constant::new(tensor, false)))
}

fn is_on_host(function: Function) -> bool {
    !matches!(function, Function::Math(_))
}

fn map(function: Function, node: &Node, inputs: &[&Constant]) -> Checked<Tensor> {
    if let Function::Check(fault) = function {
        ensure!(inputs[1].numbers().all(|is_right| is_right != Integer(0)), "{fault}");
    }
    let inputs: Vec<_> = inputs.iter().map(|input| input.broadcast(&node.shape)).collect();
    let mut inputs: Vec<_> = inputs.iter().map(Constant::numbers).collect();
    let next =
        || apply(function, std::array::from_fn(|k| inputs.get_mut(k).and_then(Iterator::next).unwrap_or(Integer(0))));
    Tensor::collect(node.data_type, &node.shape, std::iter::repeat_with(next))
}

/// The result is yet to be cast to its type.
fn apply(function: Function, [a, b, c]: [Number; 3]) -> Number {
    use Function::*;
    let calculate = |floats: fn(f64, f64) -> f64, integers: fn(i64, i64) -> i64| match a {
        Float(a) => Float(floats(a, b.float())),
        Integer(a) => Integer(integers(a, b.integer())),
    };
    let truth = |holds: bool| Integer(holds.into());
    match function {
        Copy | Cast(_) | Check(_) | Math(_) => a,
        Add => calculate(|a, b| a + b, i64::wrapping_add),
        Subtract => calculate(|a, b| a - b, i64::wrapping_sub),
        Multiply => calculate(|a, b| a * b, i64::wrapping_mul),
        Divide => calculate(|a, b| a / b, |a, b| if b == 0 { 0 } else { a.wrapping_div(b) }),
        Remainder => calculate(|a, b| a % b, |a, b| a.checked_rem(b).unwrap_or(0)),
        Modulo => match apply(Remainder, [a, b, c]) {
            Float(0.0) => Float(0f64.copysign(b.float())),
            rest if rest != Integer(0) && (rest.float() < 0.0) != (b.float() < 0.0) => apply(Add, [rest, b, c]),
            rest => rest,
        },
        Power => calculate(f64::powf, integer_power),
        MixedPower => match (a, b) {
            (Integer(base), Float(exponent)) if exponent.fract() == 0.0 => {
                Integer(integer_power(base, exponent as i64))
            }
            _ => Float(a.float().powf(b.float())),
        },
        Min | Max if a.partial_cmp(&b).is_none() => Float(f64::NAN),
        Min => calculate(f64::min, i64::min),
        Max => calculate(f64::max, i64::max),
        Negate => calculate(|a, _| -a, |a, _| a.wrapping_neg()),
        Abs => calculate(|a, _| a.abs(), |a, _| a.wrapping_abs()),
        Sign => calculate(|a, _| if a == 0.0 { 0.0 } else { a.signum() }, |a, _| a.signum()),
        Floor => Float(a.float().floor()),
        Ceil => Float(a.float().ceil()),
        Round => Float(a.float().round_ties_even()),
        Sqrt => Float(a.float().sqrt()),
        Equal => truth(a == b),
        Less => truth(a < b),
        LessEqual => truth(a <= b),
        IsNan => truth(a.float().is_nan()),
        BitAnd => Integer(a.integer() & b.integer()),
        BitOr => Integer(a.integer() | b.integer()),
        BitXor => Integer(a.integer() ^ b.integer()),
        Select if a == Integer(0) => c,
        Select => b,
        WrapIndex if (-b.integer()..b.integer()).contains(&a.integer()) => Integer(a.integer().rem_euclid(b.integer())),
        WrapIndex => Integer(-1),
    }
}

fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && !matches!(base, 1 | -1) {
        return 0;
    }
    let square_in = |result: i64, bit: u32| {
        result.wrapping_mul(result).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    };
    (0..64).rev().fold(1, square_in)
}

fn gather(picks: &[Pick], node: &Node, inputs: &[&Constant]) -> Checked<Tensor> {
    let data = inputs[0];
    let (kept, picked) = Pick::split(picks, &inputs[0].layout, &inputs[0].shape, node.shape.len());
    let others: Vec<_> = inputs[1..].iter().map(|input| input.broadcast(&node.shape)).collect();
    let mut indices: Vec<_> = others[1..].iter().map(Constant::numbers).collect();
    let numbers = kept.offsets(&node.shape).zip(others[0].numbers()).map(|(offset, outside)| {
        // Every list of indices moves on, also after one that is outside.
        let mut offset = Some(offset);
        for (index, &(size, stride)) in indices.iter_mut().zip(&picked) {
            let index = index.next().map(|index| index.integer()).filter(|index| (0..size as i64).contains(index));
            offset = offset.zip(index).map(|(offset, index)| offset + index * stride);
        }
        offset.map_or(outside, |offset| data.data.tensor.get(offset as usize))
    });
    Tensor::collect(node.data_type, &node.shape, numbers)
}

impl Pick {
    /// A gather's data as a layout over its result, and the size and stride of each axis that is picked.
    pub(crate) fn split(picks: &[Self], data: &Layout, shape: &[usize], rank: usize) -> (Layout, Vec<(usize, i64)>) {
        let mut kept = Layout { offset: data.offset, strides: vec![0; rank] };
        let mut picked = Vec::new();
        for ((pick, &size), &stride) in picks.iter().zip(shape).zip(&data.strides) {
            let stride = if size > 1 { stride } else { 0 };
            match pick {
                Self::Kept(axis) => kept.strides[*axis] = stride,
                Self::Indexed(_) => picked.push((size, stride)),
            }
        }
        (kept, picked)
    }
}

fn reduce(fold: &Reduce, node: &Node, input: &Constant) -> Checked<Tensor> {
    let domain = [&node.shape[..], &fold.depth].concat();
    let count = fold.depth.iter().product::<usize>();
    let input =
        Constant { data: input.data.clone(), layout: input.layout.viewed(&fold.view, domain.len()), shape: domain };
    let (least, most) = extremes(node.data_type);
    let (function, identity) = match fold.reduction {
        Reduction::Product => (Function::Multiply, Integer(1)),
        Reduction::Min => (Function::Min, most),
        Reduction::Max => (Function::Max, least),
        _ => (Function::Add, Integer(0)),
    };
    let mut numbers = input.numbers();
    let cast = |number: Number| number.cast(node.data_type);
    let next = || {
        let total = numbers.by_ref().take(count).fold(cast(identity), |total, x| cast(apply(function, [total, x, x])));
        match fold.reduction {
            Reduction::Mean => apply(Function::Divide, [total, Integer(count as i64), total]),
            _ => total,
        }
    };
    Tensor::collect(node.data_type, &node.shape, std::iter::repeat_with(next))
}

/// The least and the greatest value of a type.
pub(crate) fn extremes(data_type: DataType) -> (Number, Number) {
    let unused = 64 - 8 * data_type.size();
    match data_type {
        DataType::F32 | DataType::F64 => (Float(f64::NEG_INFINITY), Float(f64::INFINITY)),
        DataType::Bool => (Integer(0), Integer(1)),
        DataType::U8 | DataType::U16 | DataType::U32 => (Integer(0), Integer((u64::MAX >> unused) as i64)),
        _ => (Integer(i64::MIN >> unused), Integer(i64::MAX >> unused)),
    }
}
