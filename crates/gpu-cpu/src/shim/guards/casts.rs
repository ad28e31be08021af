//! Guards for the casts that may turn a float into an integer.

use std::ops::Range;

use gpu_lang::TokenKind;

use super::syntax::Syntax;
use super::{Change, Guard};

const INTEGER_KEYWORDS: [&str; 10] =
    ["signed", "unsigned", "char", "short", "int", "long", "__int128", "wchar_t", "char16_t", "char32_t"];

/// The guard for the cast that starts at `index`, if one does.
pub(super) fn guard(syntax: &Syntax<'_, '_>, index: usize) -> Option<Guard> {
    match syntax.tokens.text(index) {
        "static_cast" => static_cast(syntax, index),
        "(" => c_style_cast(syntax, index),
        _ => functional_cast(syntax, index),
    }
}

/// `static_cast<T>(x)`
fn static_cast(syntax: &Syntax<'_, '_>, keyword: usize) -> Option<Guard> {
    let open = syntax.after(keyword + 1);
    let closer = open - 1;
    if type_end(syntax, keyword + 2)? < closer {
        return None;
    }
    // The first half of a `>>` belongs to the type.
    let rest = if syntax.tokens.text(closer) == ">>" { ">" } else { "" };
    around_operand(syntax, open, &(spell(syntax, keyword + 2..closer) + rest))
}

/// `(T)x`
fn c_style_cast(syntax: &Syntax<'_, '_>, open: usize) -> Option<Guard> {
    let tokens = syntax.tokens;
    let close = syntax.after(open) - 1;
    let may_be_float = match syntax.kind(close + 1)? {
        TokenKind::Punct => matches!(tokens.text(close + 1), "(" | "-" | "+" | "*" | "++" | "--" | "::"),
        TokenKind::Word => !matches!(tokens.text(close + 1), "const" | "volatile" | "noexcept" | "sizeof"),
        _ => !syntax.is_exact_literal(close + 1),
    };
    if !may_be_float || !can_start_expression(syntax, open) || type_end(syntax, open + 1)? != close {
        return None;
    }
    let change = Change::Wrap(String::new(), format!("(__gpu::Via<{} >)", spell(syntax, open + 1..close)));
    Some(Guard { range: close..close + 1, change, conversion: None })
}

/// `T(x)`
fn functional_cast(syntax: &Syntax<'_, '_>, start: usize) -> Option<Guard> {
    if !can_start_expression(syntax, start) {
        return None;
    }
    let open = type_end(syntax, start)?;
    // As in `int (*function)(int)` and `T (&array)[4]`.
    let is_declarator = matches!(syntax.tokens.text(syntax.after(open)), "(" | "[" | "{" | "=");
    if is_declarator { None } else { around_operand(syntax, open, &spell(syntax, start..open)) }
}

/// The guard for the one operand in the parentheses at `open`.
fn around_operand(syntax: &Syntax<'_, '_>, open: usize, ty: &str) -> Option<Guard> {
    let operand = open + 1..syntax.after(open) - 1;
    if syntax.tokens.text(open) != "(" || operand.is_empty() || syntax.expression_end(operand.start) != operand.end {
        return None;
    }
    if syntax.tokens.text(operand.start) == "{" || (operand.len() == 1 && syntax.is_exact_literal(operand.start)) {
        return None;
    }
    let change = Change::Wrap(format!("(__gpu::Via<{ty} >)("), ")".to_owned());
    Some(Guard { range: operand, change, conversion: None })
}

/// False where the token before makes this one part of a call, a declaration or a longer name.
fn can_start_expression(syntax: &Syntax<'_, '_>, index: usize) -> bool {
    let Some(before) = index.checked_sub(1) else { return false };
    match syntax.tokens.text(before) {
        "return" | "else" | "case" | "do" => true,
        "." | "->" | "::" | "]" => false,
        ">" | ">>" => syntax.start(before) == before,
        _ => syntax.kind(before) == Some(TokenKind::Punct),
    }
}

/// The end of the type that starts at `start`, if one does and it may be an integer type.
fn type_end(syntax: &Syntax<'_, '_>, start: usize) -> Option<usize> {
    let tokens = syntax.tokens;
    let skip = |from: usize, words: &[&str]| (from..).find(|&at| !words.contains(&tokens.text(at)));
    let first = skip(start, &["const", "volatile"])?;
    let mut end = skip(first, &INTEGER_KEYWORDS)?;
    if end == first {
        let mut is_type;
        end = skip(first, &["typename", "::"])?;
        loop {
            if matches!(tokens.text(end), "decltype" | "__typeof__") {
                is_type = true;
                end = syntax.after(end + 1);
            } else if tokens.is_name(end) {
                is_type = syntax.names_type(end) || tokens.text(first) == "typename";
                end = if tokens.text(end + 1) == "<" { syntax.after(end + 1) } else { end + 1 };
            } else {
                return None;
            }
            if tokens.text(end) != "::" {
                break;
            }
            end = skip(end + 1, &["template"])?;
        }
        if !is_type {
            return None;
        }
    }
    skip(end, &["const", "volatile"])
}

fn spell(syntax: &Syntax<'_, '_>, range: Range<usize>) -> String {
    range.map(|index| syntax.tokens.text(index)).collect::<Vec<_>>().join(" ")
}
