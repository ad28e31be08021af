//! Puts plain CUDA C++ in the place of what a route's compiler lacks: inline PTX, GNU's extensions, and texture references.

use std::ops::Range;

use gpu_source::Result;

use crate::ptx::{self, Replacement};
use crate::{Brackets, Dialect, Place, Token, TokenKind};

/// Replacements that do not overlap, in order.
pub(crate) struct Edits<'a>(pub(crate) Vec<Replacement<'a>>);

impl<'a> Edits<'a> {
    /// `lex` gives the tokens of generated text.
    pub(super) fn of(
        tokens: &Brackets<'a>,
        dialect: &Dialect,
        lex: impl Fn(&str, Place) -> Result<Vec<Token<'a>>>,
    ) -> Result<Self> {
        let mut edits = if dialect.is_portable() {
            ptx::translate(tokens, dialect, lex)?
        } else {
            super::extensions::edits(tokens, lex)?
        };
        for index in texture_references(tokens) {
            let device = Token::new(TokenKind::Word, "__device__", tokens.tokens()[index].place);
            edits.push((index..index, vec![device]));
        }
        edits.sort_by_key(|(range, _)| range.start);
        Ok(Self(edits))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where a position between two tokens comes to be. One inside a replacement goes to its start.
    pub(super) fn moved(&self, position: usize) -> usize {
        let mut moved = position;
        for (range, tokens) in self.0.iter().take_while(|(range, _)| range.start < position) {
            moved = if range.end <= position {
                moved + tokens.len() - range.len()
            } else {
                moved - (position - range.start)
            };
        }
        moved
    }

    /// A range that lay inside a replacement still holds one of its tokens.
    pub(super) fn moved_range(&self, range: &Range<usize>) -> Range<usize> {
        let start = self.moved(range.start);
        let is_inside = self.0.iter().any(|(edit, _)| edit.start < range.end && range.end < edit.end);
        start..self.moved(range.end) + usize::from(is_inside)
    }

    pub(crate) fn apply(self, tokens: &[Token<'a>]) -> Vec<Token<'a>> {
        let mut edited = Vec::with_capacity(tokens.len());
        let mut done = 0;
        for (range, replacement) in self.0 {
            edited.extend(&tokens[done..range.start]);
            edited.extend(replacement);
            done = range.end;
        }
        edited.extend(&tokens[done..]);
        edited
    }
}

/// Where each `texture<...> name;` starts that stands in a namespace. It is a device variable without saying so.
fn texture_references(tokens: &Brackets<'_>) -> Vec<usize> {
    let mut found = Vec::new();
    let mut index = 0;
    while index < tokens.tokens().len() {
        let starts_declaration = matches!(tokens.text_before(index), "" | ";" | "{" | "}" | "static" | "extern");
        if starts_declaration && tokens.text(index) == "texture" && tokens.text(index + 1) == "<" {
            found.push(index);
        }
        let opens_namespace = tokens.text(index) == "{"
            && (tokens.text_before(index).starts_with('"')
                || [1, 2].iter().any(|back| tokens.text(index.wrapping_sub(*back)) == "namespace"));
        index = if opens_namespace { index + 1 } else { tokens.after(index) };
    }
    found
}
