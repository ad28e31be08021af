//! Fiber stacks, each above a guard, pooled without a lock and bounded in number.

use std::ops::Deref;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use super::mapping::{Mapping, page_size};

pub(super) const STACK_BYTES: usize = 256 << 10;
/// The most that a compiler's stack probes may step over, which they do on AArch64.
const GUARD_BYTES: usize = 64 << 10;
/// A stack and its guard are two mappings, and Linux allows a process 65,530 by default.
pub(super) const MAX_STACKS: usize = 20 << 10;

static MAPPED: AtomicUsize = AtomicUsize::new(0);
static IDLE: [AtomicPtr<Stacks>; 256] = [const { AtomicPtr::new(ptr::null_mut()) }; 256];

/// Room for the scheduler's state, then `count` stacks.
pub(super) struct Stacks {
    mapping: Mapping,
    count: usize,
    stride: usize,
}

impl Stacks {
    fn new(count: usize, past_budget: bool) -> Option<Box<Self>> {
        // An odd number of pages spreads the tops over the TLB's sets.
        let stride = STACK_BYTES + GUARD_BYTES + page_size();
        let mapping = Mapping::sparse((count + 1) * stride)?;
        let reserve = |mapped| (past_budget || mapped + count <= MAX_STACKS).then_some(mapped + count);
        MAPPED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve).ok()?;
        let mut stacks = Box::new(Self { mapping, count, stride });
        for slot in 1..=count {
            stacks.mapping.guard(slot * stride..slot * stride + GUARD_BYTES)?;
        }
        Some(stacks)
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.mapping.at(0)
    }

    pub(super) fn stride(&self) -> usize {
        self.stride
    }

    pub(super) fn contains(&self, address: u64) -> bool {
        (address as usize).wrapping_sub(self.start().addr()) < (self.count + 1) * self.stride
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        MAPPED.fetch_sub(self.count, Ordering::Relaxed);
    }
}

/// Stacks on loan from the pool.
pub(super) struct Lease(*mut Stacks);

/// Stacks for a block of `threads`, or `None` if that would pass the budget and `must` is false.
pub(super) fn lease(threads: usize, must: bool) -> Option<Lease> {
    let count = threads.next_multiple_of(32);
    for slot in IDLE.iter().filter(|slot| !slot.load(Ordering::Relaxed).is_null()) {
        let idle = slot.swap(ptr::null_mut(), Ordering::Acquire);
        if idle.is_null() {
            continue;
        }
        // SAFETY: a slot holds a box, and the swap made it this thread's alone.
        let idle = unsafe { Box::from_raw(idle) };
        // One that is too small is dropped, to make room in the budget.
        if idle.count >= count {
            return Some(Lease(Box::into_raw(idle)));
        }
    }
    Stacks::new(count, must).map(|stacks| Lease(Box::into_raw(stacks)))
}

impl Deref for Lease {
    type Target = Stacks;

    fn deref(&self) -> &Stacks {
        // SAFETY: the lease owns the box.
        unsafe { &*self.0 }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let takes = |slot: &AtomicPtr<Stacks>| {
            slot.compare_exchange(ptr::null_mut(), self.0, Ordering::Release, Ordering::Relaxed).is_ok()
        };
        if MAPPED.load(Ordering::Relaxed) > MAX_STACKS + 1024 || !IDLE.iter().any(takes) {
            // SAFETY: the lease still owns the box.
            drop(unsafe { Box::from_raw(self.0) });
        }
    }
}
