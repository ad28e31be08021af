//! The C preprocessor: reads files and carries out directives.

mod condition;
mod dialect;
mod expand;
mod include;
mod macros;
mod predefined;

use std::rc::Rc;

use bumpalo::Bump;
use gpu_core::Result;
use gpu_core::backend::{Includes, SourceFile};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::dialect::{Dialect, Doubles, Features, Target, define_lines, pre_include_lines};
use self::expand::Expansion;
pub(crate) use self::include::MissingHeader;
pub use self::include::read_every_include;
use self::macros::Macro;
use self::predefined::Predefined;
use crate::lex::{decode, lex};
use crate::print::spell;
use crate::token::Files;
use crate::{Place, Token, TokenKind, check_entry, limits};

pub(crate) struct Preprocessed<'a> {
    pub(crate) tokens: Vec<Token<'a>>,
    pub(crate) files: Files<'a>,
    pub(crate) missing: Vec<MissingHeader>,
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
    entries.iter().try_for_each(|entry| check_entry(entry))?;
    let (main, defines) = (includes.main()?, define_lines(includes.source())?);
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
        missing: Vec::new(),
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

    let mut tokens = Vec::new();
    this.read_all(&mut tokens)?;
    this.predefined.start(&this.macros);

    this.enter(main_tokens, Some(main.clone()), Place::default())?;
    this.enter_pre_includes(main)?;
    this.read_all(&mut tokens)?;
    let entries = entries.iter().map(|entry| this.expand_entry(entry)).collect::<Result<_>>()?;
    Ok(Preprocessed {
        tokens,
        files: this.files,
        missing: this.missing,
        predefined: this.predefined.into_lines(),
        entries,
    })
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
    missing: Vec<MissingHeader>,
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
    /// From `#line`: the file to report, and what to add to each line.
    renumbering: Option<(u32, i64)>,
}

struct Condition {
    place: Place,
    active: bool,
    /// Whether no later branch may be taken.
    settled: bool,
    saw_else: bool,
}

impl<'a> Reader<'a> {
    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|condition| condition.active)
    }

    fn take(&mut self) -> Option<Token<'a>> {
        let mut token = *self.tokens.get(self.at)?;
        self.at += 1;
        if let Some((file, offset)) = self.renumbering {
            token.place = Place { file, line: (i64::from(token.place.line) + offset).clamp(1, i32::MAX.into()) as u32 };
        }
        Some(token)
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
        self.readers.push(Reader { tokens, at: 0, origin, conditions: Vec::new(), renumbering: None });
        Ok(())
    }

    fn read_all(&mut self, tokens: &mut Vec<Token<'a>>) -> Result<()> {
        while let Some(token) = self.next_expanded()? {
            tokens.push(token);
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
                    self.directive(hash.place, &line)?;
                }
                Some(token) if reader.is_active() => return Ok(Some(token)),
                Some(_) => {}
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
                let active = enclosing && self.test(name, rest)?;
                self.reader().conditions.push(Condition {
                    place,
                    active,
                    settled: active || !enclosing,
                    saw_else: false,
                });
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => self.continue_condition(name, rest)?,
            _ if !self.reader().is_active() => {}
            "define" => self.define(place, rest)?,
            "undef" => {
                let name = self.macro_name(place, rest)?;
                self.macros.remove(name);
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
            return Err(self.files.error(name.place, format!("this #{} has no #if", name.text)));
        };
        if name.text == "endif" {
            return Ok(());
        }
        if condition.saw_else {
            return Err(self.files.error(name.place, format!("this #{} comes after #else", name.text)));
        }
        condition.saw_else = name.text == "else";
        condition.active = !condition.settled && (condition.saw_else || self.test(name, rest)?);
        condition.settled |= condition.active;
        self.reader().conditions.push(condition);
        Ok(())
    }

    fn test(&mut self, directive: &Token<'a>, rest: &[Token<'a>]) -> Result<bool> {
        match directive.text {
            "if" | "elif" => self.evaluate(directive.place, rest),
            word => {
                let name = self.macro_name(directive.place, rest)?;
                Ok(self.test_defined(name, directive.place) != word.ends_with("ndef"))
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
