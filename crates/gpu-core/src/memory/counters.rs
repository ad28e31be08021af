//! Counts of what a device holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What a device holds at one moment. Sizes are of whole blocks, which may be an eighth larger than
/// their buffers. A resource counts once, however many clones and views it has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The memory of buffers and graphs.
    pub live_bytes: usize,
    /// Memory that was dropped, and is kept for reuse or for work that still uses it.
    pub pooled_bytes: usize,
    /// The most that `live_bytes` has been.
    pub peak_bytes: usize,
    /// Allocations, whether a caller or a graph holds them.
    pub buffers: usize,
    /// Pinned [`HostBuffer`](crate::HostBuffer)s.
    pub pinned_buffers: usize,
    /// Loaded modules, with those that the device keeps for the next request.
    pub modules: usize,
    /// Streams other than the default one.
    pub streams: usize,
    /// Events.
    pub events: usize,
    /// Finished graphs.
    pub graphs: usize,
}

#[derive(Default)]
pub(crate) struct Handles {
    pub(crate) pinned_buffers: Counter,
    pub(crate) modules: Counter,
    pub(crate) streams: Counter,
    pub(crate) events: Counter,
    pub(crate) graphs: Counter,
    /// Allocations whose addresses were taken.
    pub(crate) exposed: Counter,
    /// Rises whenever an address is first taken.
    pub(crate) exposures: AtomicUsize,
    /// The captures in progress on all threads, so that a launch seldom has to look for one.
    pub(crate) captures: Counter,
}

#[derive(Default)]
pub(crate) struct Counter(Arc<AtomicUsize>);

/// Part of a [`Counter`], for as long as it lives.
#[derive(Debug)]
pub(crate) struct Counted(Arc<AtomicUsize>, usize);

impl Counter {
    #[inline]
    pub(crate) fn get(&self) -> usize {
        self.0.load(Ordering::Acquire)
    }

    pub(crate) fn add(&self) -> Counted {
        self.0.fetch_add(1, Ordering::AcqRel);
        Counted(self.0.clone(), 1)
    }

    /// Adds `amount`, unless the sum would pass `limit`.
    pub(crate) fn add_within(&self, amount: usize, limit: usize) -> Option<Counted> {
        let sum = |count: usize| count.checked_add(amount).filter(|&sum| sum <= limit);
        self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, sum).ok().map(|_| Counted(self.0.clone(), amount))
    }
}

impl Counted {
    pub(crate) fn amount(&self) -> usize {
        self.1
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::AcqRel);
    }
}
