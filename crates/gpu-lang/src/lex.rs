//! Bytes to text, and text to preprocessing tokens.

use std::borrow::Cow;
use std::fmt::Write;

use bumpalo::Bump;
use encoding_rs::{Encoding, UTF_8};

use crate::token::Span;
use crate::{Place, Token, TokenKind};

/// Decodes a file, dropping a byte-order mark and making every line end in `\n`.
///
/// A byte that is not UTF-8 becomes an octal escape, which means that byte in a literal and nothing
/// in a comment.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let bytes = &bytes[mark..];
    let text = match encoding.decode_without_bom_handling(bytes) {
        (_, true) if encoding == UTF_8 => escape_invalid(bytes).into(),
        (text, _) => text,
    };
    if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    }
}

fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            _ = write!(text, "\\{byte:03o}");
        }
    }
    text
}

/// A line number and what is wrong there.
pub(crate) type LexError = (u32, &'static str);

pub(crate) fn lex<'a>(arena: &'a Bump, text: &'a str, file: u32) -> Result<Vec<Token<'a>>, LexError> {
    let (text, splices) = splice_lines(arena, text);
    let bytes = text.as_bytes();
    let mut tokens: Vec<Token<'a>> = Vec::with_capacity(bytes.len() / 5);
    let mut at = 0;
    let mut newlines = 0;
    let mut spliced = 0;
    let mut spaced = false;
    let mut starts_line = true;
    // Where the line starts as the user wrote it, before any were joined.
    let mut line_start = 0;
    // After one quote is found unclosed, later ones on its line are not searched again.
    let mut unclosed_until = 0;
    while at < bytes.len() {
        while splices.get(spliced).is_some_and(|&splice| splice <= at) {
            line_start = line_start.max(splices[spliced]);
            spliced += 1;
        }
        let line = 1 + newlines + spliced as u32;
        let rest = &text[at..];
        let (kind, len) = match rest.as_bytes() {
            [b'\n', ..] => {
                starts_line = true;
                (None, 1)
            }
            // The last is the end-of-file mark that DOS editors wrote.
            [b' ' | b'\t' | 0x0b | 0x0c | 0x1a, ..] => (None, 1),
            // A no-break space, as pasted from a web page, and a byte-order mark left by joining files.
            [0xc2, 0xa0, ..] => (None, 2),
            [0xef, 0xbb, 0xbf, ..] => (None, 3),
            [0, ..] => return Err((line, "the file holds a NUL byte, so it is not source text")),
            [b'/', b'/', ..] => (None, line_len(rest)),
            [b'/', b'*', ..] => (None, rest[2..].find("*/").ok_or((line, "this comment is never closed"))? + 4),
            [b'<', ..] if !starts_line && follows_include(&tokens) && rest[..line_len(rest)].contains('>') => {
                (Some(TokenKind::HeaderName), rest.find('>').unwrap_or(0) + 1)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Some(TokenKind::Number), number_len(rest.as_bytes())),
            _ => {
                let word = word_len(rest);
                match literal(rest, word, at >= unclosed_until).map_err(|problem| (line, problem))? {
                    Some((kind, len)) => (Some(kind), len),
                    None if word > 0 => (Some(TokenKind::Word), word),
                    None => {
                        if at >= unclosed_until && rest.starts_with(['"', '\'']) {
                            unclosed_until = at + line_len(rest);
                        }
                        (Some(TokenKind::Punct), punct_len(rest.as_bytes()))
                    }
                }
            }
        };
        let piece = &rest[..len];
        let span = Span::new(at - line_start, len);
        if matches!(kind, None | Some(TokenKind::String)) {
            for (offset, _) in piece.match_indices('\n') {
                newlines += 1;
                line_start = at + offset + 1;
            }
        }
        if let Some(kind) = kind {
            let place = Place { file, line };
            tokens.push(Token { text: piece, kind, place, span, spaced, starts_line, painted: false });
            starts_line = false;
        }
        spaced = kind.is_none();
        at += len;
    }
    Ok(tokens)
}

/// Joins lines that end in a backslash, and returns the offsets of the joins.
fn splice_lines<'a>(arena: &'a Bump, text: &'a str) -> (&'a str, Vec<usize>) {
    let continued = |line: &'a str| line.strip_suffix('\n')?.trim_end_matches([' ', '\t']).strip_suffix('\\');
    if !text.split_inclusive('\n').any(|line| continued(line).is_some()) {
        return (text, Vec::new());
    }
    let mut joined = String::with_capacity(text.len());
    let mut splices = Vec::new();
    for line in text.split_inclusive('\n') {
        joined.push_str(continued(line).unwrap_or(line));
        splices.extend(continued(line).map(|_| joined.len()));
    }
    (arena.alloc_str(&joined), splices)
}

fn line_len(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

fn follows_include(tokens: &[Token<'_>]) -> bool {
    matches!(tokens, [.., hash, word] if hash.text == "#" && hash.starts_line && word.text.starts_with("include"))
}

fn word_len(text: &str) -> usize {
    let in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !(c.is_ascii() || c == '\u{a0}');
    text.find(|c| !in_word(c)).unwrap_or(text.len())
}

fn number_len(bytes: &[u8]) -> usize {
    let mut len = 1;
    loop {
        len += match bytes[len..] {
            [b'+' | b'-', ..] if matches!(bytes[len - 1], b'e' | b'E' | b'p' | b'P') => 1,
            [b'\'', next, ..] if next.is_ascii_alphanumeric() => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_') => 1,
            _ => return len,
        };
    }
}

/// A character or string literal whose prefix is the first `prefix` bytes. An unclosed quote is no
/// literal and no error, since prose in a skipped block has apostrophes.
fn literal(text: &str, prefix: usize, may_close: bool) -> Result<Option<(TokenKind, usize)>, &'static str> {
    let bytes = text.as_bytes();
    // Most tokens leave here, before any text is compared.
    if !matches!(bytes.get(prefix), Some(b'"' | b'\'')) {
        return Ok(None);
    }
    let (kind, len) = match (&text[..prefix], bytes.get(prefix)) {
        ("R" | "LR" | "uR" | "UR" | "u8R", Some(b'"')) => {
            let body = &text[prefix + 1..];
            let open = body.bytes().take(17).position(|byte| byte == b'(').ok_or("this raw string has no `(`")?;
            let closer = format!("){}\"", &body[..open]);
            (
                TokenKind::String,
                prefix + 1 + body.find(&closer).ok_or("this raw string is never closed")? + closer.len(),
            )
        }
        ("" | "L" | "u" | "U" | "u8", Some(&quote @ (b'"' | b'\''))) if may_close => {
            let mut end = prefix + 1;
            loop {
                end += match bytes.get(end..).unwrap_or_default() {
                    [] | [b'\n' | 0, ..] | [b'\\', b'\n', ..] => return Ok(None),
                    [b'\\', ..] => 2,
                    [byte, ..] if *byte == quote => break,
                    _ => 1,
                };
            }
            (if quote == b'"' { TokenKind::String } else { TokenKind::Char }, end + 1)
        }
        _ => return Ok(None),
    };
    let suffix = if text[len..].starts_with('_') { word_len(&text[len..]) } else { 0 };
    Ok(Some((kind, len + suffix)))
}

fn punct_len(bytes: &[u8]) -> usize {
    match bytes {
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] | [b'-', b'>', b'*', ..] => 3,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'&' | b'|' | b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        [first @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b':' | b'#'), second, ..] if first == second => 2,
        [b'-', b'>', ..] | [b'.', b'*', ..] => 2,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts_and_lines(source: &[u8]) -> Vec<(String, u32)> {
        let arena = Bump::new();
        let text = decode(source);
        lex(&arena, &text, 0).unwrap().iter().map(|token| (token.text.to_owned(), token.place.line)).collect()
    }

    #[test]
    fn tokens_take_the_longest_spelling() {
        let tokens = texts_and_lines(br#"a->*b<<=1'000.5e+3f...u8"x\"y"'\''R"z(")z"_k"#);
        let texts: Vec<_> = tokens.iter().map(|(text, _)| text.as_str()).collect();
        assert_eq!(texts, ["a", "->*", "b", "<<=", "1'000.5e+3f...u8", r#""x\"y""#, r"'\''", r#"R"z(")z"_k"#]);
    }

    #[test]
    fn lines_are_counted_through_comments_and_splices() {
        let tokens = texts_and_lines(b"\xef\xbb\xbfa /*\r\n*/ b\\\r\nc // \xe9 \\\r\nhidden\rd");
        assert_eq!(tokens, [("a".to_owned(), 1), ("bc".to_owned(), 2), ("d".to_owned(), 5)]);
    }

    #[test]
    fn other_encodings_keep_their_meaning() {
        assert_eq!(decode(b"\"\xb0C\""), "\"\\260C\"");
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0\xe9\0"), "a\né");
    }
}
