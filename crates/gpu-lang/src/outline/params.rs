//! Parameter lists, of functions and of templates.

use std::ops::Range;

use crate::Brackets;
use crate::token::{is_type_keyword, takes_operand};

/// Splits a list at the commas that are inside no brackets or template arguments.
pub(crate) fn split_list(tokens: &Brackets<'_>, list: Range<usize>) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut at) = (Vec::new(), list.start, list.start);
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

/// The name that one parameter declares, if it declares any.
pub(crate) fn param_name<'a>(tokens: &Brackets<'a>, param: Range<usize>) -> Option<&'a str> {
    let (mut name, mut has_type, mut at) = (None, false, param.start);
    while at < param.end {
        let text = tokens.text(at);
        match text {
            "=" => break,
            "<" => at = tokens.after_angles(at, param.end).map_or(at, |after| after - 1),
            "(" if takes_operand(tokens.text_before(at)) => {
                has_type |= matches!(tokens.text_before(at), "decltype" | "__typeof__")
            }
            "(" if matches!(tokens.text(at + 1), "*" | "&") => {
                return (at..tokens.after(at)).find(|&index| tokens.is_name(index)).map(|index| tokens.text(index));
            }
            _ if is_type_keyword(text) => has_type = true,
            _ if tokens.is_name(at) => {
                name = (has_type && tokens.text_before(at) != "::" && tokens.text_before(at) != "template")
                    .then_some(text);
                has_type = true;
            }
            _ => {}
        }
        at = tokens.after(at);
    }
    name
}
