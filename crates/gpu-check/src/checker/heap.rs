//! The checker's device memory. An address is the number of a space, times 2^40, plus an offset.

use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use gpu_core::backend::{Extent, Memory};
use gpu_core::internal::lock;
use gpu_core::{Error, Result};
use rustc_hash::FxHashMap;

const SPACE_BITS: u32 = 40;

/// The spaces that are no allocation: null's, a thread's, a block's and that of a launch's arguments.
pub(super) const NULL: u32 = 0;
pub(super) const LOCAL: u32 = 1;
pub(super) const SHARED: u32 = 2;
pub(super) const ARGUMENTS: u32 = 3;
const ALLOCATIONS: Range<u32> = 4..1 << 22;

pub(super) fn address_in(space: u32, offset: u64) -> u64 {
    (u64::from(space) << SPACE_BITS) + offset
}

/// The space whose start is nearest, so that a negative index stays in its own.
pub(super) fn space_of(address: u64) -> u32 {
    (address.wrapping_add(1 << (SPACE_BITS - 1)) >> SPACE_BITS) as u32
}

pub(super) fn offset_of(address: u64) -> usize {
    (address & ((1 << SPACE_BITS) - 1)) as usize
}

fn fits_a_space(bytes: usize) -> bool {
    (bytes as u64) < 1 << (SPACE_BITS - 1)
}

#[derive(Default)]
pub(super) struct Heap {
    spaces: Mutex<Spaces>,
    /// A drop may not wait for a launch, which holds the spaces.
    freed: Mutex<Vec<u32>>,
    /// The spaces that are the host's memory.
    borrowed: Mutex<Vec<(Range<usize>, Weak<Allocation>)>>,
}

#[derive(Default)]
pub(super) struct Spaces {
    pub(super) live: FxHashMap<u32, Space>,
    /// For a space that has had unwritten bytes, the bits that still are.
    unset: FxHashMap<u32, Vec<u8>>,
    latest: u32,
}

pub(super) enum Space {
    Own(Vec<u8>),
    /// Addresses of the host's.
    Borrowed(Range<usize>),
}

impl Deref for Space {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            // SAFETY: whoever lent the memory keeps what its buffers view, and only those views are accessed.
            Self::Borrowed(host) => unsafe {
                std::slice::from_raw_parts(std::ptr::with_exposed_provenance(host.start), host.len())
            },
        }
    }
}

impl DerefMut for Space {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Own(bytes) => bytes,
            // SAFETY: as for `deref`, and the heap's lock lets only one slice exist at a time.
            Self::Borrowed(host) => unsafe {
                std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(host.start), host.len())
            },
        }
    }
}

/// Some of the host's memory, as a part of a space.
pub(super) struct Borrowed {
    allocation: Arc<Allocation>,
    offset: usize,
}

impl Memory for Borrowed {
    fn address(&self) -> u64 {
        self.allocation.address() + self.offset as u64
    }
}

pub(super) struct Allocation {
    heap: Arc<Heap>,
    space: u32,
}

impl Heap {
    pub(super) fn lock(&self) -> MutexGuard<'_, Spaces> {
        let mut spaces = lock(&self.spaces);
        for space in lock(&self.freed).drain(..) {
            spaces.live.remove(&space);
            spaces.unset.remove(&space);
        }
        spaces
    }

    pub(super) fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Allocation> {
        let zeros = fits_a_space(bytes).then(|| bytemuck::try_zeroed_vec(bytes).ok()).flatten();
        zeros.and_then(|zeros| self.add(Space::Own(zeros))).ok_or(Error::OutOfMemory { bytes })
    }

    /// Memory that lies within some that is already borrowed shares its space, so that races between the two are found.
    pub(super) fn borrow(self: &Arc<Self>, host: Range<usize>) -> Result<Borrowed> {
        let mut borrowed = lock(&self.borrowed);
        borrowed.retain(|(_, allocation)| allocation.strong_count() > 0);
        let mut around = borrowed.iter().filter(|(outer, _)| outer.start <= host.start && host.end <= outer.end);
        let part = |(outer, allocation): &(Range<usize>, Weak<_>)| {
            Some(Borrowed { allocation: allocation.upgrade()?, offset: host.start - outer.start })
        };
        if let Some(part) = around.find_map(part) {
            return Ok(part);
        }
        let added = fits_a_space(host.len()).then(|| self.add(Space::Borrowed(host.clone()))).flatten();
        let allocation = Arc::new(added.ok_or(Error::OutOfMemory { bytes: host.len() })?);
        borrowed.push((host, Arc::downgrade(&allocation)));
        Ok(Borrowed { allocation, offset: 0 })
    }

    /// Numbers are reused as late as can be, so that a stale pointer finds nothing.
    fn add(self: &Arc<Self>, content: Space) -> Option<Allocation> {
        let mut spaces = self.lock();
        let later = spaces.latest.max(ALLOCATIONS.start - 1) + 1..ALLOCATIONS.end;
        let space = later.chain(ALLOCATIONS).find(|space| !spaces.live.contains_key(space))?;
        spaces.live.insert(space, content);
        spaces.latest = space;
        Some(Allocation { heap: self.clone(), space })
    }
}

impl Spaces {
    /// The unwritten bits of these bytes, if their space has ever had any.
    #[inline]
    pub(super) fn unset(&mut self, Extent { address, bytes }: Extent) -> Option<&mut [u8]> {
        self.unset.get_mut(&space_of(address))?.get_mut(offset_of(address)..)?.get_mut(..bytes)
    }

    pub(super) fn mark_unwritten(&mut self, extent: Extent) {
        let space = space_of(extent.address);
        let size = self.live.get(&space).map_or(0, |bytes| bytes.len());
        self.unset.entry(space).or_insert_with(|| vec![0; size]);
        if let Some(unset) = self.unset(extent) {
            unset.fill(u8::MAX);
        }
    }

    /// The bytes, for the caller to write.
    pub(super) fn overwrite(&mut self, extent: Extent) -> Result<&mut [u8]> {
        if let Some(unset) = self.unset(extent) {
            unset.fill(0);
        }
        self.bytes(extent)
    }

    pub(super) fn bytes(&mut self, Extent { address, bytes }: Extent) -> Result<&mut [u8]> {
        let space = self.live.get_mut(&space_of(address));
        space.and_then(|space| space.get_mut(offset_of(address)..)?.get_mut(..bytes)).ok_or_else(|| {
            Error::InvalidView(format!("the checker has no buffer with {bytes} bytes at the address {address:#x}"))
        })
    }
}

impl Memory for Allocation {
    fn address(&self) -> u64 {
        address_in(self.space, 0)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        lock(&self.heap.freed).push(self.space);
    }
}
