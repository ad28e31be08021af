//! The kernel cache that the backends share.

#[cfg(not(target_family = "wasm"))]
mod disk;

use std::path::{Path, PathBuf};

#[cfg(not(target_family = "wasm"))]
use gpu_source::internal::io_error;
use gpu_source::{Artifact, Dependency, Digest, Error, Interface, Result, Source};
use serde::{Deserialize, Serialize};

use crate::support::setting;

const DEFAULT_LIMIT_MIB: u64 = 1024;

/// A folder of compiled kernels, private to the user and bounded in size.
///
/// It is disposable: a missing, damaged, foreign or read-only entry or folder only costs a compile.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cache {
    folder: Option<PathBuf>,
    limit: u64,
    enabled: bool,
}

#[derive(Serialize, Deserialize)]
struct Header {
    interface: Interface,
    dependencies: Vec<Dependency>,
}

impl Cache {
    /// The cache that `GPU_CACHE`, `GPU_CACHE_DIR` and `GPU_CACHE_MAX_MB` describe. By default it is
    /// `gpu-rt` in the user's cache folder.
    pub fn from_env() -> Result<Self> {
        let enabled = match setting::<String>("GPU_CACHE", "text")?.as_deref() {
            None | Some("on" | "1") => true,
            Some("off" | "0") => false,
            Some(other) => {
                return Err(Error::InvalidInput(format!("GPU_CACHE is `{other}`, but must be `on` or `off`")));
            }
        };
        let limit: u64 = setting("GPU_CACHE_MAX_MB", "a whole number of MiB")?.unwrap_or(DEFAULT_LIMIT_MIB);
        let folder = std::env::var_os("GPU_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        #[cfg(not(target_family = "wasm"))]
        let folder = folder.or_else(|| Some(dirs::cache_dir()?.join("gpu-rt")));
        Ok(Self { folder, limit: limit.saturating_mul(1 << 20), enabled })
    }

    /// A cache in `folder`, which is created when the first kernel is stored.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), limit: DEFAULT_LIMIT_MIB << 20, enabled: true }
    }

    /// No cache: a device that has a compiler uses it for every module that it has not yet loaded.
    pub fn off() -> Self {
        Self { folder: None, limit: 0, enabled: false }
    }

    /// Bounds the size. The entries used longest ago go first.
    #[must_use]
    pub fn limit(mut self, bytes: u64) -> Self {
        self.limit = bytes;
        self
    }

    /// The folder, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The bytes that its entries take up.
    #[cfg(not(target_family = "wasm"))]
    pub fn size(&self) -> Result<u64> {
        self.path().map_or(Ok(0), |folder| disk::size(folder).map_err(|cause| io_error(folder, cause)))
    }

    /// Deletes every entry, and nothing else that is in the folder.
    #[cfg(not(target_family = "wasm"))]
    pub fn clear(&self) -> Result<()> {
        self.path().map_or(Ok(()), |folder| disk::trim(folder, 0).map_err(|cause| io_error(folder, cause)))
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// The artifact under `key`, if every file that it was compiled from is unchanged.
    pub(crate) fn load_artifact(&self, key: Digest, source: &Source) -> Option<(Artifact, Vec<Dependency>)> {
        let mut bytes = load_cached(self, key)?;
        let (Header { interface, dependencies }, code) = postcard::take_from_bytes(&bytes).ok()?;
        let header_end = bytes.len() - code.len();
        let is_current = dependencies.iter().all(|dependency| dependency.is_current(source));
        is_current.then(|| (Artifact { interface, code: bytes.split_off(header_end) }, dependencies))
    }

    pub(crate) fn store_artifact(&self, key: Digest, artifact: &Artifact, dependencies: &[Dependency]) {
        let header = Header { interface: artifact.interface.clone(), dependencies: dependencies.to_vec() };
        if let Ok(header) = postcard::to_stdvec(&header) {
            store_cached(self, key, &[&header[..], &artifact.code].concat());
        }
    }
}

/// The bytes stored under `key`, if they are there and whole.
#[cfg_attr(target_family = "wasm", allow(unused_variables))]
pub fn load_cached(cache: &Cache, key: Digest) -> Option<Vec<u8>> {
    #[cfg(not(target_family = "wasm"))]
    if let Some(folder) = cache.path().filter(|_| cache.enabled) {
        return disk::load(folder, key);
    }
    None
}

/// Stores `bytes` under `key`, if the folder allows it.
#[cfg_attr(target_family = "wasm", allow(unused_variables))]
pub fn store_cached(cache: &Cache, key: Digest, bytes: &[u8]) {
    #[cfg(not(target_family = "wasm"))]
    if let Some(folder) = cache.path().filter(|_| cache.enabled) {
        // The caller has its result already; failing to keep it only costs a later compile.
        let _ = disk::store(folder, key, bytes).and_then(|()| disk::trim(folder, cache.limit));
    }
}
