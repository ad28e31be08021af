//! Gives a GPU's results to the arithmetic that C++ leaves undefined: a float that is out of an integer's
//! range, a shift by the width or more, and integer division by zero or of the least value by -1.
//!
//! A *guard* is a few tokens that send one operation through `include/guards.h`. Operators and casts can be
//! seen in the tokens. Implicit conversions cannot, so the compiler checks the code first, and its warnings say
//! where they are. That check also shows any guard that does not compile, such as one that is ambiguous with
//! the user's own operator, and such a guard is dropped. The compiler's sanitizer watches whatever has no guard,
//! so an undefined operation there is a fault that names its line.

mod casts;
mod conversions;
mod operators;
mod syntax;

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::Range;

use gpu_core::Result;
use gpu_lang::Brackets;

pub(super) use self::syntax::ASSIGNMENTS;
use self::syntax::Syntax;
use super::edits::Edits;

/// The file name under which a check sees the tokens. Each one's line is its index plus one.
const TOKENS_FILE: &str = "<tokens>";

/// Most code needs one check, or two if it has implicit conversions. Past this many it gets no guards.
const MOST_CHECKS: usize = 16;

struct Guard {
    range: Range<usize>,
    change: Change,
    /// The token at which the compiler reported the conversion that this is for.
    conversion: Option<usize>,
}

enum Change {
    Replace(String),
    /// What goes before the tokens, and what goes after them.
    Wrap(String, String),
}

/// Returns `edits` with the guards added. `check` gives the compiler's messages for a printing of the tokens.
pub(super) fn insert(
    tokens: &Brackets<'_>,
    edits: &Edits,
    mut check: impl FnMut(&str) -> Result<String>,
) -> Result<Edits> {
    let syntax = Syntax::new(tokens);
    let mut check = |guards: &[Guard]| -> Result<Report> {
        let log = check(&print_by_index(tokens, &with_guards(edits, guards)))?;
        Ok(Report::parse(&log, tokens.tokens().len()))
    };
    let mut guards: Vec<_> = syntax
        .evaluated()
        .filter(|&index| !edits.is_removed(index))
        .filter_map(|index| operators::guard(&syntax, index).or_else(|| casts::guard(&syntax, index)))
        .collect();
    let mut known_conversions = HashSet::new();
    let mut is_known_to_compile = false;
    for _ in 0..MOST_CHECKS {
        let report = check(&guards)?;
        if report.has_errors && !is_known_to_compile {
            // The user's own errors are best reported from the code as it was written.
            if check(&[])?.has_errors {
                break;
            }
            is_known_to_compile = true;
        }
        let mut has_changed = report.has_errors;
        drop_nearest(&mut guards, &report.errors);
        for reported in report.conversions {
            let count = guards.len();
            if known_conversions.insert(reported) {
                for guard in conversions::guards(&syntax, reported) {
                    if !guards.iter().any(|other| other.conversion.is_some() && other.range == guard.range) {
                        guards.push(guard);
                    }
                }
            } else {
                // The conversion is still there, so its guard is around something else.
                guards.retain(|guard| guard.conversion != Some(reported));
            }
            has_changed |= guards.len() != count;
        }
        if !has_changed {
            return Ok(with_guards(edits, &guards));
        }
    }
    Ok(edits.clone())
}

/// Drops the guard that is nearest to each of the tokens, and of those the innermost.
fn drop_nearest(guards: &mut Vec<Guard>, errors: &BTreeSet<usize>) {
    let nearest = |&token: &usize| {
        (0..guards.len()).min_by_key(|&index| {
            let range = &guards[index].range;
            (token.abs_diff(token.clamp(range.start, range.end - 1)), range.len())
        })
    };
    let blamed: BTreeSet<_> = errors.iter().filter_map(nearest).collect();
    for &index in blamed.iter().rev() {
        guards.remove(index);
    }
}

fn with_guards(edits: &Edits, guards: &[Guard]) -> Edits {
    // Each wrap goes outside the earlier ones. A conversion in a cast's operand happens before the cast.
    let mut inner_first: Vec<_> = guards.iter().collect();
    inner_first.sort_by_key(|guard| (guard.range.len(), guard.conversion.is_none()));
    let mut edits = edits.clone();
    for guard in inner_first {
        match &guard.change {
            Change::Replace(text) => edits.replace(guard.range.clone(), text),
            Change::Wrap(before, after) => edits.wrap(&guard.range, before, after),
        }
    }
    edits
}

/// Prints each token on a line of its own, so that a message names a token whichever compiler wrote it.
fn print_by_index(tokens: &Brackets<'_>, edits: &Edits) -> String {
    let mut out = format!("#line 1 \"{TOKENS_FILE}\"\n");
    for (index, token) in tokens.tokens().iter().enumerate() {
        for text in edits.spell(index, token.text) {
            out.extend([text, " "]);
        }
        out.push('\n');
        if token.text.contains('\n') {
            let _ = writeln!(out, "#line {}", index + 2);
        }
    }
    out
}

/// What a check found, by the indices of tokens.
#[derive(Default)]
struct Report {
    has_errors: bool,
    errors: BTreeSet<usize>,
    conversions: BTreeSet<usize>,
}

impl Report {
    fn parse(log: &str, token_count: usize) -> Self {
        let mut report = Self::default();
        let mut instantiations = BTreeSet::new();
        for line in log.lines() {
            report.has_errors |= line.contains(" error: ");
            let located = line.strip_prefix(TOKENS_FILE).and_then(|rest| rest.strip_prefix(':')?.split_once(": "));
            let Some((number, message)) = located else { continue };
            let Some(index) = number.parse::<usize>().ok().filter(|number| (1..=token_count).contains(number)) else {
                continue;
            };
            let found = match message {
                _ if message.starts_with("error: ") => &mut report.errors,
                _ if message.starts_with("warning: ") && conversions::is_reported_by(message) => {
                    &mut report.conversions
                }
                _ if message.contains("required from") || message.contains("in instantiation") => &mut instantiations,
                _ => continue,
            };
            found.insert(index - 1);
        }
        // An error inside guards.h is blamed on the code that led there.
        if report.has_errors && report.errors.is_empty() {
            report.errors = instantiations;
        }
        report
    }
}
