//! What an installed NVRTC can do. Loading it takes longer than a cache hit, so the answer is kept.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gpu_core::Cache;
use gpu_core::backend::Digest;
use gpu_core::internal::{load_cached, store_cached};

use super::library::Library;
use super::locate;
use crate::target::Version;

#[derive(Debug)]
pub(super) struct Install {
    pub(super) path: PathBuf,
    pub(super) version: Version,
    /// The compute capabilities that it can target, in rising order.
    pub(super) capabilities: Vec<u32>,
    pub(super) header_dirs: Vec<PathBuf>,
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl Install {
    pub(super) fn probe(path: &Path, cache: &Cache) -> Result<Self, String> {
        let key = stamp(path).map(|stamp| Digest::of(format!("nvrtc {path:?} {stamp:?}")));
        let kept = key.and_then(|key| load_cached(cache, key)).unwrap_or_default();
        let words: Vec<_> = kept.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let (version, capabilities) = match &words[..] {
            [major, minor, capabilities @ ..] => ((*major, *minor), capabilities.to_vec()),
            _ => {
                let Library { version, capabilities, .. } = Library::load(path)?;
                let words = [version.0, version.1].into_iter().chain(capabilities.iter().copied());
                key.inspect(|&key| store_cached(cache, key, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>()));
                (*version, capabilities.clone())
            }
        };
        Ok(Self { path: path.to_owned(), version, capabilities, header_dirs: locate::headers(path) })
    }

    /// A patch release keeps its version number, and headers are upgraded apart from the library.
    pub(super) fn digest(&self) -> Digest {
        let landmarks = self
            .header_dirs
            .iter()
            .flat_map(|folder| ["cuda_fp16.h", "cuda/std/version"].map(|name| folder.join(name)));
        let stamps: Vec<_> = landmarks.chain([self.path.clone()]).map(|file| stamp(&file)).collect();
        Digest::of(format!("{self:?} {stamps:?}"))
    }
}
