//! Broadcasting shapes.

use crate::error::{Checked, ensure};

/// The shape of an elementwise result, by numpy's rule.
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Checked<Vec<usize>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        ensure!(*size == other || *size == 1 || other == 1, "the shapes {a:?} and {b:?} cannot be broadcast together");
        *size = if *size == 1 { other } else { *size };
    }
    Ok(shape)
}
