//! The lines of a preprocessed file: its directives, and where each line came from.

use std::ops::Range;

use gpu_source::{Diagnostic, Error, Result};

use crate::lex::lex;
use crate::{Arena, Token};

pub(super) struct Lines<'a> {
    /// The line markers and pragmas, each with its line.
    directives: Vec<(u32, &'a str)>,
    stretches: Vec<Stretch<'a>>,
}

/// The lines from one marker to the next.
struct Stretch<'a> {
    first: u32,
    file: &'a str,
    /// What the file calls the first.
    number: u32,
    is_library: bool,
}

impl<'a> Lines<'a> {
    /// Also gives the tokens outside the directives.
    pub(super) fn split(arena: &'a Arena, text: &'a str, library_folder: &str) -> Result<(Self, Vec<Token<'a>>)> {
        let all = Vec::from_iter(text.split('\n'));
        let stretches = (2..).zip(&all).filter_map(|(first, line)| {
            let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
            let file = rest.rsplit_once('"')?.0;
            Some(Stretch { first, file, number: number.parse().ok()?, is_library: file.starts_with(library_folder) })
        });
        let mut this = Self { directives: Vec::new(), stretches: stretches.collect() };
        let mut tokens = lex(arena.bump(), text, 0).map_err(|(line, problem)| this.error(line, problem))?;
        tokens.retain(|token| {
            let line = token.place.line;
            if token.starts_line && token.text == "#" {
                this.directives.push((line, all[line as usize - 1]));
            }
            this.directives.last().is_none_or(|directive| directive.0 != line)
        });
        Ok((this, tokens))
    }

    fn stretch(&self, line: u32) -> Option<&Stretch<'a>> {
        self.stretches[..self.stretches.partition_point(|stretch| stretch.first <= line)].last()
    }

    pub(super) fn is_library(&self, token: &Token<'_>) -> bool {
        self.stretch(token.place.line).is_some_and(|stretch| stretch.is_library)
    }

    /// An error at the user's place for a line.
    pub(super) fn error(&self, line: u32, problem: &str) -> Error {
        let (file, number) = self.stretch(line).map_or(("?", line), |it| (it.file, it.number + (line - it.first)));
        Diagnostic::new(file, number, format!("error: {}", problem.trim_start_matches("error: "))).into()
    }

    /// The same for an error that names a line of the preprocessed text.
    pub(super) fn relocate(&self, error: Error) -> Error {
        match &error {
            Error::Compile { diagnostics, .. } => diagnostics.first().map(|it| self.error(it.line, &it.message)),
            Error::SourceLimit(diagnostic) => Some(self.error(diagnostic.line, &diagnostic.message)),
            _ => None,
        }
        .unwrap_or(error)
    }

    /// Puts each token on its line, among the directives. The pragmas of the `dropped` lines are left out.
    pub(super) fn print(&self, tokens: &[Token<'_>], dropped: &[Range<u32>]) -> String {
        let mut text = String::new();
        let mut line = 1;
        let mut line_start = 0;
        let mut directives = self.directives.iter().peekable();
        for token in tokens {
            while line < token.place.line {
                if let Some((_, directive)) = directives.next_if(|directive| directive.0 <= line) {
                    let is_pragma = directive.starts_with("#pragma");
                    let is_gone = is_pragma && dropped.iter().any(|lines| lines.contains(&line));
                    text += if is_gone { "" } else { directive };
                }
                text.push('\n');
                line += 1;
                line_start = text.len();
            }
            let padding = token.span.start().saturating_sub(text.len() - line_start);
            // Generated text has no span, and has to stay apart from its neighbours.
            let is_generated = token.span == Default::default();
            text.extend(std::iter::repeat_n(' ', if token.spaced { padding.max(1) } else { 0 }));
            text += token.text;
            text += if is_generated && token.spaced { " " } else { "" };
            line += token.text.matches('\n').count() as u32;
        }
        for (_, directive) in directives {
            text = text + "\n" + directive;
        }
        text + "\n"
    }
}
