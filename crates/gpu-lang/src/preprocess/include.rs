//! `#include`: the search order, and what becomes of a header that is not there.

use std::rc::Rc;

use gpu_core::backend::{Includes, SourceFile};
use gpu_core::{Error, Result};
use rustc_hash::FxHashSet;

use super::{Dialect, Preprocessor, pre_include_lines};
use crate::lex::decode;
use crate::{Place, Token, TokenKind, library, limits};

/// A header that was skipped in the hope that only host code needs it.
pub(crate) struct MissingHeader {
    pub(crate) name: String,
    pub(crate) quoted: bool,
    pub(crate) place: Place,
}

enum Found {
    User(SourceFile),
    Library(library::Header),
    Vendor,
}

impl<'a> Preprocessor<'a, '_, '_> {
    pub(super) fn include(&mut self, place: Place, rest: &[Token<'a>]) -> Result<()> {
        self.spent.includes += 1;
        if self.spent.includes > limits::INCLUDES {
            return Err(self.files.limit(place, "the number of includes is", limits::INCLUDES));
        }
        if self.readers.len() > limits::INCLUDE_DEPTH {
            return Err(self.files.limit(place, "includes are nested", limits::INCLUDE_DEPTH));
        }
        let operand = self.expand_all(rest)?;
        let (name, quoted) = self.header_name(place, &operand)?;
        let (tokens, origin) = match self.find(&name, quoted)? {
            Some(Found::User(file)) => {
                let arena = self.arena;
                (self.load_once(&file.display, false, || arena.alloc_str(&decode(&file.text)))?, Some(file))
            }
            Some(Found::Library(header)) => {
                (self.load_once(&format!("<gpu>/{}", header.path), true, || header.text)?, None)
            }
            Some(Found::Vendor) => {
                self.pass_on_include(&name, place);
                return Ok(());
            }
            None => {
                if self.missing.iter().all(|missing| missing.name != name) {
                    self.missing.push(MissingHeader { name, quoted, place });
                }
                return Ok(());
            }
        };
        if tokens.first().is_some_and(|first| !self.once.contains(self.files.get(first.place).text)) {
            self.enter(tokens, origin, place)?;
        }
        Ok(())
    }

    /// Arranges for the headers of `-include` to be read next, as if `main` named them.
    pub(super) fn enter_pre_includes(&mut self, main: SourceFile) -> Result<()> {
        let source = self.includes.source();
        if source.pre_includes().is_empty() {
            return Ok(());
        }
        let tokens = self.load("<command line>", self.arena.alloc_str(&pre_include_lines(source)?), false)?;
        self.enter(tokens, Some(main), Place::default())?;
        for name in source.pre_includes() {
            if self.find(&name.replace('\\', "/"), true)?.is_none() {
                return Err(Error::InvalidInput(format!(
                    "cannot include `{name}` before the source: it was not found"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn has_include(&mut self, place: Place, operand: &[Token<'a>]) -> Result<bool> {
        let (name, quoted) = self.header_name(place, operand)?;
        Ok(self.find(&name, quoted)?.is_some())
    }

    fn header_name(&self, place: Place, operand: &[Token<'a>]) -> Result<(String, bool)> {
        let spelled: String = match operand {
            [first, ..] if matches!(first.kind, TokenKind::String | TokenKind::HeaderName) => first.text.to_owned(),
            _ => operand.iter().map(|token| token.text).collect(),
        };
        let between = |open, close| spelled.strip_prefix(open)?.strip_suffix(close).filter(|name| !name.is_empty());
        let found = between('"', '"').map(|name| (name, true)).or_else(|| Some((between('<', '>')?, false)));
        let (name, quoted) = found.ok_or_else(|| self.files.error(place, "expected \"FILE\" or <FILE>"))?;
        Ok((name.replace('\\', "/"), quoted))
    }

    /// The library comes before the `-I` folders, which may well hold the host's C library.
    fn find(&mut self, name: &str, quoted: bool) -> Result<Option<Found>> {
        let includer = self.readers.last().and_then(|reader| reader.origin.as_ref());
        if includer.is_some()
            && let Some(file) = self.includes.find_nearby(name, includer.filter(|_| quoted))?
        {
            return Ok(Some(Found::User(file)));
        }
        if let Some(header) = library::find(name, self.dialect) {
            return Ok(Some(Found::Library(header)));
        }
        if let Some(file) = self.includes.find_on_path(name)? {
            return Ok(Some(Found::User(file)));
        }
        let Dialect::Nvrtc { header_dirs, .. } = self.dialect else { return Ok(None) };
        let is_vendor =
            library::is_vendor_device_header(name) && header_dirs.iter().any(|folder| folder.join(name).is_file());
        Ok(is_vendor.then_some(Found::Vendor))
    }

    fn load_once(&mut self, name: &str, is_library: bool, text: impl FnOnce() -> &'a str) -> Result<Rc<[Token<'a>]>> {
        if let Some(tokens) = self.lexed.get(name) {
            return Ok(tokens.clone());
        }
        let tokens = self.load(name, text(), is_library)?;
        self.lexed.insert(name.to_owned(), tokens.clone());
        Ok(tokens)
    }

    /// Hands NVRTC the include, after the user's macros that may be meant to configure it.
    fn pass_on_include(&mut self, name: &str, place: Place) {
        let configures = |name: &str| {
            name == "NDEBUG"
                || ["_C", "__CUDA", "CUDA_", "CUB_", "CCCL_", "THRUST_"].iter().any(|prefix| name.starts_with(prefix))
        };
        let settings = self
            .macros
            .iter()
            .filter(|(name, definition)| configures(name) && definition.params.is_none() && !definition.is_library);
        let mut lines: Vec<_> = settings.map(|(name, definition)| definition.directive(name)).collect();
        lines.sort();
        lines.push(format!("#include <{name}>"));
        self.passed_on = lines.iter().rev().map(|line| self.directive_token(line, place)).collect();
    }
}

/// Reads every file that an `#include` line names, whatever `#if` it is under.
///
/// A real compiler that is given the whole source knows macros that this preprocessor does not, and
/// may take other branches. The cache has to notice an edit to anything it could have read.
pub fn read_every_include(includes: &mut Includes<'_>) -> Result<()> {
    let main = includes.main()?;
    let mut before_main = main.clone();
    before_main.text = pre_include_lines(includes.source())?.as_bytes().into();
    let mut pending = vec![main, before_main];
    let mut seen = FxHashSet::default();
    while let Some(file) = pending.pop() {
        for line in decode(&file.text).lines() {
            let operand =
                line.trim_start().strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("include"));
            let Some(operand) = operand.map(str::trim_start) else { continue };
            let Some(name) = operand.strip_prefix(['"', '<']).and_then(|rest| rest.split(['"', '>']).next()) else {
                continue;
            };
            let found = match includes.find_nearby(name, operand.starts_with('"').then_some(&file))? {
                None if library::stand_ins().all(|(known, _)| known != name) => includes.find_on_path(name)?,
                nearby => nearby,
            };
            pending.extend(found.filter(|header| seen.len() < limits::INCLUDES && seen.insert(header.display.clone())));
        }
    }
    Ok(())
}
