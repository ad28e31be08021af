//! Operators that keep the places where a condition holds. Each first counts those, which gives its result's shape.

use super::{Arguments, Attributes, Operator, axis_of};
use crate::DataType;
use crate::error::Checked;
use crate::ir::{Builder, Size, Value};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    Some(match op_type {
        "NonZero" => Operator::new(1..=1, coordinates).after(counting(1)),
        "Compress" => {
            let axis = attributes.integer("axis");
            let operator = Operator::new(2..=2, move |b, x| {
                let (data, axis) = match axis {
                    Some(axis) => (x[2], axis_of(axis, b.rank(x[2]))?),
                    None => (b.flatten(x[2])?, 0),
                };
                let kept = b.flagged(x[1], x.len(b, 0)?)?;
                let places = b.places(kept, b.shape(data)[axis])?;
                b.resample(data, None, &[(axis, places)])
            });
            operator.after(counting(2))
        }
        _ => return None,
    })
}

/// Counts the elements of its last input that are not 0, and gives the running count too.
fn counting(inputs: usize) -> Operator {
    Operator::with_outputs(inputs..=inputs, 2, move |b, x| {
        let flags = b.cast(x[inputs - 1], DataType::Bool).and_then(|flags| b.flatten(flags))?;
        let [counts, count] = b.count_flags(flags)?;
        Ok(vec![count, counts])
    })
}

fn coordinates(b: &mut Builder, x: &Arguments) -> Checked<Value> {
    let count = x.len(b, 0)?;
    let shape = b.shape(x[2]).to_vec();
    let places = b.flagged(x[1], count)?;
    let strides = (0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<Size>());
    let column = [shape.len().into(), Size::ONE];
    let strides = b.table(DataType::I32, &column, strides)?;
    let sizes = b.table(DataType::I32, &column, shape)?;
    let coordinates = b.divide(places, strides).and_then(|outer| b.modulo(outer, sizes))?;
    b.cast(coordinates, DataType::I64)
}
