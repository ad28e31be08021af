//! Running sums.

use super::{Attributes, Operator, axis_of};
use crate::error::Checked;
use crate::ir::{Builder, Function, Value};

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    if op_type != "CumSum" {
        return None;
    }
    let is_exclusive = attributes.flag("exclusive", false);
    let direction = if attributes.flag("reverse", false) { -1 } else { 1 };
    let operator = Operator::new(2..=2, move |b, x| {
        let Some(&[axis]) = x.integers(b, 1)?.as_deref() else { return Err("it needs one axis".to_owned()) };
        let axis = axis_of(axis, b.rank(x[0]))?;
        let mut sums = if is_exclusive { shifted(b, x[0], axis, direction)? } else { x[0] };
        // Each step doubles the number of terms that an element has.
        let mut terms = 1;
        while terms < b.shape(sums)[axis] {
            let earlier = shifted(b, sums, axis, direction * terms as i64)?;
            sums = b.map(Function::Add, &[sums, earlier])?;
            terms *= 2;
        }
        Ok(sums)
    });
    Some(operator.reading(&[1]))
}

/// Moves the elements along an axis, and fills the gap with zeros.
fn shifted(b: &mut Builder, value: Value, axis: usize, by: i64) -> Checked<Value> {
    let size = b.shape(value)[axis];
    b.resample(value, None, [(axis, size, Box::new(move |at| at - by) as _)])
}
