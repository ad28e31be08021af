//! `#include`: the search order, and what becomes of a header that is not there.

use std::rc::Rc;

use gpu_source::{Error, Result};
use gpu_source::{Includes, SourceFile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::macros::Macro;
use super::{Dialect, Preprocessor, SkippedHeader, pre_include_lines};
use crate::dialect::include_lines;
use crate::lex::decode;
use crate::library::HostHeader;
use crate::{Place, Token, TokenKind, library, limits};

enum Found {
    User(SourceFile),
    Library,
    Vendor,
}

impl<'a> Preprocessor<'a, '_, '_> {
    pub(super) fn include(&mut self, place: Place, rest: &[Token<'a>]) -> Result<()> {
        self.count_include(place)?;
        let operand = self.expand_all(rest)?;
        let (name, quoted) = self.header_name(place, &operand)?;
        let is_users = !self.files.get(place).is_library;
        let known = library::host_header(&name);
        match self.find(&name, quoted, place)? {
            Some(Found::User(file)) => {
                let tokens = self.load_users(&file)?;
                return self.enter_unless_once(tokens, Some(file), place);
            }
            Some(Found::Library) => self.enter_library(&name, place)?,
            Some(Found::Vendor) => {
                self.pass_on_include(&name, place);
                if known.is_some() {
                    self.skip(name, quoted, place, true);
                }
            }
            None => self.skip(name, quoted, place, false),
        }
        for supplier in known.filter(|_| is_users).into_iter().flat_map(HostHeader::supplied_by) {
            self.enter_library(supplier, place)?;
        }
        Ok(())
    }

    /// Looks over a header of the user's that a branch in doubt would have included, for what it would have declared.
    pub(super) fn pass_over_include(&mut self, place: Place, rest: &[Token<'a>]) -> Result<()> {
        let Ok((name, quoted)) = self.header_name(place, rest) else { return Ok(()) };
        self.count_include(place)?;
        if let Some(Found::User(file)) = self.find(&name, quoted, place)?
            && !self.lexed.contains_key(&file.display)
        {
            let tokens = self.load_users(&file)?;
            self.enter(tokens, Some(file), place)?;
            self.reader().is_untaken = true;
        }
        Ok(())
    }

    fn count_include(&mut self, place: Place) -> Result<()> {
        self.spent.includes += 1;
        if self.spent.includes > limits::INCLUDES {
            return Err(self.files.limit(place, "the number of includes is", limits::INCLUDES));
        }
        if self.readers.len() > limits::INCLUDE_DEPTH {
            return Err(self.files.limit(place, "includes are nested", limits::INCLUDE_DEPTH));
        }
        Ok(())
    }

    /// Goes on without a header, in the hope that only host code needs it.
    fn skip(&mut self, name: String, quoted: bool, place: Place, is_passed_on: bool) {
        if self.skipped.iter().any(|header| header.name == name) {
            return;
        }
        let known = library::host_header(&name);
        if known.is_none() {
            self.doubts.undefined.clear();
            // Nearly every library's header includes the C library's.
            for definition in self.fallbacks.drain(..) {
                definition.is_fallback.set(false);
            }
        }
        self.skipped.push(SkippedHeader { name, quoted, place, position: self.output.len(), known, is_passed_on });
    }

    pub(super) fn enter_library(&mut self, name: &str, place: Place) -> Result<()> {
        let header = library::find(name, self.dialect).expect("the library names only its own headers");
        let tokens = self.load_once(&format!("<gpu>/{}", header.path), true, || header.text)?;
        self.enter_unless_once(tokens, None, place)
    }

    fn enter_unless_once(&mut self, tokens: Rc<[Token<'a>]>, origin: Option<SourceFile>, place: Place) -> Result<()> {
        if tokens.first().is_some_and(|first| !self.once.contains(self.files.get(first.place).text)) {
            self.enter(tokens, origin, place)?;
        }
        Ok(())
    }

    fn load_users(&mut self, file: &SourceFile) -> Result<Rc<[Token<'a>]>> {
        let arena = self.arena;
        self.load_once(&file.display, false, || arena.alloc_str(&decode(&file.text)))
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
            if self.find(&name.replace('\\', "/"), true, Place::default())?.is_none() {
                return Err(Error::InvalidInput(format!(
                    "cannot include `{name}` before the source: it was not found"
                )));
            }
        }
        Ok(())
    }

    /// Reads a linked file as if it were compiled alone, with only the `macros` that `main` started with.
    /// The library is not read again, so its macros stay.
    pub(super) fn read_linked(
        &mut self,
        name: &String,
        main: &SourceFile,
        macros: &FxHashMap<&'a str, Rc<Macro<'a>>>,
    ) -> Result<()> {
        self.macros.retain(|_, definition| definition.is_library);
        self.macros.extend(macros.clone());
        for file in self.files.0.iter().filter(|file| !file.is_library) {
            self.once.remove(file.text);
        }
        let line = include_lines(std::slice::from_ref(name))?;
        let tokens = self.load("<command line>", self.arena.alloc_str(&line), false)?;
        self.enter(tokens, Some(main.clone()), Place::default())?;
        if self.find(&name.replace('\\', "/"), true, Place::default())?.is_none() {
            return Err(Error::InvalidInput(format!("cannot link `{name}`: it was not found")));
        }
        self.enter_pre_includes(main.clone())?;
        self.read_all()
    }

    pub(super) fn has_include(&mut self, place: Place, operand: &[Token<'a>]) -> Result<bool> {
        let (name, quoted) = self.header_name(place, operand)?;
        let found = self.find(&name, quoted, place)?;
        let exists = found.is_some() || library::host_header(&name).is_some();
        if !matches!(found, Some(Found::User(_))) {
            self.note_answer(&format!("__has_include(<{name}>)"), &exists.to_string(), place);
        }
        Ok(exists)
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

    fn find(&mut self, name: &str, quoted: bool, place: Place) -> Result<Option<Found>> {
        self.search(name, quoted).map_err(|error| match error {
            Error::InvalidInput(problem) => self.files.error(place, problem),
            error => error,
        })
    }

    /// The library comes before the `-I` folders, which may well hold the host's C library.
    fn search(&mut self, name: &str, quoted: bool) -> Result<Option<Found>> {
        let includer = self.readers.last().and_then(|reader| reader.origin.as_ref());
        if includer.is_some()
            && let Some(file) = self.includes.find_nearby(name, includer.filter(|_| quoted))?
        {
            return Ok(Some(Found::User(file)));
        }
        if library::find(name, self.dialect).is_some() {
            return Ok(Some(Found::Library));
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
    read_all_but(includes, |name| library::stand_ins().any(|(known, _)| known == name))
}

/// The same for a source that has to run on every backend, where the library comes before the `-I` folders.
pub fn read_every_portable_include(includes: &mut Includes<'_>) -> Result<()> {
    read_all_but(includes, |name| library::find(name, &Dialect::Portable).is_some())
}

fn read_all_but(includes: &mut Includes<'_>, is_built_in: impl Fn(&str) -> bool) -> Result<()> {
    let main = includes.main()?;
    let mut before_main = main.clone();
    let source = includes.source();
    before_main.text = (pre_include_lines(source)? + &include_lines(source.linked())?).as_bytes().into();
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
                None if !is_built_in(name) => includes.find_on_path(name)?,
                nearby => nearby,
            };
            pending.extend(found.filter(|header| seen.len() < limits::INCLUDES && seen.insert(header.display.clone())));
        }
    }
    Ok(())
}
