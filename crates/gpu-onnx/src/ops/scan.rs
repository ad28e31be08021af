//! Running sums and products.

use super::{Attributes, Hosting, Operator, axis_of, floats_only};
use crate::ir::Reduction;

pub(super) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let (reduction, identity) = match op_type {
        "CumSum" => (Reduction::Sum, 0),
        "CumProd" => (Reduction::Product, 1),
        "LogCumSumExp" => {
            let axis = attributes.integer("axis").unwrap_or(0);
            let operator = Operator::unary(move |b, x| {
                b.scan(floats_only(b, x)?, Reduction::LogSumExp, axis_of(axis, b.rank(x))?)
            });
            return Some(operator.hosted(Hosting::Never));
        }
        _ => return None,
    };
    let is_exclusive = attributes.flag("exclusive", false);
    let is_reversed = attributes.flag("reverse", false);
    let operator = Operator::new(2..=2, move |b, x| {
        let Some(&[axis]) = x.integers(b, 1)?.as_deref() else { return Err("it needs one axis".to_owned()) };
        let axis = axis_of(axis, b.rank(x[0]))?;
        let mut terms = if is_reversed { b.reverse(x[0], axis)? } else { x[0] };
        if is_exclusive {
            let identity = b.scalar(terms, identity)?;
            terms = b.window(terms, axis, [(-1).into(), b.shape(terms)[axis]], Some(identity))?;
        }
        let totals = b.scan(terms, reduction, axis)?;
        if is_reversed { b.reverse(totals, axis) } else { Ok(totals) }
    });
    Some(operator.reading(&[1]))
}
