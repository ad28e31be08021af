//! The Reduce family, and the operators that find an extreme.

use super::{Attributes, Hosting, Operator, axes_of, axis_of, floats_only};
use crate::DataType;
use crate::error::Checked;
use crate::ir::Function::{Abs, Sqrt};
use crate::ir::{Builder, Reduction, Value};

/// The axes, and whether they are kept.
#[derive(Clone, Copy)]
struct Over<'a>(&'a [usize], bool);

impl Over<'_> {
    fn reduce(self, b: &mut Builder, x: Value, reduction: Reduction) -> Checked<Value> {
        if self.0.is_empty() { Ok(x) } else { b.reduce(x, reduction, self.0, self.1) }
    }
}

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let lower: fn(&mut Builder, Value, Over) -> Checked<Value> = match op_type {
        "ArgMax" | "ArgMin" => return Some(position(op_type == "ArgMax", attributes)),
        "Hardmax" => return Some(hardmax(attributes)),
        "ReduceSum" => |b, x, over| over.reduce(b, x, Reduction::Sum),
        "ReduceMean" => |b, x, over| over.reduce(b, x, Reduction::Mean),
        "ReduceProd" => |b, x, over| over.reduce(b, x, Reduction::Product),
        "ReduceMin" => |b, x, over| over.reduce(b, x, Reduction::Min),
        "ReduceMax" => |b, x, over| over.reduce(b, x, Reduction::Max),
        "ReduceL1" => |b, x, over| b.map(Abs, &[x]).and_then(|x| over.reduce(b, x, Reduction::Sum)),
        "ReduceSumSquare" => sum_of_squares,
        "ReduceL2" => |b, x, over| {
            let sum = as_float(b, x).and_then(|x| sum_of_squares(b, x, over))?;
            b.map(Sqrt, &[sum]).and_then(|norm| b.cast(norm, b.data_type(x)))
        },
        "ReduceLogSum" => log_of_sum,
        "ReduceLogSumExp" => log_sum_exp,
        _ => return None,
    };
    let listed = attributes.integers("axes");
    let keeps = attributes.flag("keepdims", true);
    let takes_none = attributes.flag("noop_with_empty_axes", false);
    let operator = Operator::new(1..=2, move |b, x| {
        let mut axes = axes_of(&x.integers_or(b, 1, &listed)?.unwrap_or_default(), b.rank(x[0]))?;
        if axes.is_empty() && !takes_none {
            axes.extend(0..b.rank(x[0]));
        }
        axes.sort_unstable();
        lower(b, x[0], Over(&axes, keeps))
    });
    Some(if op_type.starts_with("ReduceLog") { operator.hosted(Hosting::Never) } else { operator }.reading(&[1]))
}

fn position(is_max: bool, attributes: &mut Attributes) -> Operator {
    let axis = attributes.integer("axis").unwrap_or(0);
    let keeps = attributes.flag("keepdims", true);
    let reduction = Reduction::ArgExtreme { is_max, takes_last: attributes.flag("select_last_index", false) };
    Operator::new(1..=1, move |b, x| b.reduce(x[0], reduction, &[axis_of(axis, b.rank(x[0]))?], keeps))
        .hosted(Hosting::Never)
}

fn hardmax(attributes: &mut Attributes) -> Operator {
    // Before opset 13, the axis is the first of all that are searched together.
    let flattens = attributes.opset < 13;
    let axis = attributes.integer("axis").unwrap_or(if flattens { 1 } else { -1 });
    let operator = Operator::new(1..=1, move |b, x| {
        let shape = b.shape(x[0]).to_vec();
        let axis = axis_of(axis, shape.len())?;
        let searched =
            if flattens { [&shape[..axis], &[shape[axis..].iter().product()]].concat() } else { shape.clone() };
        let rows = b.reshape(x[0], &searched)?;
        let best = b.reduce(rows, Reduction::ArgExtreme { is_max: true, takes_last: false }, &[axis], true)?;
        let best = b.cast(best, DataType::I32)?;
        let places = b.coordinate(&searched, axis)?;
        let is_best = b.equal(places, best)?;
        let ones = b.cast(is_best, b.data_type(x[0]))?;
        b.reshape(ones, &shape)
    });
    operator.hosted(Hosting::Never)
}

fn as_float(b: &mut Builder, x: Value) -> Checked<Value> {
    if b.data_type(x).is_float() { Ok(x) } else { b.cast(x, DataType::F32) }
}

fn sum_of_squares(b: &mut Builder, x: Value, over: Over) -> Checked<Value> {
    b.multiply(x, x).and_then(|squares| over.reduce(b, squares, Reduction::Sum))
}

fn log_of_sum(b: &mut Builder, x: Value, over: Over) -> Checked<Value> {
    over.reduce(b, x, Reduction::Sum).and_then(|sum| b.math("log", sum))
}

/// The terms are shifted by their greatest, if that is finite, so that none overflows.
fn log_sum_exp(b: &mut Builder, x: Value, over: Over) -> Checked<Value> {
    let peak = Over(over.0, true).reduce(b, floats_only(b, x)?, Reduction::Max)?;
    let is_finite = b.map(Abs, &[peak]).and_then(|size| b.less(size, f32::INFINITY))?;
    let shift = b.select(is_finite, peak, 0)?;
    let terms = b.subtract(x, shift).and_then(|shifted| b.math("exp", shifted))?;
    let logarithm = log_of_sum(b, terms, over)?;
    let shape = b.shape(logarithm).to_vec();
    let shift = b.reshape(shift, &shape)?;
    b.add(logarithm, shift)
}
