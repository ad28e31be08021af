//! `.npy` files as plain bytes: little-endian and in C order in memory, whatever they are on disk.

mod header;
mod layout;

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use self::layout::Layout;

pub struct Array {
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let file_len = file.metadata()?.len();
        let mut reader = BufReader::new(file);
        let (layout, is_fortran) = header::read(&mut reader)?;
        let expected = layout.byte_len().context("its shape overflows the address space")?;
        // Reserved by the file's real length, since the header may lie.
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(expected.min(file_len as usize)).context("it does not fit in memory")?;
        reader.take(expected as u64).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() == expected,
            "the file is truncated: its header promises {expected} bytes of data, but it holds {}",
            bytes.len()
        );
        layout.swap_big_endian(&mut bytes);
        Ok(Self { bytes: if is_fortran { layout.fortran_to_c(&bytes) } else { bytes }, layout })
    }

    /// Replaces a file in one step, so that a failure leaves the old one whole.
    pub fn write(mut self, path: &Path) -> Result<()> {
        self.layout.swap_big_endian(&mut self.bytes);
        let header = header::format(&self.layout);
        let fill = |file: &mut File| file.write_all(&header).and_then(|()| file.write_all(&self.bytes));
        let existing = path.symlink_metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(fill(&mut File::create(path)?)?);
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder
            .permissions(existing.map_or(std::os::unix::fs::PermissionsExt::from_mode(0o666), |old| old.permissions()));
        let mut partial = builder.tempfile_in(folder_of(path)).map_err(|error| std::io::Error::from(error.kind()))?;
        fill(partial.as_file_mut())?;
        partial.persist(path)?;
        Ok(())
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
