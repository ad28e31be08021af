//! Anonymous memory mappings.

use std::ops::Range;
use std::ptr::NonNull;

/// The size of a guard, which is a multiple of every page size.
pub(super) const GUARD_BYTES: usize = 64 << 10;

/// Zeroed pages, which take up memory only once they are touched.
pub(super) struct Mapping {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a mapping is plain memory with one owner.
unsafe impl Send for Mapping {}
// SAFETY: its methods hand out only raw pointers.
unsafe impl Sync for Mapping {}

pub(super) fn page_size() -> usize {
    // SAFETY: sysconf has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Mapping {
    /// Memory that will be used, so the system is asked to account for it.
    pub(super) fn new(bytes: usize) -> Option<Self> {
        Self::map(bytes, 0)
    }

    /// Memory of which little will ever be touched.
    pub(super) fn sparse(bytes: usize) -> Option<Self> {
        Self::map(bytes, libc::MAP_NORESERVE)
    }

    fn map(bytes: usize, flags: i32) -> Option<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new anonymous mapping at an address of the system's choosing disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0) };
        NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).map(|start| Self { start, bytes })
    }

    pub(super) fn at(&self, offset: usize) -> *mut u8 {
        self.start.as_ptr().wrapping_add(offset)
    }

    /// Makes any access to these whole pages fault.
    pub(super) fn guard(&mut self, pages: Range<usize>) -> Option<()> {
        assert!(pages.end <= self.bytes);
        // SAFETY: the pages are this mapping's own, and nothing refers into them.
        (unsafe { libc::mprotect(self.at(pages.start).cast(), pages.len(), libc::PROT_NONE) } == 0).then_some(())
    }

    pub(super) fn prefer_huge_pages(&self, pages: Range<usize>) {
        assert!(pages.end <= self.bytes);
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes no contents, and a refusal is harmless.
        unsafe {
            libc::madvise(self.at(pages.start).cast(), pages.len(), libc::MADV_HUGEPAGE);
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that mmap returned, and its owner is done with it.
        unsafe { libc::munmap(self.at(0).cast(), self.bytes) };
    }
}
