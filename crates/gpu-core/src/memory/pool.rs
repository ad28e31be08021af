//! Keeps dropped memory for reuse.
//!
//! A block comes back with the stamps of its last uses and costs no call to the device. The queue
//! that used it can have it again at once, since its new work is behind the old. Anyone else can
//! once that work is known to be done.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use gpu_source::{Error, Result};

use super::counters::Counter;
use super::{Counted, Stats};
use crate::backend::{Memory, Queue};
use crate::order::{Stamp, Timeline};
use crate::support::lock;

const SMALLEST_BLOCK: usize = 256;
/// A request over this size is not rounded up, since that would waste much and pass some devices' limits.
const LARGEST_ROUNDED: usize = 256 << 20;
/// How many of the blocks of a size are looked at, from each end.
const SEARCH_DEPTH: usize = 8;

pub(crate) struct Pool {
    /// The bytes of every block that exists.
    held: Counter,
    shelves: Mutex<Shelves>,
}

pub(crate) struct Block {
    pub(crate) memory: Box<dyn Memory>,
    bytes: Counted,
}

/// A block, and what its last owner left behind.
pub(crate) struct Lease {
    pub(crate) block: Block,
    pub(crate) last_use: Stamp,
    pub(crate) is_fresh: bool,
    /// How much of the block was asked for.
    pub(crate) bytes: usize,
}

#[derive(Default)]
struct Shelves {
    /// By size, the oldest first.
    idle: BTreeMap<usize, VecDeque<Idle>>,
    idle_bytes: usize,
    idle_limit: usize,
    held_limit: usize,
    clock: u64,
    stats: Stats,
}

struct Idle {
    block: Block,
    pending: Vec<Stamp>,
    since: u64,
}

/// Eight sizes to each doubling.
fn block_size(bytes: usize) -> usize {
    if bytes > LARGEST_ROUNDED {
        bytes
    } else {
        bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(SMALLEST_BLOCK))
    }
}

impl Pool {
    pub(crate) fn new(idle_limit: usize) -> Self {
        Self {
            held: Counter::default(),
            shelves: Mutex::new(Shelves { idle_limit, held_limit: usize::MAX, ..Shelves::default() }),
        }
    }

    /// A block of at least `bytes` > 0 bytes that no work uses but that of `queue`.
    pub(crate) fn take(&self, timeline: &Timeline, bytes: usize, queue: Option<Queue>) -> Result<Lease> {
        timeline.faults.take_release_error()?;
        let size = block_size(bytes);
        let mut shelves = lock(&self.shelves);
        let reused = shelves.reuse(timeline, bytes, queue);
        let limit = shelves.held_limit;
        drop(shelves);
        let mut lease = match reused {
            Some(lease) => lease,
            None => {
                let block = self.allocate(timeline, bytes, size, limit)?;
                lock(&self.shelves).count_live(block.bytes.amount());
                Lease { block, last_use: Stamp::default(), is_fresh: true, bytes }
            }
        };
        lease.block.memory.reuse(bytes);
        Ok(lease)
    }

    fn allocate(&self, timeline: &Timeline, bytes: usize, size: usize, limit: usize) -> Result<Block> {
        let _span = tracing::debug_span!("allocate", bytes).entered();
        let attempt = |size: usize| {
            let counted = self.held.add_within(size, limit).ok_or(Error::OutOfMemory { bytes })?;
            Ok(Block { memory: timeline.device.allocate(size)?, bytes: counted })
        };
        match attempt(size) {
            Err(Error::OutOfMemory { .. }) => {
                self.trim(timeline);
                #[cfg(not(target_family = "wasm"))]
                timeline.reclaim()?;
                attempt(size).or_else(|_| attempt(bytes))
            }
            Err(Error::BufferTooLarge { .. }) => attempt(bytes),
            result => result,
        }
    }

    /// Takes a block back, whose last uses are `stamps`. Does not wait.
    pub(crate) fn put(&self, timeline: &Timeline, block: Block, stamps: impl Iterator<Item = Stamp>) {
        block.memory.shelve();
        let size = block.bytes.amount();
        let pending = stamps.filter(|&stamp| !timeline.is_done(stamp)).collect();
        let mut shelves = lock(&self.shelves);
        shelves.stats.live_bytes -= size;
        shelves.stats.buffers -= 1;
        // A block that was cut to fit would never be asked for.
        if size > shelves.idle_limit || size != block_size(size) {
            drop(shelves);
            return timeline.retire(pending, block);
        }
        shelves.clock += 1;
        shelves.idle_bytes += size;
        let since = shelves.clock;
        let limit = shelves.idle_limit;
        shelves.idle.entry(size).or_default().push_back(Idle { block, pending, since });
        let evicted = shelves.evict(limit);
        drop(shelves);
        free(timeline, evicted);
    }

    pub(crate) fn trim(&self, timeline: &Timeline) {
        let evicted = lock(&self.shelves).evict(0);
        free(timeline, evicted);
    }

    /// Frees idle blocks until no more than `bytes` of them are left, now and from now on.
    pub(crate) fn set_idle_limit(&self, timeline: &Timeline, bytes: usize) {
        let mut shelves = lock(&self.shelves);
        shelves.idle_limit = bytes;
        let evicted = shelves.evict(bytes);
        drop(shelves);
        free(timeline, evicted);
    }

    /// Refuses requests that would take all blocks together over `bytes`.
    pub(crate) fn set_limit(&self, timeline: &Timeline, bytes: usize) {
        lock(&self.shelves).held_limit = bytes;
        if self.held.get() > bytes {
            self.trim(timeline);
        }
    }

    pub(crate) fn stats(&self) -> Stats {
        let shelves = lock(&self.shelves);
        Stats { pooled_bytes: self.held.get().saturating_sub(shelves.stats.live_bytes), ..shelves.stats }
    }
}

fn free(timeline: &Timeline, blocks: Vec<Idle>) {
    for idle in blocks {
        timeline.retire(idle.pending, idle.block);
    }
}

impl Shelves {
    fn reuse(&mut self, timeline: &Timeline, bytes: usize, queue: Option<Queue>) -> Option<Lease> {
        let size = block_size(bytes);
        let shelf = self.idle.get_mut(&size)?;
        let suits = |&index: &usize| {
            shelf[index].pending.iter().all(|&stamp| Some(stamp.queue()) == queue || timeline.is_done(stamp))
        };
        // The newest are likeliest to be in a cache, and the oldest to be done.
        let newest = (0..shelf.len()).rev().take(SEARCH_DEPTH);
        let oldest = (0..shelf.len()).take(SEARCH_DEPTH);
        let Idle { block, pending, .. } = shelf.remove(newest.chain(oldest).find(suits)?)?;
        if shelf.is_empty() && size > LARGEST_ROUNDED {
            self.idle.remove(&size);
        }
        self.idle_bytes -= size;
        self.count_live(size);
        let last_use =
            pending.into_iter().filter(|&stamp| Some(stamp.queue()) == queue).max_by_key(|stamp| stamp.ticket());
        Some(Lease { block, last_use: last_use.unwrap_or_default(), is_fresh: false, bytes })
    }

    fn count_live(&mut self, size: usize) {
        self.stats.buffers += 1;
        self.stats.live_bytes += size;
        self.stats.peak_bytes = self.stats.peak_bytes.max(self.stats.live_bytes);
    }

    /// Takes out the blocks that have been idle longest, until at most `limit` bytes are left.
    fn evict(&mut self, limit: usize) -> Vec<Idle> {
        let mut evicted = Vec::new();
        while self.idle_bytes > limit {
            self.idle.retain(|_, shelf| !shelf.is_empty());
            let oldest = self.idle.values_mut().min_by_key(|shelf| shelf.front().map(|idle| idle.since));
            let Some(idle) = oldest.and_then(VecDeque::pop_front) else { break };
            self.idle_bytes -= idle.block.bytes.amount();
            evicted.push(idle);
        }
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::block_size;

    #[test]
    fn blocks_waste_at_most_an_eighth_and_round_to_themselves() {
        for bytes in (0..40).flat_map(|power| [1usize, 3, 5, 9, 17].map(|factor| (factor << power) + 1)) {
            let size = block_size(bytes);
            assert!(size >= bytes && size - bytes <= (bytes / 8).max(255), "{bytes}: {size}");
            assert_eq!(block_size(size), size);
        }
    }
}
