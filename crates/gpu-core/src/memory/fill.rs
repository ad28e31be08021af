//! Fills with elements of any size, from the fills and copies that a backend has.

use super::Span;
use crate::backend::Operation;

/// Devices fill with patterns of up to 4 bytes; a longer one is written once and then doubled.
pub(crate) fn fill_operations(to: &Span, element: &[u8]) -> Vec<Operation<Span>> {
    let fits = |width: &usize| element.len().is_multiple_of(*width) && to.offset.is_multiple_of(*width as u64);
    let width = [4, 2].into_iter().find(fits).unwrap_or(1);
    let repeat = |to: Span, word: &[u8]| Operation::Fill {
        to,
        pattern: word.iter().rev().fold(0, |pattern, &byte| pattern << 8 | u32::from(byte)),
        width,
    };
    if to.bytes == 0 || element.chunks(width).all(|word| word == &element[..width]) {
        return vec![repeat(to.clone(), &element[..width])];
    }
    let mut operations = Vec::new();
    for (start, word) in (0..).step_by(width).zip(element.chunks(width)) {
        operations.push(repeat(to.part(start..start + width), word));
    }
    let mut done = element.len();
    while done < to.bytes {
        let step = done.min(to.bytes - done);
        operations.push(Operation::Copy { to: to.part(done..done + step), from: to.part(0..step) });
        done += step;
    }
    operations
}
