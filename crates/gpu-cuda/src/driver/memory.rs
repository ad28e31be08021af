//! Device memory and pinned host memory.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use gpu_core::backend::{HostMemory, Memory};
use gpu_core::{Error, Result};

use super::api::{OUT_OF_MEMORY, check};
use super::context::Context;

fn check_allocation(status: CUresult, bytes: usize) -> Result<()> {
    if status as u32 == OUT_OF_MEMORY { Err(Error::OutOfMemory { bytes }) } else { check(status, "allocate memory") }
}

pub(super) struct DeviceMemory {
    context: Arc<Context>,
    address: u64,
    /// Whether it is from the stream-ordered allocator, whose free does not wait for the device.
    is_pooled: bool,
}

impl DeviceMemory {
    pub(super) fn new(context: &Arc<Context>, bytes: usize, is_pooled: bool) -> Result<Self> {
        let (_bound, mut address) = (context.bind()?, 0);
        // SAFETY: the out-pointer is valid.
        let status = unsafe {
            match is_pooled {
                true => sys::cuMemAllocAsync(&mut address, bytes, context.idle_stream),
                false => sys::cuMemAlloc_v2(&mut address, bytes),
            }
        };
        check_allocation(status, bytes)?;
        let memory = Self { context: context.clone(), address, is_pooled };
        context.synchronize(context.idle_stream).map(|()| memory)
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        let (Self { context, .. }, address) = (&*self, self.address);
        if !self.is_pooled {
            // SAFETY: the runtime drops memory only once no work uses it.
            return context.free_when_idle("free memory", move || unsafe { sys::cuMemFree_v2(address) });
        }
        // SAFETY: as above. The driver hands memory back to the system only at a wait, and this one is for nothing.
        context.free("free memory", || unsafe {
            let status = sys::cuMemFreeAsync(address, context.idle_stream);
            sys::cuStreamSynchronize(context.idle_stream);
            status
        });
    }
}

pub(super) struct PinnedMemory {
    context: Arc<Context>,
    /// Exposed, so that it can be sent to the thread that frees it.
    address: std::num::NonZeroUsize,
}

impl PinnedMemory {
    pub(super) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let (_bound, mut start) = (context.bind()?, ptr::null_mut());
        // SAFETY: the out-pointer is valid, and exactly what was allocated is zeroed.
        unsafe {
            check_allocation(sys::cuMemHostAlloc(&mut start, bytes, sys::CU_MEMHOSTALLOC_PORTABLE), bytes)?;
            let start = NonNull::new(start.cast::<u8>()).ok_or(Error::OutOfMemory { bytes })?;
            start.write_bytes(0, bytes);
            Ok(Self { context: context.clone(), address: start.expose_provenance() })
        }
    }
}

impl HostMemory for PinnedMemory {
    fn as_ptr(&self) -> NonNull<u8> {
        NonNull::with_exposed_provenance(self.address)
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        let address = self.address.get();
        // SAFETY: the runtime drops memory only once no copy uses it.
        let free = move || unsafe { sys::cuMemFreeHost(ptr::with_exposed_provenance_mut(address)) };
        self.context.free_when_idle("free pinned memory", free);
    }
}
