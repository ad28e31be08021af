//! The integer expressions of `#if`.

use gpu_source::Result;

use super::{Doubt, Preprocessor, Question, queries};
use crate::{Place, Token, TokenKind, limits};

impl<'a> Preprocessor<'a, '_, '_> {
    /// Whether the condition holds, and the doubt about that, if any.
    pub(super) fn evaluate(&mut self, place: Place, line: &[Token<'a>]) -> Result<(bool, Option<Doubt<'a>>)> {
        self.is_in_condition = true;
        let terms = self.isolated(line, |this| this.resolve_queries(place));
        self.is_in_condition = false;
        let terms = terms?;
        let mut parser = Parser { terms: &terms, depth: 0 };
        let value = parser.conditional(true).and_then(|value| match parser.terms.first() {
            Some(extra) => Err(format!("unexpected `{}`", extra.token.text)),
            None => Ok(value),
        });
        let value = value.map_err(|problem| self.files.error(place, format!("{problem} in #if")))?;
        // A macro in doubt that expanded to nothing at the end of the line has no term to carry its doubt.
        Ok((value.bits != 0, value.doubt.max(self.doubts.met.take())))
    }

    /// Expands the line, answering `defined`, `__has_include` and their like on the way.
    fn resolve_queries(&mut self, place: Place) -> Result<Vec<Term<'a>>> {
        let mut terms = Vec::new();
        while let Some(token) = self.next_expanded()? {
            let mut doubt = self.doubts.met.take();
            let answer = match token.text {
                "defined" => {
                    let operand = self.query_operand()?;
                    let (is_defined, own) = self.test_defined(self.macro_name(place, &operand)?, place);
                    doubt = doubt.max(own);
                    is_defined.into()
                }
                "__has_include" | "__has_include_next" => {
                    let operand = self.query_operand()?;
                    self.has_include(place, &operand)?.into()
                }
                query if query.starts_with("__has_") => {
                    let operand = self.query_operand()?;
                    let operand: String = operand.iter().map(|token| token.text).collect();
                    let answer = queries::answer(query, &operand);
                    if queries::is_query(query) {
                        self.note_answer(&format!("{query}({operand})"), &answer.to_string(), place);
                    }
                    answer
                }
                name => {
                    if token.kind == TokenKind::Word && !is_keyword(name) {
                        self.note_use(name, place);
                        doubt = doubt.max(self.doubt_about(name, Question::Value, place));
                    }
                    terms.push(Term { token, doubt });
                    continue;
                }
            };
            let token = Token::new(TokenKind::Number, self.arena.alloc_str(&answer.to_string()), place);
            terms.push(Term { token, doubt });
        }
        Ok(terms)
    }

    fn query_operand(&mut self) -> Result<Vec<Token<'a>>> {
        match self.next_raw()? {
            Some(open) if open.text == "(" => {
                std::iter::from_fn(|| self.next_raw().map(|token| token.filter(|token| token.text != ")")).transpose())
                    .collect()
            }
            bare => Ok(bare.into_iter().collect()),
        }
    }
}

fn is_keyword(word: &str) -> bool {
    matches!(word, "true" | "false" | "not" | "compl") || binary_operator(word).is_some()
}

/// A token of a condition whose macros are expanded.
struct Term<'a> {
    token: Token<'a>,
    doubt: Option<Doubt<'a>>,
}

#[derive(Clone, Copy)]
struct Value<'a> {
    bits: u64,
    unsigned: bool,
    doubt: Option<Doubt<'a>>,
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false, doubt: None }
    }
}

type Parsed<'a> = Result<Value<'a>, String>;

/// In each rule `live` is false where short-circuiting makes the value irrelevant.
struct Parser<'t, 'a> {
    terms: &'t [Term<'a>],
    depth: usize,
}

impl<'a> Parser<'_, 'a> {
    fn eat(&mut self, text: &str) -> bool {
        let found = self.terms.first().is_some_and(|term| term.token.text == text);
        self.terms = &self.terms[usize::from(found)..];
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.eat(text) { Ok(()) } else { Err(format!("expected `{text}`")) }
    }

    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        if self.depth == limits::NESTING {
            return Err(format!("operators are nested past the limit of {}", limits::NESTING));
        }
        self.depth += 1;
        let value = rule(self);
        self.depth -= 1;
        value
    }

    /// conditional = binary ("?" conditional ":" conditional)?
    fn conditional(&mut self, live: bool) -> Parsed<'a> {
        let test = self.binary(0, live)?;
        if !self.eat("?") {
            return Ok(test);
        }
        let then = self.nested(|this| this.conditional(live && test.bits != 0))?;
        self.expect(":")?;
        let otherwise = self.nested(|this| this.conditional(live && test.bits == 0))?;
        let chosen = if test.bits != 0 { then } else { otherwise };
        Ok(Value {
            bits: chosen.bits,
            unsigned: then.unsigned || otherwise.unsigned,
            doubt: test.doubt.max(chosen.doubt),
        })
    }

    /// binary = unary (operator binary)*, of operators that bind tighter than `above`
    fn binary(&mut self, above: u8, live: bool) -> Parsed<'a> {
        let mut left = self.unary(live)?;
        while let Some((operator, level)) =
            self.terms.first().and_then(|term| binary_operator(term.token.text)).filter(|(_, level)| *level > above)
        {
            let operator_doubt = self.terms[0].doubt;
            self.terms = &self.terms[1..];
            let live = live && !matches!((operator, left.bits != 0), ("&&", false) | ("||", true));
            let right = self.nested(|this| this.binary(level, live))?;
            let doubt = doubt_of(operator, left, right).max(operator_doubt);
            let value = match apply(operator, left, right) {
                None if live => return Err("division by zero".to_owned()),
                value => value.unwrap_or(left),
            };
            left = Value { doubt, ..value };
        }
        Ok(left)
    }

    /// unary = ("+" | "-" | "~" | "!") unary | "(" conditional ")" | literal | name
    fn unary(&mut self, live: bool) -> Parsed<'a> {
        let (Term { token, doubt }, rest) = self.terms.split_first().ok_or("expected a value")?;
        self.terms = rest;
        let value = match (token.kind, token.text) {
            (_, "(") => {
                let value = self.nested(|this| this.conditional(live))?;
                self.expect(")").map(|()| value)
            }
            (_, "+") => self.nested(|this| this.unary(live)),
            (_, "-") => {
                self.nested(|this| this.unary(live)).map(|value| Value { bits: value.bits.wrapping_neg(), ..value })
            }
            (_, "~" | "compl") => {
                self.nested(|this| this.unary(live)).map(|value| Value { bits: !value.bits, ..value })
            }
            (_, "!" | "not") => self
                .nested(|this| this.unary(live))
                .map(|value| Value { doubt: value.doubt, ..(value.bits == 0).into() }),
            (TokenKind::Word, name) if self.eat("(") => {
                // A macro of a header that was skipped, usually behind a `defined` test for it.
                let mut depth = 1;
                let close = self.terms.iter().position(|Term { token, .. }| {
                    depth += i32::from(token.text == "(") - i32::from(token.text == ")");
                    depth == 0
                });
                let close = close.filter(|_| !live || doubt.is_some());
                self.terms = &self.terms[close.ok_or(format!("the macro `{name}` is not defined"))? + 1..];
                Ok(false.into())
            }
            (TokenKind::Word, name) => Ok((name == "true").into()),
            (TokenKind::Number, text) => integer(text).ok_or(format!("`{text}` is not an integer")),
            (TokenKind::Char, text) => character(text).ok_or(format!("{text} is not a simple character")),
            (_, text) => Err(format!("unexpected `{text}`")),
        }?;
        Ok(Value { doubt: value.doubt.max(*doubt), ..value })
    }
}

/// One operand can settle `&&` or `||` alone, as in `defined(N) && N > 2`, and then the other's doubt does not count.
fn doubt_of<'a>(operator: &str, left: Value<'a>, right: Value<'a>) -> Option<Doubt<'a>> {
    let settles = |value: &Value<'_>| matches!((operator, value.bits != 0), ("&&", false) | ("||", true));
    let settling = [left, right].into_iter().filter(settles).map(|value| value.doubt).min();
    settling.unwrap_or(left.doubt.max(right.doubt))
}

fn binary_operator(text: &str) -> Option<(&str, u8)> {
    Some(match text {
        "||" | "or" => ("||", 1),
        "&&" | "and" => ("&&", 2),
        "|" | "bitor" => ("|", 3),
        "^" | "xor" => ("^", 4),
        "&" | "bitand" => ("&", 5),
        "==" => (text, 6),
        "!=" | "not_eq" => ("!=", 6),
        "<" | ">" | "<=" | ">=" => (text, 7),
        "<<" | ">>" => (text, 8),
        "+" | "-" => (text, 9),
        "*" | "/" | "%" => (text, 10),
        _ => return None,
    })
}

/// `None` is a division by zero.
fn apply(operator: &str, left: Value<'_>, right: Value<'_>) -> Option<Value<'static>> {
    let unsigned = left.unsigned || (right.unsigned && !matches!(operator, "<<" | ">>"));
    let widen = |value: Value<'_>| if unsigned { i128::from(value.bits) } else { i128::from(value.bits as i64) };
    let a = widen(left);
    let b = widen(right);
    let number = match operator {
        "||" => return Some((a != 0 || b != 0).into()),
        "&&" => return Some((a != 0 && b != 0).into()),
        "==" => return Some((a == b).into()),
        "!=" => return Some((a != b).into()),
        "<" => return Some((a < b).into()),
        ">" => return Some((a > b).into()),
        "<=" => return Some((a <= b).into()),
        ">=" => return Some((a >= b).into()),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a << right.bits.min(64),
        ">>" => a >> right.bits.min(64),
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    };
    Some(Value { bits: number as u64, unsigned, doubt: None })
}

fn integer(text: &str) -> Option<Value<'static>> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let digits = text.trim_end_matches(['u', 'l']);
    let bits = match digits.split_at_checked(2) {
        Some(("0x", hex)) => u64::from_str_radix(hex, 16),
        Some(("0b", binary)) => u64::from_str_radix(binary, 2),
        _ => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    bits.ok().map(|bits| Value { bits, unsigned: text.contains('u') || i64::try_from(bits).is_err(), doubt: None })
}

fn character(text: &str) -> Option<Value<'static>> {
    let inside = text.strip_prefix('\'')?.strip_suffix('\'')?;
    let byte = match inside.as_bytes() {
        [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?')] => *byte,
        [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inside[1..], 8).ok()?,
        [b'\\', letter] => 7 + b"abtnvfr".iter().position(|escape| escape == letter)? as u8,
        _ => return None,
    };
    Some(Value { bits: byte as i8 as u64, unsigned: false, doubt: None })
}
