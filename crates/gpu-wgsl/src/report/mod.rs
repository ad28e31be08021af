//! The buffer through which shaders print and fail.
//!
//! Word 0 counts the words of the records, and word 1 is the number of the first failure. A record
//! is the number of its values, their [`Kind`]s at two bits each, and their words. The first value
//! points to the format. A record that does not fit is left as one zero word.

use gpu_lang::Place;
use gpu_lang::ir::Module;
use gpu_lang::printf::{Argument, format};

use crate::threads::DIVERGENT_BARRIERS;

pub(crate) const NO_DYNAMIC_SHARED: &str = "the kernel uses dynamic shared memory, and its launch gives none";

/// What a launch fails with if it follows a pointer that leads nowhere.
pub(crate) const STRAY_POINTER: &str = "the kernel followed a pointer that is null, or is not into a live buffer";

/// The format, and the 32 arguments that CUDA allows.
pub(crate) const MAX_VALUES: usize = 33;

/// What kernels said through a [`Binding::Report`](crate::Binding::Report).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// What they printed.
    pub output: Vec<u8>,
    /// Whether they printed more than the buffer holds.
    pub overflowed: bool,
    /// The message of the first failure.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Word,
    Float,
    Wide,
    Double,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Word, Self::Float, Self::Wide, Self::Double];

    /// The words that start a record of such values.
    pub fn header(kinds: &[Self]) -> Vec<u32> {
        let pack = |kinds: &[Self]| kinds.iter().rev().fold(0, |word, kind| word << 2 | *kind as u32);
        std::iter::once(kinds.len() as u32).chain(kinds.chunks(16).map(pack)).collect()
    }
}

/// What a launch fails with if a thread reaches a `Fail` with `message` at `place`.
pub(crate) fn failure(module: &Module, place: Place, message: &str) -> String {
    match message {
        DIVERGENT_BARRIERS | NO_DYNAMIC_SHARED | STRAY_POINTER => message.to_owned(),
        _ => format!("a thread {message} at {}", module.describe(place)),
    }
}

/// Decodes `buffer`. `string` finds the text at an address.
pub(crate) fn read<'a>(buffer: &[u8], failures: &[String], string: impl Fn(u64) -> Option<&'a [u8]>) -> Report {
    let mut words = buffer.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    let used = words.next().unwrap_or(0) as usize;
    let failure = words.next().unwrap_or(0) as usize;
    let mut report = Report { overflowed: used > words.len(), ..Report::default() };
    report.failure =
        failure.checked_sub(1).map(|index| failures.get(index).map_or("a kernel failed", String::as_str).into());
    let mut words = words.take(used);
    while let Some(values) = record(&mut words) {
        if let Some(text) = string(values[0].bits()) {
            format(text, &values[1..], &string, &mut report.output);
        }
    }
    report
}

fn record(words: &mut impl Iterator<Item = u32>) -> Option<Vec<Argument>> {
    let count = Some(words.next()? as usize).filter(|count| (1..=MAX_VALUES).contains(count))?;
    let kinds: Vec<u32> = words.by_ref().take(count.div_ceil(16)).collect();
    let value = |index: usize| {
        let kind = Kind::ALL[(kinds.get(index / 16)? >> (index % 16 * 2) & 3) as usize];
        let low = words.next()?;
        Some(match kind {
            Kind::Word => Argument::Integer(low.into()),
            Kind::Float => Argument::Float(f32::from_bits(low).into()),
            Kind::Wide => Argument::Integer(u64::from(words.next()?) << 32 | u64::from(low)),
            Kind::Double => Argument::Float(f64::from_bits(u64::from(words.next()?) << 32 | u64::from(low))),
        })
    };
    (0..count).map(value).collect()
}
