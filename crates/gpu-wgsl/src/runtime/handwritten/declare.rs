//! Writes the declarations that a hand-written shader is given.
//!
//! The pointers take the first bindings, in order, and a block of words the next. Each parameter
//! starts a word of that; a pointer's word is its length.

use std::fmt::Write;

use gpu_core::{Kind, Param, Signature, Type};

use super::BLOCK_NAMES;

pub(super) fn words(param: &Param) -> usize {
    if param.pointee.is_some() { 1 } else { param.ty.size.div_ceil(4).max(1) }
}

/// The size of the block, in whole vectors.
pub(super) fn block_bytes(signature: &Signature) -> usize {
    (signature.params().iter().map(words).sum::<usize>().max(1) * 4).next_multiple_of(16)
}

pub(super) fn block(extents: [u32; 3]) -> String {
    BLOCK_NAMES.iter().zip(extents).map(|(name, extent)| format!("override {name}: u32 = {extent};\n")).collect()
}

pub(super) fn parameters(signature: &Signature, text: &str) -> String {
    let mut out = String::new();
    let mut fields = String::new();
    let mut values = Vec::new();
    let mut binding = 0;
    let mut next_word = 0;
    for param @ Param { name, .. } in signature.params() {
        let cell: Vec<_> =
            (next_word..next_word + words(param)).map(|at| format!("gpu_words[{}][{}]", at / 4, at % 4)).collect();
        next_word += cell.len();
        let Some(pointee) = param.pointee else {
            let (ty, value) = decode(param.ty, &cell);
            let _ = writeln!(fields, "    {name}: {ty},");
            values.push(value);
            continue;
        };
        let element =
            if has_own_element(text, param) { format!("{name}_element") } else { element(pointee).to_owned() };
        let access = if pointee.is_const { "read" } else { "read_write" };
        let _ = writeln!(out, "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>;");
        let _ = writeln!(fields, "    {name}_length: u32,");
        values.extend(cell);
        binding += 1;
    }
    let vectors = block_bytes(signature) / 16;
    let _ = writeln!(out, "@group(0) @binding({binding}) var<uniform> gpu_words: array<vec4u, {vectors}>;");
    if !values.is_empty() {
        let _ = writeln!(
            out,
            "struct Args {{\n{fields}}}\nfn args() -> Args {{\n    return Args({});\n}}",
            values.join(", ")
        );
    }
    out
}

/// Whether the shader names the pointer's element itself, as `alias NAME_element` or `struct NAME_element`.
pub(super) fn has_own_element(text: &str, param: &Param) -> bool {
    let code = without_comments(text);
    let words: Vec<_> =
        code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let wanted = format!("{}_element", param.name);
    words.windows(2).any(|pair| matches!(pair[0], "alias" | "struct") && pair[1] == wanted)
}

fn without_comments(text: &str) -> String {
    let mut code = String::new();
    let mut chars = text.chars().peekable();
    let mut depth = 0u32;
    while let Some(c) = chars.next() {
        let mut is = |first, second| c == first && chars.next_if_eq(&second).is_some();
        if is('/', '*') {
            depth += 1;
        } else if depth > 0 {
            depth -= u32::from(is('*', '/'));
        } else if is('/', '/') {
            chars.find(|&c| c == '\n');
        } else {
            code.push(c);
            continue;
        }
        code.push(' ');
    }
    code
}

fn element(pointee: Type) -> &'static str {
    match (pointee.kind, pointee.size) {
        (Kind::Float, 4) => "f32",
        (Kind::Signed, 4) => "i32",
        (Kind::Float | Kind::Signed | Kind::Unsigned, 8) => "vec2u",
        _ => "u32",
    }
}

/// A value's type in WGSL, and how to make it of its words.
fn decode(ty: Type, cell: &[String]) -> (String, String) {
    let word = &cell[0];
    let all = cell.join(", ");
    let (name, value) = match (ty.kind, ty.size) {
        (Kind::Bool, _) => ("bool", format!("{word} != 0")),
        (Kind::Signed, size @ ..=4) => ("i32", format!("extractBits(bitcast<i32>({word}), 0, {})", size * 8)),
        (Kind::Unsigned, ..=4) => ("u32", all),
        (Kind::Float, 2) => ("f32", format!("unpack2x16float({word}).x")),
        (Kind::BFloat, _) => ("f32", format!("bitcast<f32>({word} << 16)")),
        (Kind::Float, 4) => ("f32", format!("bitcast<f32>({word})")),
        (Kind::Float | Kind::Signed | Kind::Unsigned, 8) => ("vec2u", format!("vec2u({all})")),
        _ => return (format!("array<u32, {}>", cell.len()), format!("array({all})")),
    };
    (name.to_owned(), value)
}
