//! Pairs each bracket with its partner, so that scanners can step over a group at once.

use gpu_source::Result;

use crate::token::Files;
use crate::{Token, TokenKind, limits};

/// Tokens whose `()`, `[]` and `{}` are balanced, with bounded nesting.
pub struct Brackets<'a> {
    tokens: Vec<Token<'a>>,
    partners: Vec<u32>,
}

impl<'a> Brackets<'a> {
    pub(crate) fn new(tokens: Vec<Token<'a>>, files: &Files<'_>) -> Result<Self> {
        let mut partners: Vec<u32> = (0..tokens.len() as u32).collect();
        let mut open: Vec<usize> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            let opener = match token.text {
                "(" | "[" | "{" if open.len() == limits::NESTING => {
                    return Err(files.limit(token.place, "brackets are nested", limits::NESTING));
                }
                "(" | "[" | "{" => {
                    open.push(index);
                    continue;
                }
                ")" => "(",
                "]" => "[",
                "}" => "{",
                _ => continue,
            };
            let start = match open.pop() {
                Some(start) if tokens[start].text == opener => start,
                Some(start) if tokens[start].text != "{" => return Err(unclosed(&tokens[start], files)),
                _ => return Err(files.error_at(token, format!("this `{}` closes nothing", token.text))),
            };
            (partners[start], partners[index]) = (index as u32, start as u32);
        }
        match open.pop() {
            Some(start) => Err(unclosed(&tokens[start], files)),
            None => Ok(Self { tokens, partners }),
        }
    }

    /// The tokens.
    pub fn tokens(&self) -> &[Token<'a>] {
        &self.tokens
    }

    /// The spelling of the token at `index`, or nothing past the end.
    pub fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The spelling of the token before `index`, or nothing at the start.
    pub fn text_before(&self, index: usize) -> &'a str {
        self.text(index.wrapping_sub(1))
    }

    /// Whether the token at `index` is a word and not a keyword.
    pub fn is_name(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(Token::is_name)
    }

    /// The index after the token at `index`, or after its whole group if it opens one.
    pub fn after(&self, index: usize) -> usize {
        self.partners.get(index).map_or(index, |&partner| index.max(partner as usize)) + 1
    }

    /// The indices in `range` that are not inside a group, each group's opener included.
    pub fn top_level(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&index| Some(self.after(index)))
            .take_while(move |&index| index < range.end)
    }

    /// Spells the tokens at `indices` on one line, without any directives among them.
    pub(crate) fn spell(&self, indices: impl Iterator<Item = usize>) -> String {
        let tokens = indices.map(|index| self.tokens[index]).filter(|token| token.kind != TokenKind::Directive);
        crate::print::spell(&tokens.collect::<Vec<_>>())
    }

    /// The index after the `>` that matches the `<` at `open`, or `None` if it is a comparison.
    pub(crate) fn after_angles(&self, open: usize, end: usize) -> Option<usize> {
        // Without a bound, a long run of comparisons would be searched once for each of them.
        const LONGEST_LIST: usize = 512;
        let mut depth = 0usize;
        for index in self.top_level(open..end).take(LONGEST_LIST) {
            let closes = match self.text(index) {
                "<" if index == open
                    || self.is_name(index - 1)
                    || self.text_before(index).ends_with("_cast")
                    || self.text_before(index) == "template" =>
                {
                    depth += 1;
                    continue;
                }
                ">" => 1,
                ">>" => 2,
                ";" | ")" | "]" | "}" => return None,
                _ => continue,
            };
            depth = depth.saturating_sub(closes);
            if depth == 0 {
                return Some(index + 1);
            }
        }
        None
    }
}

fn unclosed(token: &Token<'_>, files: &Files<'_>) -> gpu_source::Error {
    files.error_at(token, format!("this `{}` is never closed", token.text))
}
