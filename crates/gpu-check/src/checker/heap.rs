//! The checker's device memory. An address is the number of a space, times 2^40, plus an offset.

use std::sync::{Arc, Mutex, MutexGuard};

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
const ALLOCATIONS: std::ops::Range<u32> = 4..1 << 22;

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

#[derive(Default)]
pub(super) struct Heap {
    spaces: Mutex<Spaces>,
    /// A drop may not wait for a launch, which holds the spaces.
    freed: Mutex<Vec<u32>>,
}

#[derive(Default)]
pub(super) struct Spaces {
    pub(super) live: FxHashMap<u32, Vec<u8>>,
    latest: u32,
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
        }
        spaces
    }

    /// Numbers are reused as late as can be, so that a stale pointer finds nothing.
    pub(super) fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Allocation> {
        let mut spaces = self.lock();
        let later = spaces.latest.max(ALLOCATIONS.start - 1) + 1..ALLOCATIONS.end;
        let space = later.chain(ALLOCATIONS).find(|space| !spaces.live.contains_key(space));
        let zeros = ((bytes as u64) < 1 << (SPACE_BITS - 1)).then(|| bytemuck::try_zeroed_vec(bytes).ok()).flatten();
        let (space, zeros) = space.zip(zeros).ok_or(Error::OutOfMemory { bytes })?;
        spaces.live.insert(space, zeros);
        spaces.latest = space;
        Ok(Allocation { heap: self.clone(), space })
    }
}

impl Spaces {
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
