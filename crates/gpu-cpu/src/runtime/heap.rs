//! Small buffers, side by side in mappings that hold nothing else.
//!
//! A kernel that overruns one can damage its neighbours, as on a GPU, but never the process's own heap.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use gpu_core::backend::Memory;
use gpu_core::internal::lock;

use super::fence::{self, GAP};
use super::mapping::{GUARD_BYTES, Mapping};

const SLAB_BYTES: usize = 4 << 20;

/// The slabs for each size of slot. A slab lives for as long as one of its slots does.
#[derive(Default)]
pub(super) struct Heap(Mutex<BTreeMap<usize, Vec<Weak<Slab>>>>);

impl Heap {
    /// A slot of zeros, aligned to 256. `bytes` is well under the size of a slab.
    pub(super) fn allocate(&self, bytes: usize) -> Option<Slot> {
        // Eight sizes to each doubling. A GPU rounds sizes up too, and kernels that read a last vector whole rely on it.
        let capacity = bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(GAP));
        let mut sizes = lock(&self.0);
        let slabs = sizes.entry(capacity).or_default();
        if let Some(slot) = slabs.iter().rev().filter_map(Weak::upgrade).find_map(Slab::take) {
            return Some(slot);
        }
        let slab = Arc::new(Slab::new(capacity)?);
        slabs.retain(|slab| slab.strong_count() > 0);
        slabs.push(Arc::downgrade(&slab));
        slab.take()
    }

    /// Raises every fence again after an overrun, so that the kernels which use its victims are not blamed.
    pub(super) fn mend(&self) {
        for slab in lock(&self.0).values().flatten().filter_map(Weak::upgrade) {
            for (index, &bytes) in lock(&slab.slots).lengths.iter().enumerate() {
                // SAFETY: every slot lies between gaps, and no buffer covers its own fences.
                unsafe { fence::raise(slab.start_of(index), bytes) };
            }
        }
    }
}

/// Slots of one size with a gap around each, between two guards.
struct Slab {
    mapping: Mapping,
    capacity: usize,
    slots: Mutex<Slots>,
}

#[derive(Default)]
struct Slots {
    /// The length of the buffer in each slot that has ever been used.
    lengths: Vec<usize>,
    free: Vec<usize>,
}

impl Slab {
    fn new(capacity: usize) -> Option<Self> {
        let mut mapping = Mapping::new(SLAB_BYTES + 2 * GUARD_BYTES)?;
        mapping.guard(0..GUARD_BYTES)?;
        mapping.guard(GUARD_BYTES + SLAB_BYTES..SLAB_BYTES + 2 * GUARD_BYTES)?;
        Some(Self { mapping, capacity, slots: Mutex::default() })
    }

    fn start_of(&self, index: usize) -> *mut u8 {
        self.mapping.at(GUARD_BYTES + GAP + index * (self.capacity + GAP))
    }

    fn take(self: Arc<Self>) -> Option<Slot> {
        let mut slots = lock(&self.slots);
        let index = slots.free.pop().unwrap_or(slots.lengths.len());
        if index == (SLAB_BYTES - GAP) / (self.capacity + GAP) {
            return None;
        }
        if index == slots.lengths.len() {
            slots.lengths.push(0);
        }
        slots.lengths[index] = self.capacity;
        // SAFETY: the slot is inside the mapping, and nobody has it. An overrun may have reached even a new one.
        unsafe { self.start_of(index).write_bytes(0, self.capacity) };
        drop(slots);
        Some(Slot { slab: self, index })
    }
}

pub(super) struct Slot {
    slab: Arc<Slab>,
    index: usize,
}

impl Memory for Slot {
    fn address(&self) -> u64 {
        self.slab.start_of(self.index).expose_provenance() as u64
    }

    fn reuse(&mut self, bytes: usize) {
        assert!(bytes <= self.slab.capacity);
        let mut slots = lock(&self.slab.slots);
        slots.lengths[self.index] = bytes;
        // SAFETY: the slot lies between gaps.
        unsafe { fence::raise(self.slab.start_of(self.index), bytes) };
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&self.slab.slots).free.push(self.index);
    }
}
