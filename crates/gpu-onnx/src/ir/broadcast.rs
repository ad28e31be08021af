//! Broadcasting shapes.

use super::Size;
use crate::error::Checked;

/// The shape of an elementwise result, by numpy's rule.
pub(crate) fn broadcast(a: &[Size], b: &[Size]) -> Checked<Vec<Size>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        *size =
            common(*size, other).ok_or_else(|| format!("the shapes {a:?} and {b:?} cannot be broadcast together"))?;
    }
    Ok(shape)
}

/// The tests that ask least of later runs come first.
fn common(a: Size, b: Size) -> Option<Size> {
    if a.is(1) {
        Some(b)
    } else if b.is(1) {
        Some(a)
    } else if a == b {
        Some(if b.fixed().is_some() { b } else { a })
    } else if a.now() == 1 || b.now() == 1 {
        let (one, other) = if a.now() == 1 { (a, b) } else { (b, a) };
        one.pin();
        Some(other)
    } else {
        None
    }
}
