//! Changes to a token stream, gathered first and applied in one pass.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use gpu_lang::{Arena, Token, TokenKind};

#[derive(Default, Clone)]
pub(super) struct Edits(BTreeMap<usize, Edit>);

#[derive(Default, Clone)]
struct Edit {
    before: VecDeque<String>,
    removed: bool,
    after: Vec<String>,
}

impl Edits {
    /// Surrounds the tokens, outside whatever surrounds them already.
    pub(super) fn wrap(&mut self, range: &Range<usize>, before: impl Into<String>, after: impl Into<String>) {
        self.0.entry(range.start).or_default().before.push_front(before.into());
        self.append(range.end - 1, after);
    }

    pub(super) fn append(&mut self, index: usize, text: impl Into<String>) {
        self.0.entry(index).or_default().after.push(text.into());
    }

    pub(super) fn replace(&mut self, range: Range<usize>, text: &str) {
        self.0.entry(range.start).or_default().before.push_back(text.to_owned());
        for index in range {
            self.0.entry(index).or_default().removed = true;
        }
    }

    pub(super) fn is_removed(&self, index: usize) -> bool {
        self.0.get(&index).is_some_and(|edit| edit.removed)
    }

    /// The texts that take the place of the token at `index`, which is spelled `text`.
    pub(super) fn spell<'t>(&'t self, index: usize, text: &'t str) -> impl Iterator<Item = &'t str> {
        let edit = self.0.get(&index);
        let before = edit.into_iter().flat_map(|edit| &edit.before).map(String::as_str);
        let after = edit.into_iter().flat_map(|edit| &edit.after).map(String::as_str);
        before.chain((!self.is_removed(index)).then_some(text)).chain(after)
    }

    pub(super) fn apply<'a>(&self, arena: &'a Arena, tokens: &[Token<'a>]) -> Vec<Token<'a>> {
        let mut out = Vec::with_capacity(tokens.len());
        for (index, token) in tokens.iter().enumerate() {
            let Some(edit) = self.0.get(&index) else {
                out.push(*token);
                continue;
            };
            let inserted =
                |text: &String| (!text.is_empty()).then(|| Token::new(TokenKind::Word, arena.keep(text), token.place));
            out.extend(edit.before.iter().filter_map(inserted));
            out.extend((!edit.removed).then_some(*token));
            out.extend(edit.after.iter().filter_map(inserted));
        }
        out
    }
}
