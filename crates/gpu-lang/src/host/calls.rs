//! Rewrites launches, and has the runtime's calls on memory say where they stand.

use gpu_source::Result;

use super::Rewriter;
use crate::outline::Outline;

/// The starts of the names of the calls that a finding may have to point at.
const PLACED_CALLS: [&str; 5] = ["cudaMalloc", "cudaMemcpy", "cudaMemset", "cudaFree", "cudaHostAlloc"];

impl Rewriter<'_, '_> {
    pub(super) fn rewrite_calls(&mut self, outline: &Outline<'_>) -> Result<()> {
        let tokens = self.tokens;
        for at in 1..tokens.tokens().len() {
            if (tokens.text(at), tokens.text(at + 1)) == ("<<", "<") && tokens.text(at - 1) != "operator" {
                let line = tokens.tokens()[at].place.line;
                let expected =
                    || self.lines.error(line, "expected a launch, as in `kernel<<<grid, block>>>(arguments)`");
                let edits = self.launch(at).ok_or_else(expected)?;
                self.edits.extend(edits);
            }
        }
        let is_users =
            |item: &&crate::outline::Item<'_>| !PLACED_CALLS.iter().any(|start| item.name().starts_with(start));
        for at in outline.items.iter().filter(is_users).filter_map(|item| item.body.clone()).flatten() {
            let is_plain_call = tokens.text(at + 1) == "("
                && !tokens.is_name(at - 1)
                && !matches!(tokens.text(at - 1), "::" | "." | "->");
            if is_plain_call && PLACED_CALLS.iter().any(|start| tokens.text(at).starts_with(start)) {
                self.insert(at, "(::__gpu_cc::note_place(),");
                self.insert(tokens.after(at + 1), ")");
            }
        }
        Ok(())
    }

    /// `kernel<<<shape>>>(arguments)` becomes `(configure(shape), kernel(arguments))`.
    fn launch(&self, open: usize) -> Option<[(std::ops::Range<usize>, String); 3]> {
        let tokens = self.tokens;
        let start = self.start_of_callee(open)?;
        let rest = tokens.top_level(open + 2..tokens.tokens().len());
        let mut rest = rest.take_while(|&at| !matches!(tokens.text(at), ";" | ")" | "}"));
        let (close, arguments) = rest.find_map(|at| match [0, 1, 2, 3].map(|step| tokens.text(at + step)) {
            [">>", ">", "(", _] | [">", ">>", "(", _] => Some((at, at + 2)),
            [">", ">", ">", "("] => Some((at, at + 3)),
            _ => None,
        })?;
        let end = tokens.after(arguments);
        Some([
            (start..open + 2, "(::__gpu_cc::configure(".to_owned()),
            (close..arguments, format!("), {}", self.spell(start..open))),
            (end..end, ")".to_owned()),
        ])
    }

    /// Where the postfix expression starts that ends before `end`.
    fn start_of_callee(&self, end: usize) -> Option<usize> {
        let tokens = self.tokens;
        let mut at = end;
        loop {
            let last = at.checked_sub(1)?;
            at = match tokens.text(last) {
                ")" | "]" => (0..last).rfind(|&open| tokens.after(open) == at)?,
                ">" | ">>" => self.start_of_angles(last)?,
                _ if tokens.is_name(last) || tokens.text(last) == "this" => last,
                // The `::` of the global namespace.
                _ => return (at < end).then_some(at),
            };
            let before = tokens.text_before(at);
            let goes_on = match tokens.text(at) {
                "[" | "<" => true,
                "(" => tokens.is_name(at.checked_sub(1)?) || matches!(before, "]" | ">"),
                _ => false,
            };
            if !goes_on {
                at -= usize::from(before == "template");
                match tokens.text_before(at) {
                    "::" if !tokens.is_name(at.saturating_sub(2)) && tokens.text(at.saturating_sub(2)) != ">" => {
                        return Some(at - 1);
                    }
                    "::" | "." | "->" => at -= 1,
                    _ => return Some(at),
                }
            }
        }
    }

    /// The `<` that the angle bracket at `close` ends.
    fn start_of_angles(&self, close: usize) -> Option<usize> {
        let mut angles = 0;
        let mut brackets = 0;
        for at in (0..=close).rev() {
            match self.tokens.text(at) {
                ")" | "]" => brackets += 1,
                "(" | "[" => brackets -= 1,
                ";" | "{" | "}" => return None,
                text @ (">" | ">>") if brackets == 0 => angles += text.len(),
                "<" if brackets == 0 && angles == 1 => return Some(at),
                "<" if brackets == 0 => angles -= 1,
                _ => {}
            }
        }
        None
    }
}
