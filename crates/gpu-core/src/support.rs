//! Small helpers that the runtime and the backends both use.

use std::fmt;

pub use gpu_source::lock;
use gpu_source::{Error, Result};

/// Deals runs of bytes and their addresses into groups of at most `limit` bytes, cutting them where need be.
pub fn pieces<'a>(runs: &[(u64, &'a [u8])], limit: usize) -> Vec<Vec<(u64, &'a [u8])>> {
    let mut groups = Vec::<Vec<_>>::new();
    let mut room = 0;
    for &(mut address, mut rest) in runs {
        while !rest.is_empty() {
            if room == 0 {
                groups.push(Vec::new());
                room = limit;
            }
            let (part, after) = rest.split_at(rest.len().min(room));
            if let Some(group) = groups.last_mut() {
                group.push((address, part));
            }
            address += part.len() as u64;
            room -= part.len();
            rest = after;
        }
    }
    groups
}

/// Reads a numeric setting from the environment. An empty variable counts as unset.
pub fn setting<T: std::str::FromStr>(name: &str, expected: &str) -> Result<Option<T>> {
    let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let text = text.to_string_lossy();
    let invalid = |_| Error::InvalidInput(format!("{name} is `{text}`, but must be {expected}"));
    text.trim().parse().map(Some).map_err(invalid)
}

pub(crate) fn byte_len<T>(count: usize) -> Result<usize> {
    const { assert!(size_of::<T>() > 0, "a buffer's elements cannot be zero-sized") };
    let bytes = count.checked_mul(size_of::<T>()).filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes.ok_or(Error::SizeOverflow { count, element_size: size_of::<T>() })
}

pub(crate) fn same_len(source_len: usize, destination_len: usize) -> Result<()> {
    if source_len == destination_len { Ok(()) } else { Err(Error::SizeMismatch { source_len, destination_len }) }
}

/// Runs blocking work on a thread of its own, or in place where there are no threads.
pub async fn in_background<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    if cfg!(target_family = "wasm") {
        return work();
    }
    let (sender, receiver) = futures_channel::oneshot::channel();
    let thread = std::thread::Builder::new().name("gpu-background".to_owned());
    let failed = |cause: &dyn fmt::Display| Error::System(format!("a background thread failed: {cause}"));
    thread.spawn(move || drop(sender.send(work()))).map_err(|cause| failed(&cause))?;
    receiver.await.map_err(|cause| failed(&cause))?
}
