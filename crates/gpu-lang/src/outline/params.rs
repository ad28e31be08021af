//! Parameter lists, of functions and of templates.

use std::ops::Range;

use crate::Brackets;
use crate::token::{is_type_keyword, takes_operand};

/// Splits a list at the commas that are inside no brackets or template arguments.
pub(crate) fn split_list(tokens: &Brackets<'_>, list: Range<usize>) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = list.start;
    let mut at = list.start;
    let mut saw_comparison = false;
    while at < list.end {
        at = match tokens.text(at) {
            "," => {
                parts.push(start..at);
                start = at + 1;
                start
            }
            "<" if !saw_comparison => tokens.after_angles(at, list.end).unwrap_or_else(|| {
                saw_comparison = true;
                at + 1
            }),
            _ => tokens.after(at),
        };
    }
    parts.extend((start < list.end).then_some(start..list.end));
    parts
}

/// One parameter of a function.
pub(crate) struct Param {
    /// Its tokens, up to any default argument.
    pub(crate) declaration: Range<usize>,
    /// The index of the name that it declares.
    pub(crate) name: Option<usize>,
    pub(crate) has_default: bool,
}

impl Param {
    pub(crate) fn new(tokens: &Brackets<'_>, range: Range<usize>) -> Self {
        let equals = tokens.top_level(range.clone()).find(|&index| tokens.text(index) == "=");
        let declaration = range.start..equals.unwrap_or(range.end);
        Self { name: declared_name(tokens, declaration.clone()), declaration, has_default: equals.is_some() }
    }

    /// The indices of the tokens that spell its type.
    pub(crate) fn type_tokens(&self) -> impl Iterator<Item = usize> {
        self.declaration.clone().filter(|&index| Some(index) != self.name)
    }

    /// Its type as a person would write it, without the qualifiers that mean nothing to a caller.
    pub(crate) fn spell_type(&self, tokens: &Brackets<'_>) -> String {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut text = String::new();
        for word in self.type_tokens().map(|index| tokens.text(index)) {
            if matches!(word, "__restrict__" | "__restrict" | "__grid_constant__") {
                continue;
            }
            if word.starts_with(is_in_word) && text.ends_with(|c| is_in_word(c) || "*&,>".contains(c)) {
                text.push(' ');
            }
            text += word;
        }
        text
    }
}

fn declared_name(tokens: &Brackets<'_>, param: Range<usize>) -> Option<usize> {
    let mut name = None;
    let mut has_type = false;
    let mut at = param.start;
    while at < param.end {
        let text = tokens.text(at);
        match text {
            "<" => at = tokens.after_angles(at, param.end).map_or(at, |after| after - 1),
            "(" if takes_operand(tokens.text_before(at)) => {
                has_type |= matches!(tokens.text_before(at), "decltype" | "__typeof__")
            }
            "(" if opens_declarator(tokens, at) => return nested_name(tokens, at),
            _ if is_type_keyword(text) => has_type = true,
            _ if tokens.is_name(at) => {
                let is_qualified = matches!(tokens.text_before(at), "::" | "template") || tokens.text(at + 1) == "::";
                name = (has_type && !is_qualified).then_some(at);
                has_type = true;
            }
            _ => {}
        }
        at = tokens.after(at);
    }
    name
}

/// Whether the `(` at `open` begins `(*name)`, `(&name)` or `(Class::*name)`.
pub(super) fn opens_declarator(tokens: &Brackets<'_>, open: usize) -> bool {
    let mut at = open + 1;
    while tokens.is_name(at) || tokens.text(at) == "::" {
        at += 1;
        if tokens.text(at) == "<" {
            at = tokens.after_angles(at, tokens.after(open)).unwrap_or(at);
        }
    }
    match tokens.text(at) {
        "*" => at == open + 1 || tokens.text_before(at) == "::",
        "&" => at == open + 1,
        _ => false,
    }
}

/// The name in the declarator that the `(` at `open` begins.
pub(super) fn nested_name(tokens: &Brackets<'_>, open: usize) -> Option<usize> {
    let inside = open + 1..tokens.after(open) - 1;
    let pointer = tokens.top_level(inside.clone()).find(|&index| matches!(tokens.text(index), "*" | "&"))?;
    (pointer..inside.end).find(|&index| tokens.is_name(index))
}

/// The spelling of each parameter's type, with one space between its tokens.
pub(super) fn param_types(tokens: &Brackets<'_>, list: Range<usize>) -> Vec<String> {
    let spell = |range| {
        let words: Vec<_> = Param::new(tokens, range).type_tokens().map(|index| tokens.text(index)).collect();
        words.join(" ")
    };
    split_list(tokens, list).into_iter().map(spell).filter(|ty| ty != "void").collect()
}

/// The names that the parameters of a template declare, in order. An unnamed one is empty.
pub(crate) fn template_param_names<'a>(tokens: &Brackets<'a>, list: Range<usize>) -> Vec<&'a str> {
    let name = |range: Range<usize>| {
        let declaration = Param::new(tokens, range).declaration;
        let last = declaration.end.wrapping_sub(1);
        let is_named = declaration.len() > 1 && tokens.is_name(last) && tokens.text_before(last) != "::";
        if is_named { tokens.text(last) } else { "" }
    };
    split_list(tokens, list).into_iter().map(name).collect()
}
