//! The C preprocessor: reads files and carries out directives.

mod condition;
mod doubt;
mod expand;
mod include;
mod macros;
mod predefined;
mod queries;

use std::rc::Rc;

use bumpalo::Bump;
use gpu_source::{Error, Result};
use gpu_source::{Includes, SourceFile};
use rustc_hash::{FxHashMap, FxHashSet};

use self::doubt::Doubts;
pub(crate) use self::doubt::{Doubt, Question, Region, SkippedHeader};
use self::expand::Expansion;
pub use self::include::{read_every_include, read_every_portable_include};
use self::macros::Macro;
use self::predefined::Predefined;
use crate::dialect::{Dialect, define_lines, pre_include_lines};
use crate::lex::{decode, lex};
use crate::print::spell;
use crate::token::{Files, Span};
use crate::{Place, Token, TokenKind, check_entry, library, limits};

pub(crate) struct Preprocessed<'a> {
    pub(crate) tokens: Vec<Token<'a>>,
    /// Where in `tokens` each linked file starts.
    pub(crate) linked_starts: Vec<usize>,
    pub(crate) files: Files<'a>,
    pub(crate) skipped: Vec<SkippedHeader>,
    /// The parts of `tokens` that a skipped header might have changed.
    pub(crate) doubtful: Vec<Region<'a>>,
    /// Lines that make NVRTC agree with this preprocessor on the predefined macros that the source used.
    pub(crate) predefined: String,
    /// Each entry's name with its macros expanded.
    pub(crate) entries: Vec<Vec<Token<'a>>>,
}

pub(crate) fn preprocess<'a>(
    arena: &'a Bump,
    includes: &mut Includes<'_>,
    dialect: &Dialect,
    entries: &[String],
) -> Result<Preprocessed<'a>> {
    for entry in entries {
        check_entry(entry)?;
    }
    let first = preprocess_after(&[], arena, includes, dialect, entries)?;
    let users = first.tokens.iter().filter(|token| !first.files.get(token.place).is_library);
    // The headers have to come before the source, whose macros must not change them.
    match &library::headers_wanted_by(users, dialect)[..] {
        [] => Ok(first),
        headers => preprocess_after(headers, arena, includes, dialect, entries),
    }
}

fn preprocess_after<'a>(
    headers: &[&str],
    arena: &'a Bump,
    includes: &mut Includes<'_>,
    dialect: &Dialect,
    entries: &[String],
) -> Result<Preprocessed<'a>> {
    let main = includes.main()?;
    let defines = define_lines(includes.source())?;
    let target = dialect.target_macros(includes.source());
    let mut this = Preprocessor {
        arena,
        includes,
        dialect,
        files: Files::default(),
        lexed: FxHashMap::default(),
        once: FxHashSet::default(),
        readers: Vec::new(),
        macros: FxHashMap::default(),
        saved_macros: FxHashMap::default(),
        expansions: Vec::new(),
        output: Vec::new(),
        skipped: Vec::new(),
        doubts: Doubts::default(),
        fallbacks: Vec::new(),
        is_in_condition: false,
        is_defining_fallbacks: false,
        predefined: Predefined::default(),
        passed_on: Vec::new(),
        spent: Spent::default(),
    };
    // The main file is loaded first, to be file 0, and read last.
    let main_tokens = this.load(&main.display, arena.alloc_str(&decode(&main.text)), false)?;
    for (name, text) in [("<gpu>/start", dialect.preamble()), ("<command line>", &defines), ("<gpu>/target", &target)] {
        let tokens = this.load(name, arena.alloc_str(text), name != "<command line>")?;
        this.enter(tokens, None, Place::default())?;
    }

    this.read_all()?;
    for header in headers {
        this.enter_library(header, Place::default())?;
        this.read_all()?;
    }
    this.predefined.start(&this.macros);

    this.is_defining_fallbacks = true;
    this.enter_library("gpu/fallbacks.h", Place::default())?;
    this.read_all()?;
    this.is_defining_fallbacks = false;
    this.fallbacks = this.macros.values().filter(|definition| definition.is_fallback.get()).cloned().collect();

    let linked = this.includes.source().linked();
    let first_macros = if linked.is_empty() { FxHashMap::default() } else { this.macros.clone() };
    this.enter(main_tokens, Some(main.clone()), Place::default())?;
    this.enter_pre_includes(main.clone())?;
    this.read_all().map_err(|mut error| {
        if let Error::Compile { notes, .. } = &mut error {
            notes.extend(missing_note(&this.skipped));
        }
        error
    })?;
    let entries = entries.iter().map(|entry| this.expand_entry(entry)).collect::<Result<_>>()?;
    let mut linked_starts = Vec::new();
    for name in linked {
        linked_starts.push(this.output.len());
        this.read_linked(name, &main, &first_macros)?;
    }
    Ok(Preprocessed {
        linked_starts,
        tokens: this.output,
        files: this.files,
        skipped: this.skipped,
        doubtful: this.doubts.regions,
        predefined: this.predefined.into_lines(),
        entries,
    })
}

/// Names the headers that were not found, for an error that may be due to one.
pub(crate) fn missing_note(skipped: &[SkippedHeader]) -> Option<String> {
    let missing = skipped.iter().filter(|header| !header.is_passed_on);
    let names: Vec<_> = missing.map(|header| header.name.as_str()).collect();
    (!names.is_empty()).then(|| format!("these headers were not found, and were skipped: {}", names.join(", ")))
}

struct Preprocessor<'a, 'p, 's> {
    arena: &'a Bump,
    includes: &'p mut Includes<'s>,
    dialect: &'p Dialect,
    files: Files<'a>,
    lexed: FxHashMap<String, Rc<[Token<'a>]>>,
    /// The text of each file that said `#pragma once`, which is the same under any path.
    once: FxHashSet<&'a str>,
    readers: Vec<Reader<'a>>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    saved_macros: FxHashMap<&'a str, Vec<Option<Rc<Macro<'a>>>>>,
    expansions: Vec<Expansion<'a>>,
    output: Vec<Token<'a>>,
    skipped: Vec<SkippedHeader>,
    doubts: Doubts<'a>,
    /// The macros that are still hidden from conditionals.
    fallbacks: Vec<Rc<Macro<'a>>>,
    is_in_condition: bool,
    is_defining_fallbacks: bool,
    predefined: Predefined<'a>,
    /// Lines for the real compiler, to be returned before any more is read.
    passed_on: Vec<Token<'a>>,
    spent: Spent,
}

#[derive(Default)]
struct Spent {
    includes: usize,
    source_tokens: usize,
    macro_tokens: usize,
    argument_depth: usize,
    counter: usize,
}

/// A file being read.
struct Reader<'a> {
    tokens: Rc<[Token<'a>]>,
    at: usize,
    /// Absent for the library's headers.
    origin: Option<SourceFile>,
    conditions: Vec<Condition>,
    /// Whether a branch that was not taken includes it, so that it is only looked over.
    is_untaken: bool,
    /// From `#line`: the file to report, and what to add to each line.
    renumbering: Option<(u32, i64)>,
}

struct Condition {
    place: Place,
    active: bool,
    /// Whether no later branch may be taken.
    settled: bool,
    saw_else: bool,
    /// Whether a skipped header might have made it take another branch.
    is_in_doubt: bool,
}

impl<'a> Reader<'a> {
    fn is_active(&self) -> bool {
        !self.is_untaken && self.conditions.last().is_none_or(|condition| condition.active)
    }

    fn take(&mut self) -> Option<Token<'a>> {
        let mut token = *self.tokens.get(self.at)?;
        self.at += 1;
        if let Some((file, offset)) = self.renumbering {
            // The line that it now names may be any other.
            token.span = Span::default();
            token.place = Place { file, line: (i64::from(token.place.line) + offset).clamp(1, i32::MAX.into()) as u32 };
        }
        Some(token)
    }

    /// Whether the `#if` or `#ifndef` that was just read, with this operand, is an include guard.
    fn is_at_guard(&self, operand: &[Token<'a>]) -> bool {
        let mut names = operand.iter().filter(|token| !matches!(token.text, "!" | "defined" | "(" | ")"));
        let (Some(name), None) = (names.next(), names.next()) else { return false };
        let mut lines = self.tokens[self.at..].chunk_by(|_, next| !next.starts_line);
        let defines_name = lines.next().is_some_and(|line| match line {
            [_, directive, defined, value @ ..] => {
                directive.text == "define" && defined.text == name.text && value.iter().all(|token| token.text == "1")
            }
            _ => false,
        });
        // A default for a setting has the same start, and guards nothing.
        let encloses_more =
            lines.next().is_some_and(|line| !matches!(line, [_, end, ..] if matches!(end.text, "endif" | "else")));
        defines_name && encloses_more
    }

    fn rest_of_line(&mut self) -> Vec<Token<'a>> {
        std::iter::from_fn(|| if self.tokens.get(self.at)?.starts_line { None } else { self.take() }).collect()
    }
}

impl<'a> Preprocessor<'a, '_, '_> {
    fn load(&mut self, name: &str, text: &'a str, is_library: bool) -> Result<Rc<[Token<'a>]>> {
        let file = self.files.add(name, text, is_library);
        let tokens =
            lex(self.arena, text, file).map_err(|(line, problem)| self.files.error(Place { file, line }, problem))?;
        Ok(tokens.into())
    }

    fn enter(&mut self, tokens: Rc<[Token<'a>]>, origin: Option<SourceFile>, from: Place) -> Result<()> {
        self.spent.source_tokens += tokens.len();
        if self.spent.source_tokens > limits::SOURCE_TOKENS {
            return Err(self.files.limit(from, "the tokens of the source and its headers are", limits::SOURCE_TOKENS));
        }
        self.readers.push(Reader {
            tokens,
            at: 0,
            origin,
            conditions: Vec::new(),
            is_untaken: false,
            renumbering: None,
        });
        Ok(())
    }

    fn read_all(&mut self) -> Result<()> {
        // Where the output of the outermost macro that is being expanded starts.
        let mut start = self.output.len();
        while let Some(token) = self.next_expanded()? {
            self.output.push(token);
            if self.is_expanding() {
                continue;
            }
            if let Some(doubt) = self.doubts.met.take() {
                self.doubts.regions.push(Region {
                    doubt,
                    span: start..self.output.len(),
                    untaken: Vec::new(),
                    is_macro_use: true,
                });
            }
            start = self.output.len();
        }
        Ok(())
    }

    /// The next token of the files that is neither part of a directive nor skipped.
    fn next_from_files(&mut self) -> Result<Option<Token<'a>>> {
        loop {
            if let Some(line) = self.passed_on.pop() {
                return Ok(Some(line));
            }
            let Some(reader) = self.readers.last_mut() else { return Ok(None) };
            match reader.take() {
                Some(hash) if hash.starts_line && hash.text == "#" => {
                    let line = reader.rest_of_line();
                    // A macro that a directive uses is no part of the tokens around it.
                    let met = self.doubts.met.take();
                    self.directive(hash.place, &line)?;
                    self.doubts.met = met;
                }
                Some(token) if reader.is_active() => return Ok(Some(token)),
                Some(token) => self.doubts.pass_over(token),
                None => match reader.conditions.last() {
                    Some(open) => return Err(self.files.error(open.place, "this #if has no #endif")),
                    None => drop(self.readers.pop()),
                },
            }
        }
    }

    fn reader(&mut self) -> &mut Reader<'a> {
        self.readers.last_mut().expect("directives come only from an open file")
    }

    fn directive(&mut self, place: Place, line: &[Token<'a>]) -> Result<()> {
        let Some((name, rest)) = line.split_first() else { return Ok(()) };
        match name.text {
            "if" | "ifdef" | "ifndef" => {
                let enclosing = self.reader().is_active();
                let condition =
                    Condition { place, active: false, settled: !enclosing, saw_else: false, is_in_doubt: false };
                self.begin_branch(condition, name, rest)?;
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => self.continue_condition(name, rest)?,
            _ if !self.reader().is_active() => self.pass_over_directive(name, rest)?,
            "define" => self.define(place, rest)?,
            "undef" => {
                let name = self.macro_name(place, rest)?;
                self.macros.remove(name);
                self.doubts.undefined.insert(name);
                self.doubts.redefine(name);
            }
            "include" | "include_next" => self.include(place, rest)?,
            "error" => return Err(self.files.error(place, format!("#error {}", spell(rest)))),
            "pragma" => {
                let line = self.pragma(place, rest)?;
                self.passed_on.extend(line);
            }
            "line" => self.renumber(place, rest)?,
            _ if name.kind == TokenKind::Number => self.renumber(place, line)?,
            "warning" | "ident" => {}
            unknown => return Err(self.files.error(place, format!("there is no directive #{unknown}"))),
        }
        Ok(())
    }

    fn continue_condition(&mut self, name: &Token<'a>, rest: &[Token<'a>]) -> Result<()> {
        let Some(mut condition) = self.reader().conditions.pop() else {
            return Err(self.files.error_at(name, format!("this #{} has no #if", name.text)));
        };
        if condition.is_in_doubt {
            self.end_untaken_branch();
        }
        if name.text == "endif" {
            if condition.is_in_doubt {
                self.doubts.close(self.output.len());
            }
            return Ok(());
        }
        if condition.saw_else {
            return Err(self.files.error_at(name, format!("this #{} comes after #else", name.text)));
        }
        condition.saw_else = name.text == "else";
        self.begin_branch(condition, name, rest)
    }

    fn begin_branch(&mut self, mut condition: Condition, directive: &Token<'a>, rest: &[Token<'a>]) -> Result<()> {
        condition.active = false;
        if !condition.settled {
            let (holds, doubt) = self.test(directive, rest)?;
            condition.active = holds;
            condition.settled = holds;
            if let Some(doubt) = doubt.filter(|_| !(holds && self.reader().is_at_guard(rest))) {
                self.doubts.open(doubt, self.output.len(), condition.is_in_doubt);
                condition.is_in_doubt = true;
            }
        }
        if condition.is_in_doubt && !condition.active {
            self.doubts.begin_untaken_branch();
        }
        self.reader().conditions.push(condition);
        Ok(())
    }

    fn test(&mut self, directive: &Token<'a>, rest: &[Token<'a>]) -> Result<(bool, Option<Doubt<'a>>)> {
        match directive.text {
            "else" => Ok((true, None)),
            "if" | "elif" => self.evaluate(directive.place, rest),
            word => {
                let name = self.macro_name(directive.place, rest)?;
                let (is_defined, doubt) = self.test_defined(name, directive.place);
                Ok((is_defined != word.ends_with("ndef"), doubt))
            }
        }
    }

    fn macro_name(&self, place: Place, rest: &[Token<'a>]) -> Result<&'a str> {
        let name = rest.first().filter(|name| name.kind == TokenKind::Word);
        name.map(|name| name.text).ok_or_else(|| self.files.error(place, "expected the name of a macro"))
    }

    /// Returns the line to hand on, if the pragma means something to a compiler of device code.
    fn pragma(&mut self, place: Place, rest: &[Token<'a>]) -> Result<Option<Token<'a>>> {
        let text = match rest.first().map(|token| token.text) {
            _ if self.doubts.is_speculating => return Ok(None),
            Some("once") => {
                let file = self.readers.last().and_then(|reader| reader.tokens.first());
                self.once.extend(file.map(|first| self.files.get(first.place).text));
                return Ok(None);
            }
            Some(word @ ("push_macro" | "pop_macro")) => {
                self.save_or_restore_macro(word == "push_macro", rest);
                return Ok(None);
            }
            Some(word @ ("unroll" | "pack" | "nv_diag_suppress")) => {
                format!("#pragma {word} {}", spell(&self.expand_all(&rest[1..])?))
            }
            _ => return Ok(None),
        };
        Ok(Some(self.directive_token(&text, place)))
    }

    fn directive_token(&self, text: &str, place: Place) -> Token<'a> {
        Token::new(TokenKind::Directive, self.arena.alloc_str(text.trim_end()), place)
    }

    fn renumber(&mut self, place: Place, rest: &[Token<'a>]) -> Result<()> {
        let operands = self.expand_all(rest)?;
        let number = operands.first().and_then(|number| number.text.parse::<u32>().ok());
        let number = number.ok_or_else(|| self.files.error(place, "#line needs a line number"))?;
        // The new file has no text: its line numbers no longer index the one being read.
        let name = operands.get(1).map_or_else(|| self.files.get(place).name.clone(), |name| unquote(name.text));
        let file = self.files.add(&name, "", false);
        let reader = self.reader();
        let next_line = reader.tokens[reader.at - 1].place.line + 1;
        reader.renumbering = Some((file, i64::from(number) - i64::from(next_line)));
        Ok(())
    }

    fn expand_entry(&mut self, entry: &str) -> Result<Vec<Token<'a>>> {
        let tokens = lex(self.arena, self.arena.alloc_str(entry), 0).unwrap_or_default();
        let tokens = self.expand_all(&tokens)?;
        check_entry(&spell(&tokens)).map(|()| tokens)
    }
}

/// The contents of a plain string literal, with `\"` and `\\` undone.
fn unquote(literal: &str) -> String {
    let inside = literal.split_once('"').and_then(|(_, rest)| rest.strip_suffix('"')).unwrap_or(literal);
    inside.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}
