//! Standard C++ for the extensions of GNU's that nvcc has and NVRTC lacks.

use gpu_source::Result;

use crate::ptx::Replacement;
use crate::{Brackets, Place, Token};

/// What may stand before an operand, and never before the parameters or the condition that a brace follows.
const BEFORE_OPERAND: [&str; 8] = ["return", "=", "(", ",", "?", ":", "{", "+="];
/// A lambda's body could not leave its caller as these do.
const JUMPS: [&str; 4] = ["return", "break", "continue", "goto"];

pub(super) fn edits<'a>(
    tokens: &Brackets<'a>,
    lex: impl Fn(&str, Place) -> Result<Vec<Token<'a>>>,
) -> Result<Vec<Replacement<'a>>> {
    let mut edits = Vec::new();
    for open in (1..tokens.tokens().len()).filter(|&at| tokens.text(at) == "(") {
        let close = tokens.after(open) - 1;
        let text = |text| lex(text, tokens.tokens()[open].place);
        if let Some(last) = last_of_statement_expression(tokens, open) {
            // `({ a; b; })` becomes `([&] { a; return b; }())`.
            edits.push((open + 1..open + 1, text("[&]")?));
            edits.push((last..last, text("return")?));
            edits.push((close..close, text("()")?));
        } else if matches!(tokens.text(open - 1), "__typeof__" | "__typeof") {
            edits.push((open - 1..open, text("::std::remove_reference_t<decltype")?));
            edits.push((close + 1..close + 1, text(">")?));
        } else if is_compound_literal(tokens, open) {
            // `(T){a, b}` becomes `T{a, b}`.
            edits.extend([(open..open + 1, Vec::new()), (close..close + 1, Vec::new())]);
        }
    }
    Ok(edits)
}

/// Whether the parentheses hold a type's name, and braces follow them.
fn is_compound_literal(tokens: &Brackets<'_>, open: usize) -> bool {
    let end = tokens.after(open);
    let is_named =
        (open + 1..end - 1).all(|at| if (at - open) % 2 == 1 { tokens.is_name(at) } else { tokens.text(at) == "::" });
    let follows_operator_name = tokens.text_before(open - 1) == "operator";
    tokens.text(end) == "{"
        && end > open + 2
        && is_named
        && BEFORE_OPERAND.contains(&tokens.text(open - 1))
        && !follows_operator_name
}

/// Where the statement starts that gives the value. Braces that end in a semicolon are not a list of initialisers.
fn last_of_statement_expression(tokens: &Brackets<'_>, open: usize) -> Option<usize> {
    let close = tokens.after(open) - 1;
    let is_block = tokens.text(open + 1) == "{" && tokens.after(open + 1) == close && tokens.text(close - 2) == ";";
    if !is_block || (open..close).any(|at| JUMPS.contains(&tokens.text(at))) {
        return None;
    }
    let ends_statement =
        |&at: &usize| tokens.text(at) == ";" || (tokens.text(at) == "{" && tokens.is_name(tokens.after(at)));
    let last =
        tokens.top_level(open + 2..close - 2).filter(ends_statement).last().map_or(open + 2, |end| tokens.after(end));
    (!matches!(tokens.text(last), "if" | "for" | "while" | "do" | "switch")).then_some(last)
}
