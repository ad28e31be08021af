//! The text that names a kernel, such as `ns::scale<float>(float*)`.

use crate::{Token, TokenKind};
use gpu_source::{Error, Result};

/// An entry is text from outside the source that ends up in generated code, so it is held to the
/// shape of a name.
pub fn check_entry(entry: &str) -> Result<()> {
    let arena = bumpalo::Bump::new();
    let has_comment = entry.contains("//") || entry.contains("/*");
    match crate::lex::lex(&arena, entry, 0) {
        Ok(tokens) if !has_comment && is_kernel_name(&tokens) => Ok(()),
        _ => Err(Error::InvalidInput(format!("`{}` is not the name of a kernel", entry.escape_debug()))),
    }
}

/// An entry's name with its template arguments, and the bracketed parameters that may follow.
pub(crate) fn split_entry<'t, 'a>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], &'t [Token<'a>]) {
    let mut depth = 0;
    let opens_last_group = |token: &Token<'_>| {
        depth += i32::from(token.text == ")") - i32::from(token.text == "(");
        depth == 0
    };
    let start = tokens.iter().rposition(opens_last_group).filter(|&start| tokens[start].text == "(");
    tokens.split_at(start.unwrap_or(tokens.len()))
}

/// entry = word ("::" word)* ("<" arguments ">")? ("(" parameters ")")?, where the arguments cannot leave their
/// brackets. The parameters are only compared with the source's, and never reach generated code.
fn is_kernel_name(tokens: &[Token<'_>]) -> bool {
    let (name, params) = split_entry(tokens);
    if params.iter().any(|token| matches!(token.text, ";" | "#" | "\\") || token.kind == TokenKind::Directive) {
        return false;
    }
    let (path, arguments) = split_arguments(name);
    let is_path =
        path.split(|token| token.text == "::").all(|part| matches!(part, [word] if word.kind == TokenKind::Word));
    let mut angles = 0i32;
    let mut parens = 0i32;
    let stays_inside = arguments.iter().enumerate().all(|(index, token)| {
        match token.text {
            "(" | "[" => parens += 1,
            ")" | "]" => parens -= 1,
            "<" if parens == 0 => angles += 1,
            ">" | ">>" if parens == 0 => angles -= token.text.len() as i32,
            ";" | "{" | "}" | "#" | "##" | "\\" | "\"" | "'" => return false,
            _ if matches!(token.kind, TokenKind::String | TokenKind::Directive) => return false,
            _ => {}
        }
        parens >= 0 && if index + 1 == arguments.len() { angles == 0 && parens == 0 } else { angles > 0 }
    });
    is_path && stays_inside
}

pub(crate) fn split_arguments<'t, 'a>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], &'t [Token<'a>]) {
    tokens.split_at(tokens.iter().position(|token| token.text == "<").unwrap_or(tokens.len()))
}
