//! Inline PTX, translated to calls of the prelude before the routes part.
//!
//! An `asm` statement becomes a block that copies its operands into registers, calls a function of `prelude/ptx` for
//! each instruction, and copies the results back. One that cannot be translated becomes a refusal, which is an error
//! only if a kernel can run it.

mod emit;
mod forms;
mod parse;
mod statement;

use std::ops::Range;

use gpu_source::Result;

use self::emit::Code;
use self::statement::Statement;
use crate::print::quote;
use crate::{Brackets, Dialect, Place, Token};

/// Some tokens, and those that take their place.
pub(crate) type Replacement<'a> = (Range<usize>, Vec<Token<'a>>);

/// The translation of each `asm` statement, in order. `lex` gives the tokens of generated text.
pub(crate) fn translate<'a>(
    tokens: &Brackets<'a>,
    dialect: &Dialect,
    lex: impl Fn(&str, Place) -> Result<Vec<Token<'a>>>,
) -> Result<Vec<Replacement<'a>>> {
    let mut replacements = Vec::new();
    let mut index = 0;
    while index < tokens.tokens().len() {
        let Some((end, statement)) = statement::find(tokens, index) else {
            index += 1;
            continue;
        };
        let place = tokens.tokens()[index].place;
        let pieces = statement.and_then(|statement| Ok(block(&statement, emit::emit(&statement, index)?, dialect)));
        let mut block = Vec::new();
        for piece in pieces.unwrap_or_else(|problem| vec![Piece::Text(refusal(&problem, index, dialect))]) {
            match piece {
                Piece::Text(text) => block.extend(lex(&text, place)?),
                Piece::Source(range) => block.extend(&tokens.tokens()[range]),
            }
        }
        replacements.push((index..end, block));
        index = end;
    }
    Ok(replacements)
}

enum Piece {
    Text(String),
    /// An expression of the user's.
    Source(Range<usize>),
}

fn block(statement: &Statement, code: Code, dialect: &Dialect) -> Vec<Piece> {
    let mut pieces = vec![Piece::Text("{".to_owned())];
    let mut results = String::new();
    for (number, operand) in statement.operands.iter().enumerate() {
        let register = emit::operand_register(number);
        let ty = operand.register_type;
        let expression = Piece::Source(operand.expression.clone());
        if !operand.is_written {
            let before = Piece::Text(format!("{ty} {register} = ({ty})("));
            pieces.extend([before, expression, Piece::Text(");".to_owned())]);
            continue;
        }
        let output = format!("__ptx_output_{number}");
        let initial = if operand.is_read { output.as_str() } else { "0" };
        let after = Piece::Text(format!("); {ty} {register} = ({ty}){initial};"));
        pieces.extend([Piece::Text(format!("auto& {output} = (")), expression, after]);
        results += &format!("__ptx_hand_back({output}, {register});");
    }
    let Code { declarations, instructions } = code;
    // With no instruction, it is there to keep a host's compiler from moving accesses past it.
    let is_barrier = instructions.is_empty() && statement.touches_memory && *dialect == Dialect::Portable;
    let barrier = if is_barrier { "__gpu_reload();" } else { "" };
    pieces.push(Piece::Text(format!("{declarations}{instructions}{barrier}{results} }}")));
    pieces
}

/// A statement that makes `problem` an error if it is ever compiled to code. `id` is unique in the source.
fn refusal(problem: &str, id: usize, dialect: &Dialect) -> String {
    let message = quote(problem);
    match dialect {
        Dialect::Lowered(_) => format!("__ir_refuse({message});"),
        _ => format!("{{ __attribute__((error({message}))) void __gpu_refused_{id}(); __gpu_refused_{id}(); }}"),
    }
}
