//! The integer expressions of `#if`.

use gpu_core::Result;

use super::Preprocessor;
use crate::{Place, Token, TokenKind, limits};

impl<'a> Preprocessor<'a, '_, '_> {
    pub(super) fn evaluate(&mut self, place: Place, line: &[Token<'a>]) -> Result<bool> {
        let tokens = self.isolated(line, |this| this.resolve_queries(place))?;
        let mut parser = Parser { tokens: &tokens, depth: 0 };
        let value = parser.conditional(true).and_then(|value| match parser.tokens.first() {
            Some(extra) => Err(format!("unexpected `{}`", extra.text)),
            None => Ok(value),
        });
        value.map(|value| value.bits != 0).map_err(|problem| self.files.error(place, format!("{problem} in #if")))
    }

    /// Expands the line, answering `defined`, `__has_include` and their like on the way.
    fn resolve_queries(&mut self, place: Place) -> Result<Vec<Token<'a>>> {
        let mut tokens = Vec::new();
        while let Some(token) = self.next_expanded()? {
            let answer = match token.text {
                "defined" => {
                    let operand = self.query_operand()?;
                    let name = self.macro_name(place, &operand)?;
                    self.test_defined(name, place)
                }
                "__has_include" => {
                    let operand = self.query_operand()?;
                    self.has_include(place, &operand)?
                }
                query if query.starts_with("__has_") => self.query_operand().map(|_| false)?,
                _ => {
                    if token.kind == TokenKind::Word {
                        self.note_use(token.text, place);
                    }
                    tokens.push(token);
                    continue;
                }
            };
            tokens.push(Token::new(TokenKind::Number, if answer { "1" } else { "0" }, place));
        }
        Ok(tokens)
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

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

type Parsed = Result<Value, String>;

/// In each rule `live` is false where short-circuiting makes the value irrelevant.
struct Parser<'t, 'a> {
    tokens: &'t [Token<'a>],
    depth: usize,
}

impl Parser<'_, '_> {
    fn eat(&mut self, text: &str) -> bool {
        let found = self.tokens.first().is_some_and(|token| token.text == text);
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.eat(text) { Ok(()) } else { Err(format!("expected `{text}`")) }
    }

    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth == limits::NESTING {
            return Err(format!("operators are nested past the limit of {}", limits::NESTING));
        }
        self.depth += 1;
        let value = rule(self);
        self.depth -= 1;
        value
    }

    /// conditional = binary ("?" conditional ":" conditional)?
    fn conditional(&mut self, live: bool) -> Parsed {
        let test = self.binary(0, live)?;
        if !self.eat("?") {
            return Ok(test);
        }
        let then = self.nested(|this| this.conditional(live && test.bits != 0))?;
        self.expect(":")?;
        let otherwise = self.nested(|this| this.conditional(live && test.bits == 0))?;
        Ok(Value {
            bits: if test.bits != 0 { then.bits } else { otherwise.bits },
            unsigned: then.unsigned || otherwise.unsigned,
        })
    }

    /// binary = unary (operator binary)*, of operators that bind tighter than `above`
    fn binary(&mut self, above: u8, live: bool) -> Parsed {
        let mut left = self.unary(live)?;
        while let Some((operator, level)) =
            self.tokens.first().and_then(|token| binary_operator(token.text)).filter(|(_, level)| *level > above)
        {
            self.tokens = &self.tokens[1..];
            let live = live && !matches!((operator, left.bits != 0), ("&&", false) | ("||", true));
            let right = self.nested(|this| this.binary(level, live))?;
            left = match apply(operator, left, right) {
                None if live => return Err("division by zero".to_owned()),
                value => value.unwrap_or(left),
            };
        }
        Ok(left)
    }

    /// unary = ("+" | "-" | "~" | "!") unary | "(" conditional ")" | literal | name
    fn unary(&mut self, live: bool) -> Parsed {
        let (token, rest) = self.tokens.split_first().ok_or("expected a value")?;
        self.tokens = rest;
        match (token.kind, token.text) {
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
            (_, "!" | "not") => self.nested(|this| this.unary(live)).map(|value| (value.bits == 0).into()),
            (TokenKind::Word, name) if self.eat("(") => {
                // A macro of a header that was skipped, usually behind a `defined` test for it.
                let mut depth = 1;
                let close = self.tokens.iter().position(|token| {
                    depth += i32::from(token.text == "(") - i32::from(token.text == ")");
                    depth == 0
                });
                self.tokens =
                    &self.tokens[close.filter(|_| !live).ok_or(format!("the macro `{name}` is not defined"))? + 1..];
                Ok(false.into())
            }
            (TokenKind::Word, name) => Ok((name == "true").into()),
            (TokenKind::Number, text) => integer(text).ok_or(format!("`{text}` is not an integer")),
            (TokenKind::Char, text) => character(text).ok_or(format!("{text} is not a simple character")),
            (_, text) => Err(format!("unexpected `{text}`")),
        }
    }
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
fn apply(operator: &str, left: Value, right: Value) -> Option<Value> {
    let unsigned = left.unsigned || (right.unsigned && !matches!(operator, "<<" | ">>"));
    let widen = |value: Value| if unsigned { i128::from(value.bits) } else { i128::from(value.bits as i64) };
    let (a, b) = (widen(left), widen(right));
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
    Some(Value { bits: number as u64, unsigned })
}

fn integer(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let digits = text.trim_end_matches(['u', 'l']);
    let bits = match digits.split_at_checked(2) {
        Some(("0x", hex)) => u64::from_str_radix(hex, 16),
        Some(("0b", binary)) => u64::from_str_radix(binary, 2),
        _ => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    bits.ok().map(|bits| Value { bits, unsigned: text.contains('u') || i64::try_from(bits).is_err() })
}

fn character(text: &str) -> Option<Value> {
    let inside = text.strip_prefix('\'')?.strip_suffix('\'')?;
    let byte = match inside.as_bytes() {
        [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?')] => *byte,
        [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inside[1..], 8).ok()?,
        [b'\\', letter] => 7 + b"abtnvfr".iter().position(|escape| escape == letter)? as u8,
        _ => return None,
    };
    Some(Value { bits: byte as i8 as u64, unsigned: false })
}
