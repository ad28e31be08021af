//! Readies tokens for the parser.

use super::ast::At;
use crate::ir::Unroll;
use crate::token::Span;
use crate::{Place, Token, TokenKind};

/// A token, with what the pragmas before it said.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lexeme<'a> {
    pub text: &'a str,
    pub kind: TokenKind,
    pub place: Place,
    pub span: Span,
    pub is_name: bool,
    /// Whether it is the first half of a `>>`, which may close two lists.
    pub starts_shift: bool,
    /// For an opening bracket, the index of the closing one.
    pub partner: At,
    pub unroll: Unroll,
    pub packing: Option<u32>,
    /// Where the innermost pack expansion that holds it ends.
    pub expanded_by: Option<At>,
}

/// Appends `tokens` and an end mark, without the words that change nothing here.
pub(super) fn append<'a>(lexemes: &mut Vec<Lexeme<'a>>, tokens: &[Token<'a>]) {
    let mut open = Vec::new();
    let mut packings = vec![None];
    let mut unroll = Unroll::Auto;
    let end = Token::new(TokenKind::Punct, "", tokens.last().map(|token| token.place).unwrap_or_default());
    lexemes.reserve(tokens.len() + 1);
    for (index, token) in tokens.iter().chain([&end]).enumerate() {
        if token.kind == TokenKind::Directive {
            pragma(token.text, &mut unroll, &mut packings);
            continue;
        }
        let precedes_namespace = || tokens.get(index + 1).is_some_and(|next| next.text == "namespace");
        if is_noise(token.text) && !precedes_namespace() {
            continue;
        }
        let text = if token.kind == TokenKind::Word { usual_spelling(token.text) } else { token.text };
        let lexeme = Lexeme {
            text,
            kind: token.kind,
            place: token.place,
            span: token.span,
            is_name: text == token.text && token.is_name(),
            starts_shift: false,
            partner: 0,
            unroll: std::mem::take(&mut unroll),
            packing: packings.last().copied().flatten(),
            expanded_by: None,
        };
        match text {
            ">>" => lexemes.extend([true, false].map(|starts_shift| Lexeme { text: ">", starts_shift, ..lexeme })),
            "(" | "[" | "{" => {
                open.push(lexemes.len());
                lexemes.push(lexeme);
            }
            ")" | "]" | "}" => {
                if let Some(start) = open.pop() {
                    lexemes[start].partner = lexemes.len() as At;
                }
                lexemes.push(lexeme);
            }
            _ => lexemes.push(lexeme),
        }
    }
}

#[rustfmt::skip]
fn is_noise(word: &str) -> bool {
    matches!(word,
        "inline" | "constinit" | "register" | "__host__" | "__forceinline__" | "__inline__" | "__inline" | "__noinline__"
        | "__restrict__" | "__restrict" | "__extension__" | "__grid_constant__")
}

fn usual_spelling(word: &str) -> &str {
    match word {
        "and" => "&&",
        "or" => "||",
        "not" => "!",
        "xor" => "^",
        "bitand" => "&",
        "bitor" => "|",
        "compl" => "~",
        "not_eq" => "!=",
        "and_eq" => "&=",
        "or_eq" => "|=",
        "xor_eq" => "^=",
        "__asm__" | "__asm" => "asm",
        "__alignof__" | "__alignof" => "alignof",
        "__builtin_align__" => "__align__",
        "__managed__" => "__device__",
        _ => word,
    }
}

fn pragma(line: &str, unroll: &mut Unroll, packings: &mut Vec<Option<u32>>) {
    let words: Vec<_> = line.split([' ', '(', ')', ',']).filter(|word| !word.is_empty()).skip(1).collect();
    match words[..] {
        ["unroll", "1"] | ["nounroll"] => *unroll = Unroll::Never,
        ["unroll", ..] => *unroll = Unroll::Wanted,
        ["pack", "pop", ..] => packings.truncate((packings.len() - 1).max(1)),
        ["pack", ref rest @ ..] => {
            let bytes = rest.last().and_then(|word| word.parse().ok()).filter(|bytes: &u32| bytes.is_power_of_two());
            if rest.first() == Some(&"push") {
                packings.push(bytes.or(packings[packings.len() - 1]));
            } else if let Some(current) = packings.last_mut() {
                *current = bytes;
            }
        }
        _ => {}
    }
}
