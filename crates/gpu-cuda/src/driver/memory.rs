//! Device memory and pinned host memory.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use gpu_core::backend::{HostMemory, Memory};
use gpu_core::{Error, Result};

use super::api::{OUT_OF_MEMORY, SUCCESS, check};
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
        let _bound = context.bind()?;
        let mut address = 0;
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
        let Self { context, .. } = &*self;
        let address = self.address;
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
    /// Present if the memory is the process's own, and the driver only registered it.
    layout: Option<Layout>,
}

impl PinnedMemory {
    pub(super) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let _bound = context.bind()?;
        let mut start = ptr::null_mut();
        // SAFETY: the out-pointer is valid, and exactly what was allocated is zeroed.
        unsafe {
            check_allocation(sys::cuMemHostAlloc(&mut start, bytes, sys::CU_MEMHOSTALLOC_PORTABLE), bytes)?;
            let start = NonNull::new(start.cast::<u8>()).ok_or(Error::OutOfMemory { bytes })?;
            start.write_bytes(0, bytes);
            Ok(Self { context: context.clone(), address: start.expose_provenance(), layout: None })
        }
    }

    /// Pins whole huge pages. The driver's own allocation takes twice as long, and holds a lock meanwhile.
    pub(super) fn of_huge_pages(context: &Arc<Context>, bytes: std::num::NonZeroUsize) -> Result<Self> {
        let _bound = context.bind()?;
        let bytes = bytes.get();
        let layout = Layout::from_size_align(bytes, 2 << 20).map_err(|_| Error::OutOfMemory { bytes })?;
        // SAFETY: the size is not zero, each call covers exactly what was allocated, and the advice changes no contents.
        unsafe {
            let start = NonNull::new(alloc::alloc(layout)).ok_or(Error::OutOfMemory { bytes })?;
            #[cfg(target_os = "linux")]
            libc::madvise(start.as_ptr().cast(), bytes, libc::MADV_HUGEPAGE);
            start.write_bytes(0, bytes);
            if sys::cuMemHostRegister_v2(start.as_ptr().cast(), bytes, 0) as u32 == SUCCESS {
                return Ok(Self { context: context.clone(), address: start.expose_provenance(), layout: Some(layout) });
            }
            alloc::dealloc(start.as_ptr(), layout);
        }
        Self::new(context, bytes)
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
        let layout = self.layout;
        // SAFETY: the runtime drops memory only once no copy uses it, and it goes back the way it came.
        let free = move || unsafe {
            let start = ptr::with_exposed_provenance_mut(address);
            let Some(layout) = layout else { return sys::cuMemFreeHost(start) };
            let status = sys::cuMemHostUnregister(start);
            if status as u32 == SUCCESS {
                alloc::dealloc(start.cast(), layout);
            }
            status
        };
        self.context.free_when_idle("free pinned memory", free);
    }
}
