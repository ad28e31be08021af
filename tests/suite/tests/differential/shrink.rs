//! Cuts a failing kernel down. Its text carries marks around each part that something simpler may replace.

const OPEN: char = '\u{1}';
const BODY: char = '\u{2}';
const CLOSE: char = '\u{3}';

pub fn replaceable(text: &str, simpler: &str) -> String {
    format!("{OPEN}{simpler}{BODY}{text}{CLOSE}")
}

/// The text without its marks.
pub fn plain(marked: &str) -> String {
    marked.split(OPEN).map(|part| part.split_once(BODY).map_or(part, |(_, body)| body).replace(CLOSE, "")).collect()
}

/// The text with the part that opens at `start` replaced.
fn without(marked: &str, start: usize) -> Option<String> {
    let mut depth = 0;
    let (length, _) = marked[start..].char_indices().find(|&(_, c)| {
        depth += i32::from(c == OPEN) - i32::from(c == CLOSE);
        depth == 0
    })?;
    let (simpler, _) = marked[start + 1..].split_once(BODY)?;
    Some([&marked[..start], simpler, &marked[start + length + 1..]].concat())
}

/// Replaces parts for as long as the plain text still `fails`: statements until none can go, and then expressions.
pub fn shrink(marked: &str, mut fails: impl FnMut(&str) -> bool) -> String {
    let mut marked = marked.to_owned();
    for opening in [format!("{OPEN}{BODY}"), format!("{OPEN}{BODY}"), OPEN.to_string()] {
        let mut from = 0;
        while let Some(start) = marked[from..].find(&opening).map(|at| from + at) {
            match without(&marked, start).filter(|smaller| fails(&plain(smaller))) {
                Some(smaller) => marked = smaller,
                None => from = start + 1,
            }
        }
    }
    plain(&marked)
}
