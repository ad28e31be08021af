//! Guards for division, remainders and shifts.

use gpu_lang::TokenKind;

use super::syntax::Syntax;
use super::{Change, Guard};

/// The guard for the operator at `index`, if it is one that may need it.
pub(super) fn guard(syntax: &Syntax<'_, '_>, index: usize) -> Option<Guard> {
    let tokens = syntax.tokens;
    let operator = tokens.text(index);
    let mut text = match operator {
        "/" | "%" => format!("% __gpu::guard {operator}"),
        "<<" | ">>" => format!("<< __gpu::guard {operator}"),
        "/=" | "%=" | "<<=" | ">>=" => format!("{operator} __gpu::guard ="),
        _ => return None,
    };
    let is_in_fold = tokens.text_before(index) == "..." || tokens.text(index + 1) == "...";
    let closes_template = syntax.start(index) != index;
    if tokens.text_before(index) == "operator" || is_in_fold || closes_template || has_safe_literal(syntax, index) {
        return None;
    }

    // A narrow `unsigned` bit-field is promoted to `int`, but a template would deduce `unsigned`.
    let left = (0..index).rfind(|&at| tokens.text(at) != ")")?;
    if syntax.names_bit_field(left) && !operator.ends_with('=') {
        text.insert_str(0, "* 1 ");
    }
    let is_in_path =
        |&at: &usize| tokens.is_name(at) || matches!(tokens.text(at), "this" | "." | "->" | "::" | "(" | "[");
    let right = syntax.top_level(index + 1..tokens.tokens().len()).take_while(is_in_path).last();
    if right.is_some_and(|last| (last..syntax.after(last)).any(|at| syntax.names_bit_field(at))) {
        text.push_str(" +");
    }
    Some(Guard { range: index..index + 1, change: Change::Replace(text), conversion: None })
}

/// Whether the right operand is a literal for which C++ defines the result, as most are.
fn has_safe_literal(syntax: &Syntax<'_, '_>, index: usize) -> bool {
    const NARROWEST_WIDTH: u32 = 32;
    let tokens = syntax.tokens;
    if syntax.kind(index + 1) != Some(TokenKind::Number) {
        return false;
    }
    let operator = tokens.text(index);
    let is_whole_operand = match operator {
        "/" | "%" => true,
        "<<" | ">>" => !matches!(tokens.text(index + 2), "+" | "-" | "*" | "/" | "%"),
        _ => matches!(tokens.text(index + 2), ";" | "," | ")"),
    };
    let value = tokens.text(index + 1).trim_end_matches(['u', 'U', 'l', 'L']).parse::<u32>();
    let is_safe = match operator.starts_with(['/', '%']) {
        true => value.is_ok_and(|divisor| divisor != 0) || !syntax.is_exact_literal(index + 1),
        false => value.is_ok_and(|count| count < NARROWEST_WIDTH),
    };
    is_whole_operand && is_safe
}
