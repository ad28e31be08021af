//! The host's half of a CUDA program, as plain C++.
//!
//! The input is what the host's compiler preprocessed. Launches become calls, kernels become stubs that describe
//! themselves to the runtime, and the bodies of device functions go. Every token stays on its line. The generated
//! code uses what `gpu_cc/launch.h` declares.

mod calls;
mod device_code;
mod instances;
mod kernels;
pub(crate) mod lambdas;
mod lines;

use std::ops::Range;

use gpu_source::Result;

pub use self::instances::{Instance, KernelName, find_instances};
use self::lines::Lines;
use crate::outline::Outline;
use crate::token::Files;
use crate::unit::rewrite::Edits;
use crate::{Arena, Brackets, Token, TokenKind};

/// What the rewriting has to be told.
#[derive(Debug, Clone, Copy)]
pub struct HostOptions<'a> {
    /// The start of the paths of the built-in library's headers.
    pub library_folder: &'a str,
    /// Whether other files may name its device variables, as with nvcc's `-rdc`.
    pub is_relocatable: bool,
}

/// A rewritten file.
#[derive(Debug, Clone)]
pub struct HostCode {
    /// Preprocessed C++.
    pub text: Vec<u8>,
    /// Its kernels, by the numbers that their stubs have.
    pub kernels: Vec<KernelName>,
    /// Whether it defines variables on the device, or may use those of another file.
    pub has_variables: bool,
    /// Whether it has any code for the device.
    pub has_device_code: bool,
}

/// Rewrites one preprocessed file.
pub fn rewrite_for_host(preprocessed: &[u8], options: HostOptions<'_>) -> Result<HostCode> {
    let arena = Arena::default();
    // One character for each byte keeps literals as they are, in any encoding.
    let text = arena.keep(&preprocessed.iter().map(|&byte| char::from(byte)).collect::<String>());
    let mut files = Files::default();
    files.add("", text, false);
    let (lines, tokens) = Lines::split(&arena, text, options.library_folder)?;
    let bracket = |tokens| Brackets::new(tokens, &files).map_err(|error| lines.relocate(error));

    let mut tokens = bracket(tokens)?;
    let lifted = lambdas::lift(&tokens, |text, place| arena.tokens_of(&files, text, place))?;
    if !lifted.is_empty() {
        tokens = bracket(Edits(lifted).apply(tokens.tokens()))?;
    }
    let outline = Outline::new(&tokens);
    let mut rewriter =
        Rewriter { arena: &arena, tokens: &tokens, lines: &lines, options, edits: Vec::new(), dropped: Vec::new() };
    let kernels = rewriter.stub_kernels(&outline);
    let has_variables = rewriter.shadow_variables(&outline);
    rewriter.drop_device_bodies(&outline);
    rewriter.rewrite_calls(&outline)?;
    rewriter.drop_keywords(&outline);

    let has_device_code =
        has_variables || !kernels.is_empty() || outline.items.iter().any(|item| item.specifiers.device);
    let printed = lines.print(&rewriter.edited(), &rewriter.dropped);
    let text = printed.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect();
    Ok(HostCode { text, kernels, has_variables, has_device_code })
}

struct Rewriter<'r, 'a> {
    arena: &'a Arena,
    tokens: &'r Brackets<'a>,
    lines: &'r Lines<'a>,
    options: HostOptions<'r>,
    /// Text in place of some tokens, in any order. One that starts inside another is ignored.
    edits: Vec<(Range<usize>, String)>,
    /// The lines of the bodies that are gone.
    dropped: Vec<Range<u32>>,
}

impl<'a> Rewriter<'_, 'a> {
    fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.edits.push((range, text.into()));
    }

    fn insert(&mut self, before: usize, text: impl Into<String>) {
        self.replace(before..before, text);
    }

    /// Puts other statements between a function's braces.
    fn replace_body(&mut self, braces: &Range<usize>, statements: &str) {
        let line = |index: usize| self.tokens.tokens()[index].place.line;
        self.dropped.push(line(braces.start)..line(braces.end - 1));
        self.replace(braces.start + 1..braces.end - 1, statements);
    }

    fn spell(&self, range: Range<usize>) -> String {
        self.tokens.spell(range)
    }

    fn edited(&mut self) -> Vec<Token<'a>> {
        let tokens = self.tokens.tokens();
        self.edits.sort_by_key(|(range, _)| (range.start, !range.is_empty(), std::cmp::Reverse(range.end)));
        let mut edited = Vec::with_capacity(tokens.len());
        let mut at = 0;
        for (range, text) in &self.edits {
            if range.start < at {
                continue;
            }
            edited.extend(&tokens[at..range.start]);
            // What is inserted goes with the token before it, so that it never comes between a pragma and its statement.
            let anchor = if range.is_empty() && text.starts_with([')', ' ']) { range.start - 1 } else { range.start };
            edited.push(Token::new(TokenKind::Word, self.arena.keep(text), tokens[anchor.min(tokens.len() - 1)].place));
            at = range.end;
        }
        edited.extend(&tokens[at..]);
        edited
    }
}
