//! The few constructs of CUDA C++ that no macro can turn into host C++.

use std::collections::HashSet;
use std::ops::Range;

use gpu_lang::{Brackets, TokenKind};

use super::edits::Edits;

pub(super) fn rewrite(tokens: &Brackets<'_>, edits: &mut Edits) {
    // The dynamic arrays declared in each open scope, since C++ lets only `extern` ones be repeated.
    let mut scopes = vec![HashSet::new()];
    let mut statement_start = 0;
    for (index, token) in tokens.tokens().iter().enumerate() {
        match token.text {
            "{" => scopes.push(HashSet::new()),
            "}" => drop(scopes.pop()),
            // C linkage would make the name public, and the same in every module.
            "extern" if tokens.text(index + 1).starts_with('"') && tokens.text(index + 2) == "{" => {
                let close = tokens.after(index + 2) - 1;
                edits.replace(index..index + 3, "");
                edits.replace(close..close + 1, "");
            }
            "extern" if tokens.text(index + 1).starts_with('"') => edits.replace(index + 1..index + 2, ""),
            "__shared__" => {
                if let Some(declared) = scopes.last_mut() {
                    dynamic_shared(tokens, statement_start, declared, edits);
                }
            }
            "alignas" => hoist_alignment(tokens, statement_start..index, edits),
            text if token.kind == TokenKind::Directive && !text.starts_with("#pragma pack") => {
                edits.replace(index..index + 1, "")
            }
            _ => {}
        }
        if matches!(token.text, ";" | "{" | "}") {
            statement_start = index + 1;
        }
    }
}

/// `extern __shared__ T a[];` becomes a reference to the worker's dynamic shared memory. It is static
/// so that lambdas see it without capturing it.
fn dynamic_shared<'a>(tokens: &Brackets<'a>, start: usize, declared: &mut HashSet<&'a str>, edits: &mut Edits) {
    let all = tokens.top_level(start..tokens.tokens().len());
    let parts: Vec<_> = all.take_while(|&index| !matches!(tokens.text(index), ";" | "}")).collect();
    let (Some(&keyword), Some(&last)) = (parts.iter().find(|&&index| tokens.text(index) == "extern"), parts.last())
    else {
        return;
    };
    let end = tokens.after(last);
    let mut names: Vec<_> = parts
        .iter()
        .copied()
        .filter(|&index| tokens.is_name(index) && tokens.text(index + 1) == "[" && tokens.text(index + 2) == "]")
        .collect();
    if names.is_empty() {
        names.extend(parts.iter().rfind(|&&index| tokens.is_name(index)));
    }
    if !names.is_empty() && names.iter().all(|&index| declared.contains(tokens.text(index))) {
        return edits.replace(keyword..end, "");
    }
    edits.replace(keyword..keyword + 1, "static");
    for &index in &names {
        let name = tokens.text(index);
        declared.insert(name);
        edits.wrap(&(index..index + 1), "(&", ")");
        let declarator_end = tokens.top_level(index..end).find(|&at| tokens.text(at) == ",").unwrap_or(end);
        edits.append(declarator_end - 1, format!("= __gpu::dynamic_shared<decltype({name})>()"));
    }
}

/// `__shared__ alignas(16) T x;` is fine in CUDA, but a host compiler wants the attribute first.
fn hoist_alignment(tokens: &Brackets<'_>, before: Range<usize>, edits: &mut Edits) {
    let is_specifier = |index| {
        matches!(
            tokens.text(index),
            "__shared__" | "__device__" | "__constant__" | "static" | "extern" | "const" | "constexpr" | "volatile"
        )
    };
    let attribute = before.end..tokens.after(before.end + 1);
    if !before.is_empty() && before.clone().all(is_specifier) && tokens.text(before.end + 1) == "(" {
        edits.wrap(&before, attribute.clone().map(|index| tokens.text(index)).collect::<Vec<_>>().join(" "), "");
        edits.replace(attribute, "");
    }
}
