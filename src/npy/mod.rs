//! numpy's files as plain bytes: little-endian and in C order in memory, whatever they are on disk.

mod archive;
mod header;
mod layout;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use self::layout::{Layout, dtype_name};
use crate::cli::split_around;

pub struct Array {
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

/// Where an array is: `FILE.npy`, `FILE.npz` or `FILE.npz:MEMBER`.
pub struct Location<'a> {
    pub path: &'a Path,
    pub member: Option<String>,
}

impl<'a> Location<'a> {
    /// A file whose own name has `.npz:` in it is taken whole.
    pub fn parse(text: &'a OsStr) -> Self {
        let whole = Self { path: Path::new(text), member: None };
        let bytes = text.as_encoded_bytes();
        let colon = (0..bytes.len()).find(|&at| bytes[at] == b':' && has_suffix(&bytes[..at], ".npz"));
        match colon.and_then(|colon| split_around(text, colon)) {
            Some((path, member)) if !whole.path.exists() => {
                Self { path: Path::new(path), member: Some(member.to_string_lossy().into_owned()) }
            }
            _ => whole,
        }
    }

    /// Whether the name alone says that it is one of numpy's files.
    pub fn has_extension(&self) -> bool {
        [".npy", ".npz"].iter().any(|suffix| has_suffix(self.path.as_os_str().as_encoded_bytes(), suffix))
    }

    /// Whether it is a regular file that holds an archive. As in numpy, the contents decide and not the name.
    pub fn is_archive(&self) -> bool {
        let mut start = [0; archive::MAGIC.len()];
        self.path.is_file()
            && File::open(self.path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == archive::MAGIC
    }

    /// `name` is what the array is for, which picks a member of an archive if none was named.
    pub fn read(&self, name: &str) -> Result<Array> {
        if self.member.is_some() || self.is_archive() {
            return archive::read(self.path, self.member.as_deref(), name);
        }
        let file = File::open(self.path)?;
        let size = file.metadata()?.len();
        Array::from_reader(&mut BufReader::new(file), size)
    }
}

fn has_suffix(name: &[u8], suffix: &str) -> bool {
    name[name.len().saturating_sub(suffix.len())..].eq_ignore_ascii_case(suffix.as_bytes())
}

impl Array {
    /// Reads a `.npy` file of `size` bytes; 0 stands for a size that is not known.
    fn from_reader(reader: &mut impl Read, size: u64) -> Result<Self> {
        let (layout, is_fortran) = header::read(reader)?;
        let expected = layout.byte_len().context("its shape overflows the address space")?;
        // Reserved by the file's real length, since the header may lie.
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(expected.min(size as usize)).context("it does not fit in memory")?;
        reader.take(expected as u64).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() == expected,
            "the file is truncated: its header promises {expected} bytes of data, but it holds {}",
            bytes.len()
        );
        layout.swap_big_endian(&mut bytes);
        Ok(Self { bytes: if is_fortran { layout.fortran_to_c(&bytes) } else { bytes }, layout })
    }

    /// The array as a `.npy` file.
    pub fn into_file(mut self) -> Contents {
        self.layout.swap_big_endian(&mut self.bytes);
        vec![header::format(&self.layout), self.bytes]
    }
}

/// The bytes of a file, in pieces, so that a header needs no copy of the data behind it.
pub type Contents = Vec<Vec<u8>>;
