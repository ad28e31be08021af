//! Numbers, characters and strings.

use super::ast::{Builtin, ExprKind};
use super::ast::{Expr, Path};
use super::{Outcome, Parser};
use crate::TokenKind;

impl<'a> Parser<'a> {
    /// Takes a literal, if one comes next.
    pub(super) fn literal(&mut self) -> Outcome<Option<ExprKind<'a>>> {
        let text = self.peek();
        if let Some(call) = self.user_literal()? {
            return Ok(Some(call));
        }
        let (ty, bits) = match (self.lexeme().kind, text) {
            (TokenKind::String, _) => return self.string().map(Some),
            (TokenKind::Number, _) => number(text).ok_or_else(|| self.failure(format!("`{text}` is not a number")))?,
            (TokenKind::Char, _) => {
                character(text).ok_or_else(|| self.failure(format!("{text} is not a character")))?
            }
            (_, "true" | "false") => (Builtin::Bool, u64::from(text == "true")),
            (_, "nullptr") => (Builtin::Nullptr, 0),
            (_, "__null") => (Builtin::Long, 0),
            _ => return Ok(None),
        };
        self.next();
        Ok(Some(ExprKind::Literal(ty, bits)))
    }

    /// A literal with a suffix of the user's, as a call of its operator.
    fn user_literal(&mut self) -> Outcome<Option<ExprKind<'a>>> {
        let text = self.peek();
        let kind = self.lexeme().kind;
        let suffix = match kind {
            TokenKind::Number => text.find('_'),
            TokenKind::String | TokenKind::Char => text.rfind(['"', '\'']).map(|quote| quote + 1),
            _ => None,
        };
        let Some((plain, suffix)) = suffix.map(|start| text.split_at(start)).filter(|(_, suffix)| !suffix.is_empty())
        else {
            return Ok(None);
        };
        let arguments = match kind {
            TokenKind::String => string(plain).map(|bytes| {
                let length = ExprKind::Literal(Builtin::UnsignedLong, bytes.len() as u64);
                vec![ExprKind::String(self.keep_all(&bytes)), length]
            }),
            TokenKind::Char => character(plain).map(|(ty, bits)| vec![ExprKind::Literal(ty, bits)]),
            _ => number(plain).map(|(ty, bits)| {
                vec![ExprKind::Literal(if ty == Builtin::Double { ty } else { Builtin::UnsignedLongLong }, bits)]
            }),
        };
        let at = self.at();
        let arguments = arguments.ok_or_else(|| self.failure(format!("`{text}` is not a literal")))?;
        let arguments: Vec<_> = arguments.into_iter().map(|kind| Expr { kind, at }).collect();
        let operator = self.keep(Path::simple(self.literal_operator(suffix), at));
        self.next();
        Ok(Some(ExprKind::Call(self.node(ExprKind::Name(operator), at), self.keep_all(&arguments))))
    }

    /// The name that the operator for a suffix is declared under.
    pub(super) fn literal_operator(&self, suffix: &str) -> &'a str {
        self.arena.alloc_str(&format!("operator\"\"{suffix}"))
    }

    fn string(&mut self) -> Outcome<ExprKind<'a>> {
        let mut bytes = Vec::new();
        while self.is_kind(TokenKind::String) {
            let text = self.peek();
            let piece = string(text.strip_prefix("u8").unwrap_or(text));
            bytes.extend(piece.ok_or_else(|| self.failure("only well-formed strings of `char` are supported"))?);
            self.next();
        }
        Ok(ExprKind::String(self.keep_all(&bytes)))
    }
}

fn number(text: &str) -> Option<(Builtin, u64)> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let hex = text.strip_prefix("0x");
    if !text.contains(if hex.is_some() { ['.', 'p'] } else { ['.', 'e'] }) {
        return integer(&text);
    }
    let digits = hex.unwrap_or(&text);
    let (digits, is_float) = match digits.strip_suffix('f') {
        Some(digits) => (digits, true),
        None => (digits.strip_suffix('l').unwrap_or(digits), false),
    };
    Some(match (hex, is_float) {
        (Some(_), true) => (Builtin::Float, (hex_float(digits)? as f32).to_bits().into()),
        (Some(_), false) => (Builtin::Double, hex_float(digits)?.to_bits()),
        (None, true) => (Builtin::Float, digits.parse::<f32>().ok()?.to_bits().into()),
        (None, false) => (Builtin::Double, digits.parse::<f64>().ok()?.to_bits()),
    })
}

fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.clamp(-2000, 2000) - 4 * fraction.len().min(32) as i32;
    // In two steps, since the power alone may be out of range.
    let power = |exponent: i32| f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52);
    Some(mantissa as f64 * power(exponent / 2) * power(exponent - exponent / 2))
}

fn integer(text: &str) -> Option<(Builtin, u64)> {
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", hex)) => (hex, 16),
        Some(("0b", binary)) => (binary, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let widths = [
        (Builtin::Int, Builtin::Unsigned, u64::from(u32::MAX)),
        (Builtin::Long, Builtin::UnsignedLong, u64::MAX),
        (Builtin::LongLong, Builtin::UnsignedLongLong, u64::MAX),
    ];
    let is_unsigned = suffix.contains('u');
    let fitting = widths.get(suffix.matches('l').count()..)?.iter().find_map(|&(signed, unsigned, most)| match () {
        () if !is_unsigned && value <= most / 2 => Some(signed),
        () if (is_unsigned || radix != 10 || most == u64::MAX) && value <= most => Some(unsigned),
        () => None,
    });
    Some((fitting?, value))
}

fn character(text: &str) -> Option<(Builtin, u64)> {
    let (prefix, inside) = text.strip_suffix('\'')?.split_once('\'')?;
    let bytes = unescape(inside)?;
    let code = || {
        let mut characters = std::str::from_utf8(&bytes).ok()?.chars();
        characters.next().filter(|_| characters.next().is_none()).map(u64::from)
    };
    Some(match (prefix, &bytes[..]) {
        ("" | "u8", [byte]) => (Builtin::Char, *byte as i8 as u32 as u64),
        ("", [_, _, ..]) if bytes.len() <= 4 => {
            (Builtin::Int, bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
        }
        ("L", _) => (Builtin::WideChar, code()?),
        ("u", _) => (Builtin::Char16, code().filter(|&code| code <= 0xffff)?),
        ("U", _) => (Builtin::Char32, code()?),
        _ => return None,
    })
}

/// The bytes of a plain or raw string literal.
pub(crate) fn string(text: &str) -> Option<Vec<u8>> {
    if let Some(raw) = text.strip_prefix("R\"") {
        let (delimiter, rest) = raw.split_once('(')?;
        return Some(rest.strip_suffix(&format!("){delimiter}\""))?.into());
    }
    unescape(text.strip_prefix('"')?.strip_suffix('"')?)
}

fn unescape(mut text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let first = escape.chars().next()?;
        let (radix, skipped, most) = match first {
            '0'..='7' => (8, 0, 3),
            'x' => (16, 1, 8),
            'u' => (16, 1, 4),
            'U' => (16, 1, 8),
            _ => {
                let control = "abtnvfr".find(first).map(|index| char::from(7 + index as u8));
                let meant = control.unwrap_or(if first == 'e' { '\x1b' } else { first });
                bytes.extend(meant.encode_utf8(&mut [0; 4]).bytes());
                text = &escape[first.len_utf8()..];
                continue;
            }
        };
        let digits = escape[skipped..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&escape[skipped..skipped + digits], radix).ok()?;
        match first {
            'u' | 'U' => bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
            _ => bytes.push(u8::try_from(code).ok()?),
        }
        text = &escape[skipped + digits..];
    }
    bytes.extend(text.bytes());
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_takes_the_first_type_that_holds_it() {
        assert_eq!(number("2147483647"), Some((Builtin::Int, 0x7fff_ffff)));
        assert_eq!(number("2147483648"), Some((Builtin::Long, 0x8000_0000)));
        assert_eq!(number("0x8000'0000"), Some((Builtin::Unsigned, 0x8000_0000)));
        assert_eq!(number("017ULL"), Some((Builtin::UnsignedLongLong, 15)));
        assert_eq!(number("18446744073709551616"), None);
    }

    #[test]
    fn floats_are_exact() {
        assert_eq!(number("0x1p-1074"), Some((Builtin::Double, 1)));
        assert_eq!(number("0x1.fffffep127f"), Some((Builtin::Float, f32::MAX.to_bits().into())));
        assert_eq!(number(".1f"), Some((Builtin::Float, 0.1f32.to_bits().into())));
    }

    #[test]
    fn escapes_are_decoded() {
        assert_eq!(string(r#""a\n\x41\101\u00e9\"""#), Some("a\nAAé\"".into()));
        assert_eq!(character(r"'\xff'"), Some((Builtin::Char, u32::MAX.into())));
    }
}
