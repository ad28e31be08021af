//! Macro expansion.
//!
//! Replacement lists are read from a stack, and a macro is switched off while its list is on it.

use std::rc::Rc;

use gpu_source::Result;

use super::macros::Macro;
use super::{Preprocessor, unquote};
use crate::lex::lex;
use crate::print::quote;
use crate::token::Span;
use crate::{Place, Token, TokenKind, limits};

pub(super) struct Expansion<'a> {
    tokens: std::vec::IntoIter<Token<'a>>,
    source: ExpansionSource<'a>,
}

enum ExpansionSource<'a> {
    Macro(Rc<Macro<'a>>),
    /// A token that was looked at and put back.
    Lookahead,
    /// An argument or a directive's line, whose end is the end of the input.
    Isolated,
}

struct Arguments<'a> {
    raw: Vec<Vec<Token<'a>>>,
    expanded: Vec<Option<Vec<Token<'a>>>>,
}

impl<'a> Preprocessor<'a, '_, '_> {
    pub(super) fn next_expanded(&mut self) -> Result<Option<Token<'a>>> {
        loop {
            let Some(token) = self.next_raw()? else { return Ok(None) };
            if token.kind != TokenKind::Word || token.painted {
                return Ok(Some(token));
            }
            if !self.files.get(token.place).is_library {
                self.doubts.meet(token.text);
            }
            match self.macros.get(token.text).cloned() {
                Some(definition) if self.is_in_condition && definition.is_fallback.get() => return Ok(Some(token)),
                Some(definition) if self.is_shielded(token, &definition) => return Ok(Some(token)),
                Some(definition) if self.invoke(token, &definition)? => {}
                Some(_) => return Ok(Some(token)),
                None if token.text == "_Pragma" => {
                    if let Some(line) = self.pragma_operator(token.place)? {
                        return Ok(Some(line));
                    }
                }
                None => return Ok(Some(self.dynamic_macro(token))),
            }
        }
    }

    /// The library's own names, such as `T`, mean nothing to a user's macros. Reserved ones may configure it.
    fn is_shielded(&self, name: Token<'a>, definition: &Macro<'a>) -> bool {
        !definition.is_library && self.files.get(name.place).is_library && !name.text.starts_with("__")
    }

    /// Expands `tokens` as if nothing followed them.
    pub(super) fn expand_all(&mut self, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        self.isolated(tokens, |this| std::iter::from_fn(|| this.next_expanded().transpose()).collect())
    }

    pub(super) fn isolated<T>(&mut self, tokens: &[Token<'a>], read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.spent.argument_depth == limits::MACRO_DEPTH {
            let place = tokens.first().map(|token| token.place).unwrap_or_default();
            return Err(self.files.limit(place, "macro arguments are nested", limits::MACRO_DEPTH));
        }
        let floor = self.expansions.len();
        self.spent.argument_depth += 1;
        self.push(tokens.to_vec(), ExpansionSource::Isolated);
        let result = read(self);
        while self.expansions.len() > floor {
            self.pop();
        }
        self.spent.argument_depth -= 1;
        result
    }

    pub(super) fn next_raw(&mut self) -> Result<Option<Token<'a>>> {
        while let Some(top) = self.expansions.last_mut() {
            match top.tokens.next() {
                Some(mut token) => {
                    token.painted |= token.kind == TokenKind::Word
                        && self.macros.get(token.text).is_some_and(|found| found.is_expanding.get());
                    return Ok(Some(token));
                }
                None if matches!(top.source, ExpansionSource::Isolated) => return Ok(None),
                None => self.pop(),
            }
        }
        self.next_from_files()
    }

    fn push(&mut self, tokens: Vec<Token<'a>>, source: ExpansionSource<'a>) {
        self.expansions.push(Expansion { tokens: tokens.into_iter(), source });
    }

    fn pop(&mut self) {
        if let Some(Expansion { source: ExpansionSource::Macro(definition), .. }) = self.expansions.pop() {
            definition.is_expanding.set(false);
        }
    }

    /// Whether some macro still has tokens to give.
    pub(super) fn is_expanding(&self) -> bool {
        self.expansions.iter().rev().any(|expansion| !expansion.tokens.as_slice().is_empty())
    }

    /// The next token, if reading it would carry out no directive.
    fn peek_text(&self) -> Option<&'a str> {
        let expanded = self.expansions.iter().rev().find_map(|expansion| expansion.tokens.as_slice().first());
        expanded.or_else(|| self.readers.last().and_then(|reader| reader.tokens.get(reader.at))).map(|token| token.text)
    }

    fn spend(&mut self, tokens: usize, place: Place) -> Result<()> {
        self.spent.macro_tokens += tokens;
        if self.spent.macro_tokens > limits::MACRO_TOKENS {
            return Err(self.files.limit(place, "macros expand to tokens", limits::MACRO_TOKENS));
        }
        Ok(())
    }

    /// Replaces a use of the macro, or returns false if `name` is not one.
    fn invoke(&mut self, name: Token<'a>, definition: &Rc<Macro<'a>>) -> Result<bool> {
        let raw = if definition.params.is_some() {
            match self.next_raw()? {
                Some(open) if open.text == "(" => self.read_arguments(name, definition)?,
                other => {
                    self.push(other.into_iter().collect(), ExpansionSource::Lookahead);
                    return Ok(false);
                }
            }
        } else if definition.is_library && self.peek_text() == Some("=") {
            // `const float M_PI = ...` is valid where no header was included, so the macro gives way.
            if !self.doubts.is_speculating {
                self.macros.remove(name.text);
            }
            return Ok(false);
        } else {
            Vec::new()
        };
        if definition.is_library {
            self.note_use(name.text, name.place);
        }
        let mut arguments = Arguments { expanded: vec![None; raw.len()], raw };
        let mut tokens = self.substitute(definition, &definition.body, &mut arguments, name.place)?;
        for token in tokens.iter_mut().filter(|token| token.span == Span::default()) {
            token.span = name.span;
        }
        if let Some(first) = tokens.first_mut() {
            first.spaced = name.spaced;
        }
        definition.is_expanding.set(true);
        self.push(tokens, ExpansionSource::Macro(definition.clone()));
        Ok(true)
    }

    fn read_arguments(&mut self, name: Token<'a>, definition: &Macro<'a>) -> Result<Vec<Vec<Token<'a>>>> {
        let expected = definition.params.as_ref().map_or(0, Vec::len);
        let mut arguments = Vec::new();
        let mut current = Vec::new();
        let mut depth = 0usize;
        loop {
            let unclosed = |this: &Self| {
                this.files.error_at(&name, format!("this call of the macro `{}` is never closed", name.text))
            };
            let token = self.next_raw()?.ok_or_else(|| unclosed(self))?;
            self.spend(1, name.place)?;
            match token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !(definition.is_variadic && arguments.len() + 1 == expected) => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            current.push(token);
        }
        if expected > 0 || !current.is_empty() || !arguments.is_empty() {
            arguments.push(current);
        }
        if definition.is_variadic && arguments.len() + 1 == expected {
            arguments.push(Vec::new());
        }
        if arguments.len() != expected {
            let message =
                format!("the macro `{}` takes {expected} arguments, but {} were given", name.text, arguments.len());
            return Err(self.files.error_at(&name, message));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        definition: &Macro<'a>,
        body: &[Token<'a>],
        arguments: &mut Arguments<'a>,
        place: Place,
    ) -> Result<Vec<Token<'a>>> {
        let mut out: Vec<Token<'a>> = Vec::with_capacity(body.len());
        // Where in `out` the left operand of a `##` starts; an empty argument leaves it empty.
        let mut operand_start = 0;
        let mut pasting = false;
        let mut at = 0;
        while let Some(token) = body.get(at) {
            at += 1;
            if token.text == "##" {
                pasting = true;
                continue;
            }
            let start = out.len();
            let quoted = body.get(at).filter(|_| token.text == "#").and_then(|next| definition.param(next));
            if let Some(param) = quoted {
                at += 1;
                out.push(self.stringize(&arguments.raw[param], place)?);
            } else if let Some(param) = definition.param(token) {
                let is_rest = definition.is_variadic && param + 1 == arguments.raw.len();
                if pasting && is_rest && out.last().is_some_and(|left| left.text == ",") {
                    // GNU's `, ## __VA_ARGS__` drops the comma when there is no rest.
                    out.truncate(start - usize::from(arguments.raw[param].is_empty()));
                    pasting = false;
                }
                let is_operand = pasting || body.get(at).is_some_and(|next| next.text == "##");
                out.extend_from_slice(if is_operand {
                    &arguments.raw[param]
                } else {
                    self.expanded_argument(arguments, param)?
                });
            } else if let Some(inside) = optional_group(token, &body[at..]).filter(|_| definition.is_variadic) {
                at += inside.len() + 2;
                if !self.expanded_argument(arguments, arguments.raw.len() - 1)?.is_empty() {
                    out.extend(self.substitute(definition, inside, arguments, place)?);
                }
            } else {
                out.push(Token { place, span: Span::default(), starts_line: false, ..*token });
            }
            self.spend(1 + out.len().saturating_sub(start), place)?;
            if let Some(first) = out.get_mut(start) {
                first.spaced = token.spaced;
            }
            if !pasting {
                operand_start = start;
            } else if operand_start < start && start < out.len() {
                let right = out.remove(start);
                out[start - 1] = self.paste(out[start - 1], right)?;
            }
            pasting = false;
        }
        Ok(out)
    }

    fn expanded_argument<'b>(&mut self, arguments: &'b mut Arguments<'a>, param: usize) -> Result<&'b Vec<Token<'a>>> {
        match &mut arguments.expanded[param] {
            Some(tokens) => Ok(tokens),
            empty => Ok(empty.insert(self.expand_all(&arguments.raw[param])?)),
        }
    }

    fn stringize(&mut self, tokens: &[Token<'a>], place: Place) -> Result<Token<'a>> {
        let mut text = String::from('"');
        for (index, token) in tokens.iter().enumerate() {
            self.spend(token.text.len() / 16, place)?;
            text.extend((index > 0 && token.spaced).then_some(' '));
            match token.kind {
                TokenKind::String | TokenKind::Char => {
                    text += &token.text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
                }
                _ => text += token.text,
            }
        }
        Ok(Token::new(TokenKind::String, self.arena.alloc_str(&(text + "\"")), place))
    }

    fn paste(&mut self, left: Token<'a>, right: Token<'a>) -> Result<Token<'a>> {
        self.spend((left.text.len() + right.text.len()) / 16, left.place)?;
        let text = self.arena.alloc_str(&[left.text, right.text].concat());
        match lex(self.arena, text, 0).as_deref() {
            Ok([whole]) if whole.text.len() == text.len() => {
                Ok(Token { text: whole.text, kind: whole.kind, painted: false, ..left })
            }
            _ => Err(self
                .files
                .error(left.place, format!("pasting `{}` and `{}` does not give one token", left.text, right.text))),
        }
    }

    fn dynamic_macro(&mut self, token: Token<'a>) -> Token<'a> {
        let (kind, text) = match token.text {
            "__LINE__" => (TokenKind::Number, token.place.line.to_string()),
            "__FILE__" => (TokenKind::String, quote(&self.files.get(token.place).name)),
            "__COUNTER__" => {
                self.spent.counter += 1;
                (TokenKind::Number, (self.spent.counter - 1).to_string())
            }
            _ => return token,
        };
        Token { kind, text: self.arena.alloc_str(&text), ..token }
    }

    fn pragma_operator(&mut self, place: Place) -> Result<Option<Token<'a>>> {
        let mut operand = Vec::new();
        let mut depth = 0usize;
        while let Some(token) = self.next_raw()? {
            depth = (depth + usize::from(token.text == "(")).saturating_sub(usize::from(token.text == ")"));
            operand.push(token);
            if depth == 0 {
                break;
            }
        }
        let text = match self.expand_all(&operand)?[..] {
            [_, text, _] if text.kind == TokenKind::String => self.arena.alloc_str(&unquote(text.text)),
            _ => return Err(self.files.error(place, "_Pragma takes one string")),
        };
        let words = lex(self.arena, text, 0).map_err(|(_, problem)| self.files.error(place, problem))?;
        self.pragma(
            place,
            &words.into_iter().map(|word| Token { place, span: Span::default(), ..word }).collect::<Vec<_>>(),
        )
    }
}

/// What `__VA_OPT__(...)` encloses. It may not nest.
fn optional_group<'t, 'a>(token: &Token<'a>, rest: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    if token.text != "__VA_OPT__" || rest.first()?.text != "(" {
        return None;
    }
    let mut depth = 0;
    let close = rest.iter().take_while(|token| token.text != "__VA_OPT__").position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0
    })?;
    Some(&rest[1..close])
}
