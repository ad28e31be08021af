//! Reads the errors of g++, clang++ and NVRTC, and pins each to a line that the user wrote.

use std::ops::Range;

use gpu_source::Diagnostic;

use crate::token::{Files, Span};
use crate::{Place, limits};

const LONGEST_MESSAGE: usize = 600;

/// An error with no place of the user's, in it or around it, is put at `fallback`.
pub(crate) fn parse_log(log: &str, files: &Files<'_>, fallback: Place) -> Vec<Diagnostic> {
    let lines: Vec<_> = log.lines().collect();
    let errors: Vec<_> =
        lines.iter().enumerate().filter_map(|(index, line)| Some((index, split_error(line, files)?))).collect();
    let mut diagnostics = Vec::new();
    for (number, &(index, (place, message))) in errors.iter().enumerate().take(limits::ERRORS) {
        // g++ says how it got into a template or an inlined call before the error, the others after.
        let before = &lines[number.checked_sub(1).map_or(0, |previous| errors[previous].0 + 1)..index];
        let after = &lines[index + 1..errors.get(number + 1).map_or(lines.len(), |next| next.0)];
        let leads_here = |line: &&&str| line.contains("required from") || line.contains("inlined from");
        let context = || before.iter().filter(leads_here).chain(after).find_map(|line| place_within(line, files));
        // The prelude's refusals and the stand-ins for host functions carry their messages in an attribute.
        let message = ["declared with attribute error: ", "declared with 'error' attribute: "]
            .iter()
            .find_map(|marker| message.split_once(marker))
            .map_or(message, |(_, own)| own);
        let unresolved = message.strip_prefix("Unresolved extern function '").and_then(function_in_symbol);
        let explained = unresolved.map(|name| format!("`{name}` is a host function, or has no definition"));
        let message: String = explained
            .as_deref()
            .unwrap_or(message)
            .replace("{anonymous}::", "")
            .replace("(anonymous namespace)::", "")
            .chars()
            .take(LONGEST_MESSAGE)
            .collect();
        let place = place.or_else(context).unwrap_or(fallback);
        let mut diagnostic = files.diagnostic(place, Span::default(), format!("error: {message}"));
        diagnostic.span =
            diagnostic.excerpt.as_deref().and_then(|excerpt| quoted_in(&message, excerpt)).unwrap_or_default();
        diagnostic.notes = instances(before, after);
        let is_repeat = |earlier: &Diagnostic| {
            earlier.file == diagnostic.file && earlier.line == diagnostic.line && earlier.message == diagnostic.message
        };
        if !diagnostics.iter().any(is_repeat) {
            diagnostics.push(diagnostic);
        }
    }
    // g++ says this of a function whose first parameter has an unknown type, before it names the type.
    if diagnostics.len() > 1 && diagnostics[0].message.ends_with("declared void") {
        diagnostics.remove(0);
    }
    if diagnostics.is_empty() {
        let output: String = log.trim().chars().take(LONGEST_MESSAGE).collect();
        diagnostics.push(files.diagnostic(fallback, Span::default(), format!("error: the compiler failed: {output}")));
    }
    diagnostics
}

/// Where the first name that a message quotes stands in its line, if it does so only once.
///
/// The compilers' own columns are of no use: they count in the slice, whose macros have been expanded.
fn quoted_in(message: &str, excerpt: &str) -> Option<Range<usize>> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut quoted = message.split(['\'', '"', '`']).skip(1).step_by(2);
    let name = quoted.find(|name| !name.is_empty() && name.chars().all(is_in_name))?;
    let is_whole = |span: &Range<usize>| {
        !excerpt[..span.start].ends_with(is_in_name) && !excerpt[span.end..].starts_with(is_in_name)
    };
    let mut uses = excerpt.match_indices(name).map(|(start, _)| start..start + name.len()).filter(is_whole);
    uses.next().filter(|_| uses.next().is_none())
}

/// The compiler's own lines on the instances of templates that an error is in.
fn instances(before: &[&str], after: &[&str]) -> Vec<String> {
    const MOST_LINES: usize = 8;
    let of_gcc = before.iter().filter(|line| line.contains(": In instantiation of") || line.contains("required from"));
    let of_others = after.iter().filter(|line| line.contains(" instantiation of") && !line.contains(": In inst"));
    let tidy = |line: &&str| {
        let line = line.replace("{anonymous}::", "").replace("(anonymous namespace)::", "").replace("note: ", "");
        Vec::from_iter(line.split_whitespace()).join(" ").chars().take(LONGEST_MESSAGE).collect()
    };
    of_gcc.chain(of_others).take(MOST_LINES).map(tidy).collect()
}

/// The user's place that an error line starts with, if any, and its message.
fn split_error<'l>(line: &'l str, files: &Files<'_>) -> Option<(Option<Place>, &'l str)> {
    let located = user_files(files).find_map(|(file, name)| {
        let (number, rest) = line_number(line.strip_prefix(name)?)?;
        Some((Place { file, line: number }, rest))
    });
    let (place, rest) = located.map_or((None, line), |(place, rest)| (Some(place), rest));
    if line.starts_with(' ') && place.is_none()
        || line.contains("ld returned")
        || line.contains("linker command failed")
    {
        return None;
    }
    let marker =
        ["error: ", "error   : ", "fatal   : "].iter().find_map(|marker| Some(rest.find(marker)? + marker.len()));
    let message = marker.or_else(|| rest.find("undefined reference to")).map(|start| &rest[start..])?;
    (!rest[..rest.len() - message.len()].contains("note: ")).then_some((place, message.trim()))
}

/// `FILE:LINE`, `FILE(LINE)` or `line LINE of FILE`, anywhere in a line.
fn place_within(line: &str, files: &Files<'_>) -> Option<Place> {
    user_files(files).find_map(|(file, name)| {
        let (before, after) = line.split_once(name)?;
        let in_words = || before.strip_suffix(" of ")?.rsplit(' ').next()?.parse().ok();
        Some(Place { file, line: line_number(after).map(|(number, _)| number).or_else(in_words)? })
    })
}

fn user_files<'f>(files: &'f Files<'_>) -> impl Iterator<Item = (u32, &'f str)> {
    (0..).zip(&files.0).filter(|(_, file)| !file.is_library).map(|(index, file)| (index, file.name.as_str()))
}

fn line_number(text: &str) -> Option<(u32, &str)> {
    let text = text.strip_prefix([':', '('])?;
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

/// Names the part of CUDA that `message` is about, if it is one that only NVRTC has.
pub(crate) fn cuda_only_feature(message: &str) -> Option<&'static str> {
    let features: [(&str, &[&str]); 3] = [
        ("matrices of less than a byte", &["wmma", "nvcuda"]),
        (
            "launches and runtime calls from a kernel",
            &["cudaStream_t", "cudaMalloc", "cudaDeviceSynchronize", "before '<' token"],
        ),
        ("cuRAND's other generators and distributions", &["curand"]),
    ];
    features.into_iter().find(|(_, signs)| signs.iter().any(|sign| message.contains(sign))).map(|(feature, _)| feature)
}

/// Whether `message` holds `name` as a whole word.
pub(crate) fn quotes(message: &str, name: &str) -> bool {
    message.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

/// The qualified name at the start of a mangled symbol, such as `ns::f` for `_ZN2ns1fEv`.
fn function_in_symbol(symbol: &str) -> Option<String> {
    let mut rest = symbol.strip_prefix("_Z")?;
    let is_nested = rest.starts_with('N');
    rest = rest.trim_start_matches(['N', 'K', 'L']);
    let mut parts = Vec::new();
    while let Some(digits @ 1..) = rest.find(|c: char| !c.is_ascii_digit()) {
        let (part, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        parts.push(part);
        rest = if is_nested { after } else { "" };
    }
    (!parts.is_empty()).then(|| parts.join("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(log: &str) -> Vec<(u32, String)> {
        let mut files = Files::default();
        files.add("my (dir): x/k.cu", "", false);
        files.add("<gpu>/warp.h", "", true);
        parse_log(log, &files, Place { file: 0, line: 99 })
            .into_iter()
            .map(|found| (found.line, found.message))
            .collect()
    }

    #[test]
    fn each_compilers_format_gives_the_users_line() {
        let logs = [
            "my (dir): x/k.cu: In function 'void k()':\nmy (dir): x/k.cu:7: error: bad",
            "my (dir): x/k.cu(7): error: bad\n    int error: 1;\n",
            "my (dir): x/k.cu:7:   required from here\n<gpu>/warp.h:3: error: bad",
            "<gpu>/warp.h:3: error: bad\nmy (dir): x/k.cu:7: note: in instantiation of function template",
            "/cuda/x.h(3): error: bad\n  detected during instantiation of \"f\" at line 7 of my (dir): x/k.cu",
        ];
        for log in logs {
            assert_eq!(places(log), [(7, "error: bad".to_owned())], "{log}");
        }
    }

    #[test]
    fn an_error_with_no_place_lands_on_the_kernel() {
        assert_eq!(places("ptxas error   : too much shared data"), [(99, "error: too much shared data".to_owned())]);
        assert_eq!(places("killed"), [(99, "error: the compiler failed: killed".to_owned())]);
    }
}
