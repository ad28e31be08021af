//! Guards for the implicit conversions from floats to integers, which only the compiler can find.

use std::ops::Range;

use super::syntax::{ASSIGNMENTS, Syntax};
use super::{Change, Guard};

/// Whether a warning of g++ or clang++ is about such a conversion. Both quote the source's type first.
pub(super) fn is_reported_by(warning: &str) -> bool {
    let is_float = |text: &str| text.contains("float'") || text.contains("double'");
    warning.split_once(" to '").is_some_and(|(from, to)| is_float(from) && !is_float(to) && !to.starts_with("bool'"))
}

/// The guards for the conversion that a compiler reported at the token `reported`.
///
/// What is converted implicitly is a whole argument, initialiser or right side. The token is somewhere
/// in that, or else before the `=` or the braces that hold it.
pub(super) fn guards(syntax: &Syntax<'_, '_>, reported: usize) -> Vec<Guard> {
    let tokens = syntax.tokens;
    let is_assignment = |index: usize| ASSIGNMENTS.contains(&tokens.text(index));
    let inside = syntax.start(reported);
    let end = syntax.expression_end(inside);
    let mut start = inside;
    while start > 0
        && !is_assignment(start - 1)
        && !matches!(tokens.text(start - 1), "(" | "[" | "{" | "," | ";" | "return")
    {
        start = syntax.start(start - 1);
    }

    let mut operands = Vec::new();
    let assignment = syntax.top_level(inside..end).find(|&index| is_assignment(index));
    if let Some(operator) = assignment {
        add_operands(syntax, operator + 1..end, &mut operands);
    }
    // In `i = x += 1` the value of an assignment is itself converted.
    if assignment.is_none() || tokens.text_before(start) == "return" || is_assignment(start.wrapping_sub(1)) {
        add_operands(syntax, start..end, &mut operands);
    }
    let guard = |range| Guard {
        range,
        change: Change::Wrap("(__gpu::saturating,".to_owned(), ")".to_owned()),
        conversion: Some(reported),
    };
    operands.into_iter().map(guard).collect()
}

/// Adds the expression, or its elements if it ends in a braced list.
fn add_operands(syntax: &Syntax<'_, '_>, range: Range<usize>, operands: &mut Vec<Range<usize>>) {
    let tokens = syntax.tokens;
    // A comma would stop a literal from being a null pointer, or from initialising an array.
    if range.is_empty() || (range.len() == 1 && syntax.is_exact_literal(range.start)) {
        return;
    }
    let last = range.end - 1;
    if tokens.text(last) != "}" {
        return operands.push(range);
    }
    let mut element = syntax.start(last) + 1;
    while element < last {
        let end = syntax.expression_end(element);
        add_operands(syntax, element..end, operands);
        element = end + 1;
    }
}
