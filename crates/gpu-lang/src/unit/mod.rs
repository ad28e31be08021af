//! A source after preprocessing, and the part of it that some kernels need.

pub(crate) mod entry;
mod extensions;
pub(crate) mod host;
mod link;
mod reach;
pub(crate) mod rewrite;
mod skipped;
pub(crate) mod slice;

use bumpalo::Bump;
use gpu_source::Includes;
use gpu_source::{Error, Result};

use self::rewrite::Edits;
use crate::host::lambdas;
use crate::lex::lex;
use crate::outline::{Item, Outline};
use crate::preprocess::{Preprocessed, Region, SkippedHeader, preprocess};
use crate::token::{Files, standardise_keywords};
use crate::{Brackets, Dialect, Place, Slice, Token, Variables};

/// Holds the text that a [`Unit`]'s tokens point into.
#[derive(Default)]
pub struct Arena(Bump);

impl Arena {
    /// Keeps `text` for as long as the arena lives.
    pub fn keep(&self, text: &str) -> &str {
        self.0.alloc_str(text)
    }

    pub(crate) fn bump(&self) -> &Bump {
        &self.0
    }

    /// The tokens of generated `text`, which stand at `place`.
    pub(crate) fn tokens_of<'a>(&'a self, files: &Files<'a>, text: &str, place: Place) -> Result<Vec<Token<'a>>> {
        let tokens = lex(&self.0, self.keep(text), 0).map_err(|(_, problem)| files.error(place, problem))?;
        Ok(tokens.into_iter().map(|token| Token { place, span: Default::default(), ..token }).collect())
    }
}

/// A preprocessed source, the library that it includes, and an outline of their declarations.
pub struct Unit<'a> {
    arena: &'a Arena,
    pub(crate) tokens: Brackets<'a>,
    pub(crate) files: Files<'a>,
    pub(crate) outline: Outline<'a>,
    /// The innermost item that each token belongs to.
    pub(crate) owners: Vec<Option<u32>>,
    /// Each entry as it was given, and as tokens.
    pub(crate) entries: Vec<(String, Vec<Token<'a>>)>,
    /// Whether every name that device code may use is declared in the unit.
    pub(crate) is_closed: bool,
    pub(crate) skipped: Vec<SkippedHeader>,
    /// The parts of `tokens` that a skipped header might have changed.
    pub(crate) doubtful: Vec<Region<'a>>,
    predefined: String,
}

impl<'a> Unit<'a> {
    /// Preprocesses the source of `includes`, in which `entries` are the kernels of interest.
    pub fn new(arena: &'a Arena, includes: &mut Includes<'_>, dialect: &Dialect, entries: &[String]) -> Result<Self> {
        let Preprocessed { mut tokens, linked_starts, files, mut skipped, mut doubtful, predefined, entries: expanded } =
            preprocess(&arena.0, includes, dialect, entries)?;
        standardise_keywords(&mut tokens);
        let mut tokens = Brackets::new(tokens, &files)?;
        let mut apply = |edits: Edits<'a>, tokens: Brackets<'a>| {
            if edits.is_empty() {
                return Ok(tokens);
            }
            for header in &mut skipped {
                header.position = edits.moved(header.position);
            }
            for region in &mut doubtful {
                region.span = edits.moved_range(&region.span);
            }
            Brackets::new(edits.apply(tokens.tokens()), &files)
        };
        if !linked_starts.is_empty() {
            tokens = apply(Edits(link::edits(arena, &tokens, &files, &linked_starts)?), tokens)?;
        }
        tokens = apply(Edits(lambdas::lift(&tokens, |text, place| arena.tokens_of(&files, text, place))?), tokens)?;
        tokens = apply(Edits::of(&tokens, dialect, |text, place| arena.tokens_of(&files, text, place))?, tokens)?;
        let outline = Outline::new(&tokens);
        let mut owners = vec![None; tokens.tokens().len()];
        for (id, item) in (0..).zip(&outline.items) {
            owners[item.range.clone()].fill(Some(id));
        }
        let entries = entries.iter().cloned().zip(expanded).collect();
        Ok(Self {
            arena,
            tokens,
            files,
            outline,
            owners,
            entries,
            is_closed: dialect.is_portable(),
            skipped,
            doubtful,
            predefined,
        })
    }

    /// Compiles the slice with all the module's variables or, failing that, with those it reaches.
    pub fn compile_slice<T>(&self, mut compile: impl FnMut(&Slice<'_, 'a>) -> Result<T>) -> Result<T> {
        let mut compile = |slice: &Slice<'_, 'a>| {
            slice.review.check()?;
            compile(slice)
        };
        let slice = self.slice(Variables::All)?;
        match compile(&slice) {
            Err(Error::Compile { .. }) if slice.has_unreached_variables => compile(&self.slice(Variables::Reached)?),
            result => result,
        }
    }

    /// Directives to put before the untouched source, after which NVRTC sees the same predefined macros or fails.
    pub fn predefined_macros(&self) -> &str {
        &self.predefined
    }

    /// The user's own tokens, with every macro expanded.
    pub fn user_tokens(&self) -> impl Iterator<Item = &Token<'a>> {
        self.tokens.tokens().iter().filter(|token| !self.files.get(token.place).is_library)
    }

    /// The tokens of generated `text`, which stand at `place`.
    pub(crate) fn tokens_of(&self, text: &str, place: Place) -> Result<Vec<Token<'a>>> {
        self.arena.tokens_of(&self.files, text, place)
    }

    pub(crate) fn is_library(&self, item: &Item<'_>) -> bool {
        self.files.get(self.tokens.tokens()[item.range.start].place).is_library
    }
}
