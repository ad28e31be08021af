//! Tokens back to text, with `#line` marks that keep a compiler's errors at the user's lines.

use std::fmt::Write;

use crate::token::Files;
use crate::{Place, Token, TokenKind};

/// Up to this many lines are skipped with line breaks, and more with a mark.
const LONGEST_GAP: u32 = 4;

/// Spells `text` as a C++ string literal.
pub fn quote(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '?' => literal.extend(['\\', c]),
            _ if c.is_ascii_control() => _ = write!(literal, "\\{:03o}", c as u32),
            _ => literal.push(c),
        }
    }
    literal + "\""
}

pub(crate) fn line_mark(place: Place, files: &Files<'_>) -> String {
    format!("#line {} {}\n", place.line.max(1), quote(&files.get(place).name))
}

pub(crate) fn print(tokens: &[Token<'_>], files: &Files<'_>) -> String {
    let mut out = String::new();
    // The place that the compiler takes the current output line for, if that is known.
    let mut current: Option<Place> = None;
    let mut previous: Option<&Token<'_>> = None;
    for token in tokens {
        let place = token.place;
        let is_directive = token.kind == TokenKind::Directive;
        match current {
            Some(now) if now == place && !is_directive => {}
            Some(now) if now.file == place.file && (now.line + 1..=now.line + LONGEST_GAP).contains(&place.line) => {
                out.extend((now.line..place.line).map(|_| '\n'));
                previous = None;
            }
            _ => {
                out.extend((!out.is_empty()).then_some('\n'));
                out.push_str(&line_mark(place, files));
                previous = None;
            }
        }
        if previous.is_some_and(|previous| needs_space(previous, token)) {
            out.push(' ');
        }
        out.push_str(token.text);
        current = (!is_directive && !token.text.contains('\n')).then_some(place);
        previous = Some(token);
    }
    out + "\n"
}

/// Spells tokens on one line.
pub(crate) fn spell(tokens: &[Token<'_>]) -> String {
    let mut out = String::new();
    for (index, token) in tokens.iter().enumerate() {
        out.extend((index > 0 && needs_space(&tokens[index - 1], token)).then_some(' '));
        out.push_str(token.text);
    }
    out
}

/// Keeps the source's spacing, and parts any neighbours that could be read as one token.
fn needs_space(left: &Token<'_>, right: &Token<'_>) -> bool {
    let stands_alone = |token: &Token<'_>| matches!(token.text, "(" | ")" | "[" | "]" | "{" | "}" | "," | ";");
    let is_punct = |token: &Token<'_>| token.kind == TokenKind::Punct;
    let were_adjacent = left.text.as_bytes().as_ptr_range().end == right.text.as_ptr() && left.place == right.place;
    let could_merge =
        is_punct(left) == is_punct(right) || left.kind == TokenKind::Number || right.kind == TokenKind::Number;
    // `> >` and `>>` mean the same in a template, and only an untouched `>>>` closes a launch.
    let is_launch = were_adjacent && matches!((left.text, right.text), ("<<", "<") | (">>", ">"));
    right.spaced || (could_merge && !is_launch && !stands_alone(left) && !stands_alone(right))
}
