//! Lays out the parameter block, with only the words that a shader reads.

use std::fmt::Write;

use gpu_lang::ir::KernelParam;
use rustc_hash::FxHashMap;

use super::identifier;
use crate::Word;

pub(super) struct Parameters<'a> {
    params: &'a [KernelParam],
    /// The first number that no array's name has.
    first_number: usize,
    words: Vec<Word>,
    names: FxHashMap<Word, String>,
    /// The parameters that are indexed, which come first: their members, and their words.
    arrays: (String, Vec<Word>),
}

impl<'a> Parameters<'a> {
    pub fn new(params: &'a [KernelParam], first_number: usize) -> Self {
        Self { params, first_number, words: Vec::new(), names: FxHashMap::default(), arrays: Default::default() }
    }

    /// The member that holds `word`.
    pub fn member(&mut self, word: Word) -> &str {
        self.names.entry(word).or_insert_with(|| {
            let axis = |axis: u8| ["x", "y", "z"][usize::from(axis)];
            self.words.push(word);
            match word {
                Word::Argument { param, .. } => {
                    identifier(&self.params[param as usize].name, self.first_number + self.words.len())
                }
                Word::ViewOffset { view, .. } => format!("offset{view}"),
                Word::SegmentTag(segment) => format!("{segment:?}_tag").to_lowercase(),
                Word::GridDim(along) => format!("grid_{}", axis(along)),
                Word::FirstBlock(along) => format!("first_block_{}", axis(along)),
                Word::DispatchWidth => "dispatch_width".to_owned(),
                Word::Zero => "zero".to_owned(),
            }
        })
    }

    /// Adds all of a parameter as an array of `vec4`.
    pub fn add_whole(&mut self, param: u32, name: &str, ty: &str) {
        let size = self.params[param as usize].size;
        let _ = writeln!(self.arrays.0, "    {name}: {ty},");
        let offsets = (0..size.max(1).next_multiple_of(16)).step_by(4);
        self.arrays.1.extend(offsets.map(|offset| Word::of_argument(param, size, offset)));
    }

    /// Whether any member is indexed. Immediate data may not be, where threads differ.
    pub fn has_arrays(&self) -> bool {
        !self.arrays.1.is_empty()
    }

    /// The struct's members, and its words up to a multiple of 16 bytes.
    pub fn finish(&self) -> (String, Vec<Word>) {
        let (mut members, mut words) = self.arrays.clone();
        words.extend(&self.words);
        for word in &self.words {
            let _ = writeln!(members, "    {}: u32,", self.names[word]);
        }
        words.resize(words.len().next_multiple_of(4), Word::Zero);
        (members, words)
    }
}
