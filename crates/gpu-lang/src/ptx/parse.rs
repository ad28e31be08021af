//! The syntax of PTX, as far as it can stand inside a function.

/// A statement of PTX.
pub(super) enum Line<'t> {
    Open,
    Close,
    Label(&'t str),
    /// `.reg .TYPE a, b<4>;` A name with a count stands for so many numbered ones.
    Registers {
        ty: &'t str,
        names: Vec<(&'t str, Option<u32>)>,
    },
    Instruction(Instruction<'t>),
}

pub(super) struct Instruction<'t> {
    /// What follows its `@`.
    pub guard: Option<&'t [&'t str]>,
    /// With its modifiers and types, as in `add.rn.f32`.
    pub name: &'t str,
    /// The tokens of each operand.
    pub operands: Vec<&'t [&'t str]>,
}

pub(super) fn lex(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        if let Some(comment) = text.strip_prefix("//") {
            text = comment.split_once('\n').map_or("", |(_, rest)| rest);
        } else if let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").map_or("", |(_, rest)| rest);
        } else if text.is_empty() {
            return tokens;
        } else {
            let (token, rest) = text.split_at(token_len(text));
            tokens.push(token);
            text = rest;
        }
    }
}

fn token_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_decimal =
        bytes[0].is_ascii_digit() && !matches!(bytes.get(1), Some(b'x' | b'X' | b'f' | b'F' | b'd' | b'D'));
    let mut len = usize::from(bytes[0] == b'%');
    loop {
        len += match bytes[len..] {
            [b':', b':', ..] if len > 0 => 2,
            [b'+' | b'-', ..] if is_decimal && matches!(bytes[len - 1], b'e' | b'E') => 1,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_$.".contains(&byte) => 1,
            [b'<', b'<', ..] | [b'>', b'>', ..] if len == 0 => return 2,
            _ if len == 0 => return text.chars().next().map_or(1, char::len_utf8),
            _ => return len,
        };
    }
}

pub(super) fn lines<'t>(mut tokens: &'t [&'t str]) -> Result<Vec<Line<'t>>, String> {
    let mut lines = Vec::new();
    loop {
        let (line, length) = match tokens {
            [] => return Ok(lines),
            [";", ..] => (None, 1),
            ["{", ..] => (Some(Line::Open), 1),
            ["}", ..] => (Some(Line::Close), 1),
            [name, ":", ..] => (Some(Line::Label(name)), 2),
            _ => {
                let end = tokens.iter().position(|&token| token == ";").unwrap_or(tokens.len());
                (line(&tokens[..end])?, end)
            }
        };
        lines.extend(line);
        tokens = &tokens[length..];
    }
}

fn line<'t>(tokens: &'t [&'t str]) -> Result<Option<Line<'t>>, String> {
    let (guard, rest) = match tokens {
        [".pragma", ..] => return Ok(None),
        [".reg", ty, names @ ..] => return registers(ty, names).map(Some),
        [joined, names @ ..] if joined.starts_with(".reg.") => return registers(&joined[4..], names).map(Some),
        ["@", "!", _, ..] => (Some(&tokens[1..3]), &tokens[3..]),
        ["@", _, ..] => (Some(&tokens[1..2]), &tokens[2..]),
        _ => (None, tokens),
    };
    let (name, operands) = rest.split_first().ok_or("a guard in this PTX has no instruction")?;
    Ok(Some(Line::Instruction(Instruction { guard, name, operands: split_list(operands) })))
}

fn registers<'t>(ty: &'t str, names: &'t [&'t str]) -> Result<Line<'t>, String> {
    let name = |tokens: &'t [&'t str]| match tokens {
        [name] => Some((*name, None)),
        [name, "<", count, ">"] => Some((*name, Some(count.parse().ok()?))),
        _ => None,
    };
    let names = split_list(names).into_iter().map(name).collect::<Option<_>>();
    let names = names.ok_or("only scalar registers can be declared in PTX here")?;
    Ok(Line::Registers { ty: ty.trim_start_matches('.'), names })
}

/// Splits at the commas that are in no brackets.
pub(super) fn split_list<'t>(tokens: &'t [&'t str]) -> Vec<&'t [&'t str]> {
    let mut depth = 0i32;
    let items = tokens.split(|&token| {
        depth += i32::from(matches!(token, "{" | "[" | "(")) - i32::from(matches!(token, "}" | "]" | ")"));
        depth == 0 && token == ","
    });
    items.filter(|item| !item.is_empty()).collect()
}
