//! The C++ around inline PTX: `asm("text" : outputs : inputs : clobbers);`

use std::ops::Range;

use crate::syntax::string_bytes;
use crate::{Brackets, TokenKind};

/// An `asm` statement.
pub(super) struct Statement {
    pub text: String,
    /// The outputs and then the inputs, as `%0` and so on count them.
    pub operands: Vec<Operand>,
    /// Whether it lists `"memory"` among what it changes.
    pub touches_memory: bool,
}

pub(super) struct Operand {
    /// The C++ type of the register that holds it.
    pub register_type: &'static str,
    pub is_read: bool,
    pub is_written: bool,
    pub expression: Range<usize>,
}

/// If an `asm` statement starts at `start`, the index after it, and the statement or what is wrong with it.
pub(super) fn find(tokens: &Brackets<'_>, start: usize) -> Option<(usize, Result<Statement, String>)> {
    if !matches!(tokens.text(start), "asm" | "__asm" | "__asm__") {
        return None;
    }
    let open = start + 1 + usize::from(tokens.text(start + 1) == "volatile");
    let after = tokens.after(open);
    if tokens.text(open) != "(" || tokens.text(after) != ";" {
        return None;
    }
    // As in `int f() asm("symbol");`
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let symbol = tokens.text(open + 1).trim_matches('"');
    if after == start + 4 && !symbol.is_empty() && symbol.chars().all(is_in_word) {
        return None;
    }
    Some((after + 1, read(tokens, open + 1..after - 1)))
}

fn read(tokens: &Brackets<'_>, inside: Range<usize>) -> Result<Statement, String> {
    const OUTPUTS: usize = 1;
    const INPUTS: usize = 2;
    let malformed = || "this `asm` statement is malformed".to_owned();
    let mut statement = Statement { text: String::new(), operands: Vec::new(), touches_memory: false };
    let mut section = 0;
    let mut string = String::new();
    for index in tokens.top_level(inside) {
        match (tokens.tokens()[index].kind, tokens.text(index)) {
            (TokenKind::String, literal) => {
                let bytes = string_bytes(literal).ok_or_else(malformed)?;
                let text = if section == 0 { &mut statement.text } else { &mut string };
                *text += &String::from_utf8_lossy(&bytes);
                statement.touches_memory |= section > INPUTS && literal == "\"memory\"";
            }
            (_, colons @ (":" | "::")) => section += colons.len(),
            (_, "(") if matches!(section, OUTPUTS | INPUTS) => {
                let expression = index + 1..tokens.after(index) - 1;
                statement.operands.push(operand(&std::mem::take(&mut string), expression)?);
            }
            (_, ",") => {}
            _ => return Err(malformed()),
        }
    }
    Ok(statement)
}

fn operand(constraint: &str, expression: Range<usize>) -> Result<Operand, String> {
    let register_type = match constraint.trim_start_matches(['=', '+', '&']) {
        "h" => "unsigned short",
        "r" => "unsigned",
        "l" => "unsigned long long",
        "f" => "float",
        "d" => "double",
        "n" | "i" => "long long",
        _ => return Err(format!("the `asm` constraint `{}` is not supported here", constraint.escape_debug())),
    };
    let is_written = constraint.starts_with(['=', '+']);
    Ok(Operand { register_type, is_read: !constraint.starts_with('='), is_written, expression })
}
