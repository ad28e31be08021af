//! Which accesses happen before which.
//!
//! One clock ticks at each barrier and fence. Within a block, a thread knows the last time that it met each other
//! thread. Through memory, an access is ordered if a fence covered it before an atomic write that this thread
//! has seen. Which flag was meant for which data is not followed, so that costs the same for any number of threads.

use std::ops::Range;

use rustc_hash::FxHashMap;

pub(super) const WARP: usize = 32;

/// A thread, counted through the launch, at a time.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub(super) thread: u32,
    /// It is 0 for no access at all.
    pub(super) time: u32,
}

#[derive(Clone, Default)]
struct Knowledge {
    /// When it last met its whole warp, and each lane.
    warp: u32,
    lanes: [u32; WARP],
    /// When it last met a tile of several warps, and that tile.
    tile: (u32, Range<usize>),
    /// The time of the latest atomic write that it has seen.
    horizon: u32,
}

struct Fence {
    at: Moment,
    block: u32,
    warp: u32,
    is_device_wide: bool,
}

pub(super) struct Order {
    now: u32,
    /// The running block's first thread, and when its threads last met.
    first: u32,
    barrier: u32,
    threads: Vec<Knowledge>,
    /// By each block's first thread, oldest first.
    fences: FxHashMap<u32, Vec<Fence>>,
}

impl Order {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            now: 1,
            first: 0,
            barrier: 0,
            threads: vec![Knowledge::default(); threads],
            fences: FxHashMap::default(),
        }
    }

    /// Whether the clock has run out.
    pub(super) fn is_spent(&self) -> bool {
        self.now == u32::MAX
    }

    /// What the last block's threads knew of each other is older than all that this one will do.
    pub(super) fn start_block(&mut self, first: u32) {
        self.first = first;
        self.tick();
        for thread in &mut self.threads {
            thread.horizon = 0;
        }
    }

    fn tick(&mut self) -> u32 {
        let before = self.now;
        self.now = before.saturating_add(1);
        before
    }

    pub(super) fn moment(&self, rank: usize) -> Moment {
        Moment { thread: self.first + rank as u32, time: self.now }
    }

    /// The block, or an aligned run of its warps, has met.
    pub(super) fn meet(&mut self, ranks: Range<usize>) {
        let time = self.tick();
        let horizon = self.threads[ranks.clone()].iter().map(|thread| thread.horizon).max();
        if ranks.len() == self.threads.len() {
            self.barrier = time;
        }
        for thread in &mut self.threads[ranks.clone()] {
            thread.warp = time;
            thread.horizon = horizon.unwrap_or(0);
            if ranks.len() > WARP {
                thread.tile = (time, ranks.clone());
            }
        }
    }

    /// Some lanes of a warp have met.
    pub(super) fn meet_lanes(&mut self, ranks: &[usize]) {
        let time = self.tick();
        let mut shared = Knowledge::default();
        for &rank in ranks {
            let known = &self.threads[rank];
            shared.horizon = shared.horizon.max(known.horizon);
            for (latest, time) in shared.lanes.iter_mut().zip(known.lanes) {
                *latest = time.max(*latest);
            }
        }
        for rank in ranks {
            shared.lanes[rank % WARP] = time;
        }
        for &rank in ranks {
            (self.threads[rank].lanes, self.threads[rank].horizon) = (shared.lanes, shared.horizon);
        }
    }

    pub(super) fn fence(&mut self, rank: usize, is_device_wide: bool) {
        let fence = Fence { at: self.moment(rank), block: self.barrier, warp: self.threads[rank].warp, is_device_wide };
        self.fences.entry(self.first).or_default().push(fence);
        self.tick();
    }

    /// The thread has read what an atomic wrote at this time.
    pub(super) fn acquire(&mut self, rank: usize, time: u32) {
        let horizon = &mut self.threads[rank].horizon;
        *horizon = time.max(*horizon);
    }

    pub(super) fn is_in_block(&self, moment: Moment) -> bool {
        (moment.thread.wrapping_sub(self.first) as usize) < self.threads.len()
    }

    /// Whether `earlier` happens before what the thread does now.
    #[inline]
    pub(super) fn precedes(&self, earlier: Moment, rank: usize) -> bool {
        let known = &self.threads[rank];
        let other = earlier.thread.wrapping_sub(self.first) as usize;
        let is_in_warp = other / WARP == rank / WARP;
        let have_met = other < self.threads.len()
            && (other == rank
                || earlier.time <= self.barrier
                || (is_in_warp && earlier.time <= known.warp.max(known.lanes[other % WARP]))
                || (earlier.time <= known.tile.0 && known.tile.1.contains(&other)));
        earlier.time == 0 || have_met || (earlier.time < known.horizon && self.is_fenced(earlier, known.horizon))
    }

    fn is_fenced(&self, access: Moment, before: u32) -> bool {
        let first = access.thread - access.thread % self.threads.len() as u32;
        let fences = self.fences.get(&first).map_or(&[][..], Vec::as_slice);
        let later = &fences[fences.partition_point(|fence| fence.at.time < access.time)..];
        let warp = |moment: Moment| (moment.thread - first) as usize / WARP;
        let covers = |fence: &Fence| {
            fence.at.thread == access.thread
                || access.time <= fence.block
                || (access.time <= fence.warp && warp(fence.at) == warp(access))
        };
        let mut in_time = later.iter().take_while(|fence| fence.at.time < before);
        in_time.any(|fence| (fence.is_device_wide || first == self.first) && covers(fence))
    }
}
