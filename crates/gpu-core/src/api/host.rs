//! Staging buffers on the host, and the transfers that own them while a copy is in flight.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use gpu_source::{Error, Result};

use super::Gpu;
use crate::backend::HostMemory;
use crate::memory::Counted;
use crate::order::Stamp;
use crate::support::byte_len;

/// Host memory for queued copies. It dereferences to a slice.
///
/// One from [`Gpu::host_buffer`] is pinned on CUDA, so its copies run at the bus's speed and
/// overlap with the host. One made from a `Vec` keeps that vector's pageable memory.
pub struct HostBuffer<T>(Storage<T>);

enum Storage<T> {
    Pageable(Vec<T>),
    Pinned { memory: Box<dyn HostMemory>, len: usize, _counted: Counted },
}

impl<T: Pod> HostBuffer<T> {
    pub(crate) fn allocate(gpu: &Gpu, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= 4096, "pinned memory is aligned to a page") };
        let bytes = byte_len::<T>(len)?;
        let pinned = if bytes == 0 { None } else { gpu.timeline().device.allocate_host(bytes)? };
        Ok(Self(match pinned {
            Some(memory) => Storage::Pinned { memory, len, _counted: gpu.handles().pinned_buffers.add() },
            None => Storage::Pageable(bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { bytes })?),
        }))
    }

    /// Whether the memory is pinned.
    pub fn is_pinned(&self) -> bool {
        matches!(self.0, Storage::Pinned { .. })
    }

    /// Returns the elements, copying them only if the memory is pinned.
    pub fn into_vec(self) -> Vec<T> {
        match self.0 {
            Storage::Pageable(elements) => elements,
            Storage::Pinned { .. } => self.to_vec(),
        }
    }
}

/// Adopts the vector's memory without a copy.
impl<T: Pod> From<Vec<T>> for HostBuffer<T> {
    fn from(elements: Vec<T>) -> Self {
        Self(Storage::Pageable(elements))
    }
}

impl<T: Pod> Deref for HostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Pageable(elements) => elements,
            // SAFETY: the memory is aligned, initialised and `len` long, and no copy is using it:
            // a transfer hands the buffer back only once its copy is done.
            Storage::Pinned { memory, len, .. } => unsafe {
                std::slice::from_raw_parts(memory.as_ptr().as_ptr().cast(), *len)
            },
        }
    }
}

impl<T: Pod> DerefMut for HostBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Storage::Pageable(elements) => elements,
            // SAFETY: as in `deref`, and this buffer is the memory's only owner.
            Storage::Pinned { memory, len, .. } => unsafe {
                std::slice::from_raw_parts_mut(memory.as_ptr().as_ptr().cast(), *len)
            },
        }
    }
}

impl<T: Pod> fmt::Debug for HostBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostBuffer<{}>[{}]", std::any::type_name::<T>(), self.len())
    }
}

/// A copy in flight, and the owner of its [`HostBuffer`].
///
/// Dropping it does not wait or cancel: the buffer is freed when the copy is done.
#[derive(Debug)]
pub struct Transfer<T: Pod> {
    gpu: Gpu,
    stamp: Stamp,
    /// Present until a wait hands it back.
    host: Option<HostBuffer<T>>,
}

impl<T: Pod> Transfer<T> {
    pub(crate) fn new(gpu: &Gpu, host: HostBuffer<T>, queued: Result<Stamp>) -> Result<Self, Rejected<T>> {
        match queued {
            Ok(stamp) => Ok(Self { gpu: gpu.clone(), stamp, host: Some(host) }),
            Err(error) => Err(Rejected { error, host }),
        }
    }

    /// Blocks until the copy is done, and hands the buffer back.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(self) -> Result<HostBuffer<T>> {
        self.gpu.timeline().wait_for([self.stamp])?;
        Ok(self.finish())
    }

    /// Completes when the copy is done, and hands the buffer back.
    pub async fn wait_async(self) -> Result<HostBuffer<T>> {
        self.gpu.timeline().wait_for_async(vec![self.stamp]).await?;
        Ok(self.finish())
    }

    fn finish(mut self) -> HostBuffer<T> {
        self.host.take().unwrap_or_else(|| Vec::new().into())
    }
}

impl<T: Pod> Drop for Transfer<T> {
    fn drop(&mut self) {
        if let Some(host) = self.host.take() {
            self.gpu.timeline().retire([self.stamp], InFlight { _host: host });
        }
    }
}

struct InFlight<T> {
    _host: HostBuffer<T>,
}

// SAFETY: the buffer is only dropped on the other thread, and `Pod` elements have no destructor.
unsafe impl<T: Pod> Send for InFlight<T> {}

/// A transfer that was refused, with the buffer that it would have taken. `?` turns it into an [`Error`].
pub struct Rejected<T> {
    /// Why it was refused.
    pub error: Error,
    /// The buffer, untouched.
    pub host: HostBuffer<T>,
}

impl<T> From<Rejected<T>> for Error {
    fn from(rejected: Rejected<T>) -> Self {
        rejected.error
    }
}

impl<T> fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected").field("error", &self.error).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<T> std::error::Error for Rejected<T> {}
