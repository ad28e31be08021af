//! The header of a `.npy` file, in versions 1 to 3.
//!
//! npyz parses the header's text. It is given the text and not the file, because it lacks the Latin-1 of
//! versions 1 and 2 and what Python 2 wrote, and trusts the header's length, depth and shape. Its writer
//! panics on a header of 64 KiB.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};
use npyz::{NpyHeader, Order};

use super::Layout;

const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST: usize = 1 << 20;
/// The parser recurses, and backtracks at each level.
const DEEPEST: usize = 12;

/// Returns the layout, and whether the data is in Fortran order.
pub(super) fn read(reader: &mut impl Read) -> Result<(Layout, bool)> {
    let mut take = |count: usize| -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reader.take(count as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let start = take(MAGIC.len() + 2)?;
    let (version, length_bytes) = match start.strip_prefix(MAGIC) {
        Some(&[1, _]) => (1, 2),
        Some(&[version @ (2 | 3), _]) => (version, 4),
        Some(&[major, minor]) => bail!("it is a .npy file of the unknown version {major}.{minor}"),
        _ if start.starts_with(super::archive::MAGIC) => bail!("an archive such as .npz has to be a regular file"),
        _ => bail!("it is not a .npy file"),
    };
    let length = take(length_bytes)?.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    ensure!(length <= LONGEST, "its header of {length} bytes is over the limit of {LONGEST}");
    let bytes = take(length)?;
    ensure!(bytes.len() == length && length > 0, "the file is truncated inside its header");
    let text = if version == 3 {
        String::from_utf8(bytes).context("its header is not UTF-8")?
    } else {
        bytes.into_iter().map(char::from).collect()
    };

    let text = modernise(&text)?;
    let framed = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let header = NpyHeader::from_reader(&framed[..]).map_err(|cause| {
        anyhow!("its header is malformed: {}", cause.to_string().lines().last().unwrap_or_default().trim())
    })?;
    ensure!(!header.uses_pickled_array(), "it holds Python objects, not numbers");
    Ok((Layout::new(header.dtype(), header.shape().to_vec())?, header.order() == Order::Fortran))
}

/// Drops the `L` that Python 2 put after a length, spells the native byte order out, and checks the limits.
fn modernise(text: &str) -> Result<String> {
    let mut out = String::new();
    let mut quote = None;
    let mut depth = 0usize;
    let mut number = 0u64;
    let mut elements = 1u64;
    let mut chars = text.trim().chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some(_), '\\') => {
                out.push(c);
                out.extend(chars.next());
                continue;
            }
            // A field's name follows a `(`, and keeps its `=`.
            (Some(open), '=') if out.strip_suffix(open).is_some_and(|before| !before.ends_with('(')) => {
                out.push('<');
                continue;
            }
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, 'L') if out.ends_with(|last: char| last.is_ascii_digit()) => continue,
            (None, '0'..='9') => number = number.saturating_mul(10).saturating_add(c as u64 - '0' as u64),
            (None, '(' | '[' | '{') => {
                depth += 1;
                elements = 1;
            }
            (None, ',' | ')' | ']' | '}') => {
                elements = elements
                    .checked_mul(std::mem::take(&mut number).max(1))
                    .filter(|&count| count < 1 << 62)
                    .context("its shape overflows the address space")?;
                depth = depth.saturating_sub(usize::from(c != ','));
            }
            _ => {}
        }
        ensure!(depth <= DEEPEST, "its header nests deeper than the limit of {DEEPEST}");
        out.push(c);
    }
    Ok(out + "\n")
}

pub(super) fn format(layout: &Layout) -> Vec<u8> {
    let shape: String = layout.shape().iter().map(|extent| format!("{extent}, ")).collect();
    let text = format!("{{'descr': {}, 'fortran_order': False, 'shape': ({shape}), }}", layout.dtype().descr());
    let (version, length_bytes) = match text.len() {
        _ if !text.is_ascii() => (3, 4),
        ..65_000 => (1, 2),
        _ => (2, 4),
    };
    // The data starts at a multiple of 64.
    let prefix = MAGIC.len() + 2 + length_bytes;
    let length = (prefix + text.len() + 1).next_multiple_of(64) - prefix;
    let padding = " ".repeat(length - text.len() - 1);
    [MAGIC, &[version, 0], &length.to_le_bytes()[..length_bytes], text.as_bytes(), padding.as_bytes(), b"\n"].concat()
}
