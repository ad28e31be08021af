//! Reads just enough of PTX to find its integer instructions and grid-wide syncs, and hands PTX back to NVRTC's assembler.

use std::fmt::Write;

/// Whether the kernel `symbol`, or a function that it calls, waits for the whole grid. Such code finds its barrier
/// through a register that only a cooperative launch sets.
pub(super) fn syncs_grid(ptx: &str, symbol: &str) -> bool {
    const REGISTER: &str = "%envreg";
    if !ptx.contains(REGISTER) {
        return false;
    }
    // Only a function's closing brace starts a line and stands alone on it.
    let mut unvisited = Vec::from_iter(ptx.split("\n}\n").filter_map(|text| {
        let (head, body) = text.split_once("\n{\n")?;
        let start = head.rfind(".entry").max(head.rfind(".func"))?;
        Some((&head[start..], body))
    }));
    let words = |text| str::split(text, |letter: char| !letter.is_alphanumeric() && !"_$".contains(letter));
    let mut called = vec![symbol];
    while let Some(name) = called.pop() {
        let Some(index) = unvisited.iter().position(|(head, _)| words(head).any(|word| word == name)) else { continue };
        let (_, body) = unvisited.swap_remove(index);
        if body.contains(REGISTER) {
            return true;
        }
        called.extend(body.split("call").skip(1).flat_map(|rest| words(rest.split(';').next().unwrap_or(rest))));
        called.retain(|word| !word.is_empty());
    }
    false
}

/// An instruction on 16-bit or 32-bit integers.
pub(super) struct Instruction<'p> {
    /// What comes before the first dot, such as `neg`.
    pub(super) opcode: &'p str,
    pub(super) bits: u32,
    pub(super) is_signed: bool,
    pub(super) is_predicated: bool,
    pub(super) result: &'p str,
    pub(super) sources: Vec<&'p str>,
    /// Where the opcode starts in its statement.
    pub(super) start: usize,
}

impl<'p> Instruction<'p> {
    /// `statement` runs from one semicolon to the next, so labels, braces and comments may come first.
    pub(super) fn parse(statement: &'p str) -> Option<Self> {
        let code = statement.strip_suffix(';')?.lines().map(|line| line.split("//").next().unwrap_or(line));
        let is_separator = |letter: char| letter.is_whitespace() || ",{}:".contains(letter);
        let words: Vec<_> = code.flat_map(|line| line.split(is_separator)).filter(|word| !word.is_empty()).collect();
        // Operands such as `%tid.x` have dots too, but none ends in a type.
        let typed = |(index, word): (usize, &&'p str)| {
            let (opcode, modifiers) = word.split_once('.')?;
            let (bits, is_signed) = modifiers.split('.').find_map(integer_type)?;
            Some((index, opcode, bits, is_signed))
        };
        let (index, opcode, bits, is_signed) = words.iter().enumerate().rev().find_map(typed)?;
        let (&result, sources) = words[index + 1..].split_first()?;
        Some(Self {
            opcode,
            bits,
            is_signed,
            is_predicated: words[..index].iter().any(|word| word.starts_with('@')),
            result,
            sources: sources.to_vec(),
            start: words[index].as_ptr().addr() - statement.as_ptr().addr(),
        })
    }
}

/// The width of a type, and whether it is signed.
fn integer_type(modifier: &str) -> Option<(u32, bool)> {
    match modifier {
        "s16" => Some((16, true)),
        "s32" => Some((32, true)),
        "u16" | "b16" => Some((16, false)),
        "u32" | "b32" => Some((32, false)),
        _ => None,
    }
}

/// Divides a module into its statements, in one group for each function.
pub(super) fn functions(ptx: &str) -> Vec<Vec<&str>> {
    let mut functions = vec![Vec::new()];
    for statement in ptx.split_inclusive(';') {
        match functions.last_mut() {
            Some(current) if !statement.contains(".entry ") && !statement.contains(".func ") => current.push(statement),
            _ => functions.push(vec![statement]),
        }
    }
    functions
}

/// A CUDA source that NVRTC compiles to the module `ptx`, which NVRTC itself wrote for the same target.
///
/// NVRTC has an assembler but no call that takes PTX. So the module goes in as inline assembly.
pub(super) fn as_source(ptx: &str) -> Option<String> {
    // NVRTC writes the version and the target again.
    let (_, body) = ptx.trim_end_matches('\0').split_once(".address_size 64")?;
    let mut literal = String::new();
    for byte in body.bytes() {
        match byte {
            b' '..=b'~' if !b"\"\\?".contains(&byte) => literal.push(byte.into()),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    Some(format!("#define MODULE \"{literal}\"\n{}", include_str!("assemble.cu")))
}
