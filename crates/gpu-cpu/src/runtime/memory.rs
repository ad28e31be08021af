//! Buffers in host memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::OnceLock;

use gpu_core::backend::Memory;
use gpu_core::{Error, MemoryInfo, Result};
use sysinfo::{MemoryRefreshKind, System};

use super::mapping::Mapping;

/// From this size on a buffer has pages of its own, which the system zeroes as they are touched.
const MAPPED_BYTES: usize = 1 << 20;
/// Below this size a request is not worth comparing with the host's memory.
const LARGE_BYTES: usize = 64 << 20;

/// The host's memory, or the share of it that this process's cgroup may use.
pub(super) fn info() -> MemoryInfo {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let (free, total) = (system.available_memory(), system.total_memory());
    match system.cgroup_limits().filter(|limits| limits.total_memory < total) {
        Some(limits) => MemoryInfo::new(free.min(limits.total_memory.saturating_sub(limits.rss)), limits.total_memory),
        None => MemoryInfo::new(free, total),
    }
}

pub(super) fn allocate(bytes: usize, zeroed: bool) -> Result<Box<dyn Memory>> {
    static TOTAL: OnceLock<u64> = OnceLock::new();
    // The system would promise more than it has, and kill the process when that was touched.
    let is_impossible = bytes >= LARGE_BYTES && (1..bytes as u64).contains(TOTAL.get_or_init(|| info().total));
    let memory: Option<Box<dyn Memory>> = match bytes {
        _ if is_impossible => None,
        MAPPED_BYTES.. => Mapping::new(bytes).inspect(Mapping::prefer_huge_pages).map(|mapping| Box::new(mapping) as _),
        _ => Heap::new(bytes, zeroed).map(|heap| Box::new(heap) as _),
    };
    memory.ok_or(Error::OutOfMemory { bytes })
}

impl Memory for Mapping {
    fn address(&self) -> u64 {
        self.at(0).expose_provenance() as u64
    }
}

struct Heap {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the block is plain memory with one owner.
unsafe impl Send for Heap {}
// SAFETY: it hands out only its address.
unsafe impl Sync for Heap {}

impl Heap {
    fn new(bytes: usize, zeroed: bool) -> Option<Self> {
        // A GPU rounds sizes up too, and kernels that read a last vector whole rely on it.
        let layout = Layout::from_size_align(bytes.max(1), 256).ok()?.pad_to_align();
        // SAFETY: the layout's size is not zero.
        let start = unsafe { if zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        Some(Self { start: NonNull::new(start)?, layout })
    }
}

impl Memory for Heap {
    fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}
