//! `printf` in a checked kernel. The device's own reads whatever its format says, so the format has to be known.

use std::fmt::Write;

use gpu_lang::ir::{Function, Module, Object, Op, Space, Type, Value};
use gpu_lang::printf::{Wanted, wanted_arguments};

/// How deep choices of strings may nest. Each level may double the text.
const MAX_CHOICES: u32 = 8;

/// The call as C++, or `None` if it could read outside its arguments.
pub(super) fn call(module: &Module, function: &Function, operands: &[Value]) -> Option<String> {
    let (&format, arguments) = operands.split_first()?;
    let format = text_at(module, function, format)?;
    let wanted = wanted_arguments(format);
    if wanted.len() > arguments.len() || !has_only_plain_conversions(format) {
        return None;
    }
    let mut call = format!("printf({}", literal(format));
    for (wanted, &argument) in wanted.into_iter().zip(arguments) {
        let id = argument.0;
        call += &match (wanted, function.type_of(argument)) {
            (Wanted::String, _) => format!(", {}", string(module, function, argument, MAX_CHOICES)?),
            (Wanted::Float, Type::F32 | Type::F64) => format!(", v{id}"),
            (Wanted::Int, Type::Bool | Type::I32 | Type::I64) => format!(", u32(v{id})"),
            (Wanted::Wide, Type::I32 | Type::I64 | Type::Ptr) => format!(", u64(v{id})"),
            _ => return None,
        };
    }
    Some(call + ")")
}

/// A literal as C++, or a choice of literals such as `is_odd ? "odd" : "even"`.
fn string(module: &Module, function: &Function, pointer: Value, choices: u32) -> Option<String> {
    let Op::Select(condition, then, otherwise) = *function.op(pointer) else {
        return text_at(module, function, pointer).map(literal);
    };
    let choices = choices.checked_sub(1)?;
    let then = string(module, function, then, choices)?;
    let otherwise = string(module, function, otherwise, choices)?;
    Some(format!("(v{} ? {then} : {otherwise})", condition.0))
}

/// The string literal that `pointer` plainly points into.
fn text_at<'m>(module: &'m Module, function: &Function, pointer: Value) -> Option<&'m [u8]> {
    let (Object::Global(id), offset) = function.fixed_address(pointer)? else { return None };
    let global = Some(&module.globals[id]).filter(|global| global.space == Space::Immutable)?;
    global.initial.get(usize::try_from(offset).ok()?..)?.split(|&byte| byte == 0).next()
}

/// Rules out `%n`, `%1$s`, `%ls` and all else that C libraries read in their own ways.
fn has_only_plain_conversions(mut format: &[u8]) -> bool {
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        let rest = &format[start + 1..];
        let Some(end) = rest.iter().position(|byte| !b"-+ #0123456789.*hlz".contains(byte)) else { return false };
        let is_plain = match rest[end] {
            b'%' => end == 0,
            b's' | b'c' => !rest[..end].iter().any(u8::is_ascii_alphabetic),
            letter => b"diuoxXpfFeEgGaA".contains(&letter),
        };
        if !is_plain {
            return false;
        }
        format = &rest[end + 1..];
    }
    true
}

/// Every byte is an escape, so none of the user's text can be read as code.
fn literal(text: &[u8]) -> String {
    let mut literal = String::from('"');
    for byte in text {
        let _ = write!(literal, "\\{byte:03o}");
    }
    literal + "\""
}
