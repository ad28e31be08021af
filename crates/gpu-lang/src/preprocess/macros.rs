//! Macro definitions.

use std::cell::Cell;
use std::rc::Rc;

use gpu_source::Result;

use super::queries::is_query;
use super::{Doubt, Preprocessor, Question, unquote};
use crate::print::spell;
use crate::{Place, Token, TokenKind};

pub(super) struct Macro<'a> {
    /// Absent for an object-like macro. A variadic macro's last parameter takes the rest.
    pub(super) params: Option<Vec<&'a str>>,
    pub(super) is_variadic: bool,
    pub(super) body: Vec<Token<'a>>,
    pub(super) is_library: bool,
    /// Whether it is from a header that nvcc does not include unasked, and so hidden from conditionals.
    pub(super) is_fallback: Cell<bool>,
    /// Set while its own expansion is being read.
    pub(super) is_expanding: Cell<bool>,
}

impl Macro<'_> {
    /// The directive that defines it as `name`.
    pub(super) fn directive(&self, name: &str) -> String {
        let params = match &self.params {
            Some(params) => format!("({})", params.join(", ").replace("__VA_ARGS__", "...")),
            None => String::new(),
        };
        format!("#define {name}{params} {}", spell(&self.body))
    }

    pub(super) fn param(&self, token: &Token<'_>) -> Option<usize> {
        self.params.as_ref().filter(|_| token.kind == TokenKind::Word)?.iter().position(|param| *param == token.text)
    }
}

impl<'a> Preprocessor<'a, '_, '_> {
    pub(super) fn define(&mut self, place: Place, line: &[Token<'a>]) -> Result<()> {
        let name = self.macro_name(place, line)?;
        let mut params = None;
        let mut is_variadic = false;
        let mut body = &line[1..];
        if body.first().is_some_and(|open| open.text == "(" && !open.spaced) {
            let malformed = || self.files.error(place, format!("the parameters of the macro `{name}` are malformed"));
            let close = body.iter().position(|token| token.text == ")").ok_or_else(malformed)?;
            let mut names = Vec::new();
            for param in body[1..close].split(|token| token.text == ",").filter(|_| close > 1) {
                let texts: Vec<_> = param.iter().map(|token| token.text).collect();
                names.push(match texts[..] {
                    _ if is_variadic || names.len() == crate::limits::NESTING => return Err(malformed()),
                    ["..."] => "__VA_ARGS__",
                    [name] | [name, "..."] if param[0].kind == TokenKind::Word => name,
                    _ => return Err(malformed()),
                });
                is_variadic = texts.last() == Some(&"...");
            }
            params = Some(names);
            body = &body[close + 1..];
        }
        if [body.first(), body.last()].into_iter().flatten().any(|token| token.text == "##") {
            return Err(self.files.error(place, "`##` cannot begin or end a macro"));
        }
        let is_library = self.files.get(place).is_library;
        if !is_library {
            self.doubts.redefine(name);
        }
        // The library's headers are included unasked, so they never replace what the user defined.
        if !is_library || self.macros.get(name).is_none_or(|earlier| earlier.is_library) {
            self.macros.insert(
                name,
                Rc::new(Macro {
                    params,
                    is_variadic,
                    body: body.to_vec(),
                    is_library,
                    is_fallback: Cell::new(self.is_defining_fallbacks),
                    is_expanding: Cell::new(false),
                }),
            );
        }
        Ok(())
    }

    /// Answers `#ifdef` and `defined`.
    pub(super) fn test_defined(&mut self, name: &'a str, place: Place) -> (bool, Option<Doubt<'a>>) {
        self.note_use(name, place);
        (self.is_defined(name), self.doubt_about(name, Question::IsDefined, place))
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        match self.macros.get(name) {
            Some(definition) => !definition.is_fallback.get(),
            None => matches!(name, "__FILE__" | "__LINE__" | "__COUNTER__") || is_query(name),
        }
    }

    /// `#pragma push_macro("NAME")` and `pop_macro`.
    pub(super) fn save_or_restore_macro(&mut self, save: bool, pragma: &[Token<'a>]) {
        let Some(name) = pragma.get(2).map(|name| &*self.arena.alloc_str(&unquote(name.text))) else { return };
        let saved = self.saved_macros.entry(name).or_default();
        if save {
            return saved.push(self.macros.get(name).cloned());
        }
        match saved.pop() {
            Some(Some(definition)) => drop(self.macros.insert(name, definition)),
            Some(None) => drop(self.macros.remove(name)),
            None => {}
        }
    }
}
