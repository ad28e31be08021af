//! A file that is mapped into memory, so that its weights take none until they are read, and none once they have been.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use memmap2::Mmap;
use prost::bytes::Bytes;

pub(crate) struct Mapping {
    path: PathBuf,
    file: File,
    modified: Option<SystemTime>,
    map: Mmap,
}

struct Owner(Arc<Mapping>);

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.0.map
    }
}

impl Mapping {
    pub(crate) fn open(path: &Path) -> io::Result<Arc<Self>> {
        let file = File::open(path)?;
        let modified = file.metadata()?.modified().ok();
        // SAFETY: the bytes are only read, as numbers that may have any value. `check` comes before each pass over
        // them, so only a write to the file during such a pass could disturb it, as the manual says.
        let map = unsafe { Mmap::map(&file) }?;
        Ok(Arc::new(Self { path: path.to_owned(), file, modified, map }))
    }

    pub(crate) fn bytes(self: &Arc<Self>) -> Bytes {
        Bytes::from_owner(Owner(self.clone()))
    }

    /// Fails if the file has been written to since it was mapped. One that was replaced or removed still serves.
    pub(crate) fn check(&self) -> crate::Result<()> {
        let metadata = self.file.metadata().map_err(|cause| gpu_core::internal::io_error(&self.path, cause))?;
        if metadata.len() == self.map.len() as u64 && metadata.modified().ok() == self.modified {
            return Ok(());
        }
        Err(crate::Error::Malformed(format!("{} has changed since it was loaded; load it again", self.path.display())))
    }

    /// Gives the pages of some of its bytes back to the system, which reads them again if they are touched.
    pub(crate) fn release(&self, bytes: &[u8]) {
        let Some(offset) = bytes.as_ptr().addr().checked_sub(self.map.as_ptr().addr()) else { return };
        if offset + bytes.len() <= self.map.len() {
            // SAFETY: the range is in a read-only mapping of a file, so its contents come back unchanged.
            #[cfg(unix)]
            let _ = unsafe { self.map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, offset, bytes.len()) };
        }
    }
}
