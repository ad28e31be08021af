//! Buffers in host memory.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpu_core::backend::Memory;
use gpu_core::internal::memory_info;
use gpu_core::{Error, MemoryInfo, Result};
use sysinfo::{MemoryRefreshKind, System};

use super::fence::{self, GAP};
use super::heap::Heap;
use super::mapping::{GUARD_BYTES, Mapping};

/// From this size on a buffer has pages of its own, which the system zeroes as they are touched.
const MAPPED_BYTES: usize = 1 << 20;
/// Below this size a request is not worth comparing with the host's memory.
const LARGE_BYTES: usize = 64 << 20;

const HUGE_PAGE: usize = 2 << 20;

static LARGEST: AtomicU64 = AtomicU64::new(0);

/// The size of the largest buffer that has been allocated, if that is large.
pub(super) fn largest() -> u64 {
    LARGEST.load(Relaxed)
}

/// Which of a launch's buffers are better written past the caches: the large ones, if together they
/// are too large for the last cache. An argument that is no buffer has the length `usize::MAX`.
pub(super) fn streamed(lengths: &[usize]) -> u64 {
    let buffers =
        || lengths.iter().take(64).enumerate().filter(|(_, bytes)| (MAPPED_BYTES..usize::MAX).contains(bytes));
    let total: usize = buffers().map(|(_, bytes)| bytes).sum();
    if total == 0 || total < last_cache_bytes() {
        return 0;
    }
    buffers().filter(|(_, bytes)| **bytes >= last_cache_bytes() / 4).map(|(index, _)| 1 << index).sum()
}

/// The size of one last-level cache, or a usual one if the system does not say.
fn last_cache_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    let kibibytes = || {
        std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index3/size")
            .ok()?
            .trim()
            .strip_suffix('K')?
            .parse()
            .ok()
    };
    *BYTES.get_or_init(|| kibibytes().filter(|&size: &usize| size > 0).map_or(32 << 20, |size| size << 10))
}

/// The host's memory, or the share of it that this process's cgroup may use.
pub(super) fn info() -> MemoryInfo {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let free = system.available_memory();
    let total = system.total_memory();
    match system.cgroup_limits().filter(|limits| limits.total_memory < total) {
        Some(limits) => memory_info(free.min(limits.total_memory.saturating_sub(limits.rss)), limits.total_memory),
        None => memory_info(free, total),
    }
}

/// The memory is all zero, and has room for [fences](fence).
pub(super) fn allocate(heap: &Heap, bytes: usize) -> Result<Box<dyn Memory>> {
    static TOTAL: OnceLock<u64> = OnceLock::new();
    // The system would promise more than it has, and kill the process when that was touched.
    let is_impossible = bytes >= LARGE_BYTES && (1..bytes as u64).contains(TOTAL.get_or_init(|| info().total));
    let memory: Option<Box<dyn Memory>> = match bytes {
        _ if is_impossible => None,
        MAPPED_BYTES.. => Pages::new(bytes).map(|pages| Box::new(pages) as _),
        _ => heap.allocate(bytes).map(|slot| Box::new(slot) as _),
    };
    memory.ok_or(Error::OutOfMemory { bytes })
}

/// A buffer with a mapping of its own, in which it starts just past the start of a huge page. Guards fill the rest.
struct Pages {
    mapping: Mapping,
    offset: usize,
    capacity: usize,
}

impl Pages {
    fn new(bytes: usize) -> Option<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        // Buffers that start alike put the same element of each in the same set of every cache.
        let stagger = GAP + (COUNT.fetch_add(1, Relaxed) % 8) as usize * ((8 << 10) + 512);
        let needed = bytes.checked_add(stagger + 2 * GAP)?.checked_next_multiple_of(GUARD_BYTES)?;
        // A last huge page that would be mostly empty is left to small ones.
        let huge = needed.checked_add(HUGE_PAGE / 4)? / HUGE_PAGE * HUGE_PAGE;
        let usable = needed.max(huge);
        let total = usable.checked_add(HUGE_PAGE + 2 * GUARD_BYTES)?;
        let mut mapping = Mapping::new(total)?;
        let start = GUARD_BYTES + mapping.at(GUARD_BYTES).align_offset(HUGE_PAGE);
        mapping.guard(0..start)?;
        mapping.guard(start + usable..total)?;
        mapping.prefer_huge_pages(start..start + huge);
        LARGEST.fetch_max(bytes as u64, Relaxed);
        Some(Self { mapping, offset: start + stagger, capacity: bytes })
    }
}

impl Memory for Pages {
    fn address(&self) -> u64 {
        self.mapping.at(self.offset).expose_provenance() as u64
    }

    fn reuse(&mut self, bytes: usize) {
        assert!(bytes <= self.capacity);
        // SAFETY: the mapping has a gap on each side of the buffer.
        unsafe { fence::raise(self.mapping.at(self.offset), bytes) };
    }
}
