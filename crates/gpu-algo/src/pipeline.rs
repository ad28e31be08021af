//! The tiles of a product on matrix units, as `product/pipeline.cuh` and `product/relay.cuh` have them, and which suits a product.

use std::fmt;

use crate::machine::Machine;
use crate::tuning::Target;

/// The bytes of a line of a slab, and of what is copied at once.
pub(crate) const LINE_BYTES: usize = 128;
pub(crate) const CHUNK_BYTES: usize = 16;

/// A tile's size, and how it gets its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Pipeline {
    pub(crate) height: usize,
    pub(crate) width: usize,
    feed: Feed,
    /// The blocks that should fit a multiprocessor's registers.
    resident: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Feed {
    /// A ring of slabs that asynchronous copies fill. The products of `lag` rounds may still run when the next starts.
    Ring { stages: usize, lag: usize },
    /// Through registers, for warps that have this many rows by 64 columns.
    Relay { warp_height: usize },
}

/// A product, in the terms of the cost model.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) batch: usize,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// The slabs along its depth.
    pub(crate) rounds: usize,
}

// The cost model counts the cycles of an H100's multiprocessor.
/// The results that its matrix units take one round further in a cycle, and the bytes that it gets from the cache.
const RESULTS_PER_CYCLE: f64 = 32.0;
const BYTES_PER_CYCLE: f64 = 40.0;
/// The least that a round takes, and what filling the ring does.
const LEAST_ROUND: f64 = 250.0;
const START: f64 = 2500.0;
/// The results that it stores in a cycle.
const STORES_PER_CYCLE: f64 = 6.0;
/// What a second launch takes, which adds up parts of the depth.
const JOINING: f64 = 4000.0;

impl Pipeline {
    const fn new(height: usize, width: usize, stages: usize, lag: usize, resident: usize) -> Self {
        Self { height, width, feed: Feed::Ring { stages, lag }, resident }
    }

    const fn relay(height: usize, width: usize, warp_height: usize, resident: usize) -> Self {
        Self { height, width, feed: Feed::Relay { warp_height }, resident }
    }

    const LARGE: Self = Self::new(128, 128, 3, 0, 2);
    const NARROW: Self = Self::new(128, 64, 4, 0, 2);
    const SMALL: Self = Self::new(64, 64, 4, 0, 3);
    const RELAYS: [Self; 3] = [Self::relay(128, 128, 32, 2), Self::relay(128, 64, 32, 3), Self::relay(64, 64, 16, 4)];
    const RINGS: [Self; 6] = [
        Self::new(128, 256, 4, 1, 1),
        Self::new(128, 192, 5, 1, 1),
        Self::LARGE,
        Self::NARROW,
        Self::new(64, 128, 4, 0, 2),
        Self::SMALL,
    ];

    /// Those of a target. The smallest is last.
    pub(crate) fn all(target: Target) -> &'static [Self] {
        if target == Target::Cuda { &Self::RINGS } else { &Self::RELAYS }
    }

    /// The few that also serve operands which cannot be copied by chunks.
    pub(crate) fn general(target: Target) -> &'static [Self] {
        if target == Target::Cuda { &[Self::LARGE, Self::NARROW, Self::SMALL] } else { &Self::RELAYS[1..] }
    }

    pub(crate) fn smallest(target: Target) -> Self {
        let all = Self::all(target);
        all[all.len() - 1]
    }

    pub(crate) fn threads(self) -> usize {
        match self.feed {
            Feed::Ring { .. } => 2 * self.height,
            Feed::Relay { warp_height } => 32 * (self.height / warp_height) * (self.width / 64),
        }
    }

    /// A relay has two slabs, each half as deep as a ring's.
    pub(crate) fn shared_bytes(self) -> usize {
        let stages = if let Feed::Ring { stages, .. } = self.feed { stages } else { 1 };
        stages * (self.height + self.width) * LINE_BYTES
    }

    pub(crate) fn fits(self, machine: Machine) -> bool {
        machine.blocks_that_fit(self.shared_bytes()) > 0
    }

    pub(crate) fn tiles(self, extent: Extent) -> usize {
        extent
            .rows
            .div_ceil(self.height)
            .saturating_mul(extent.columns.div_ceil(self.width))
            .saturating_mul(extent.batch)
    }

    /// The cycles that a product is expected to take, with its depth summed in `parts`.
    pub(crate) fn cost(self, machine: Machine, extent: Extent, parts: usize) -> f64 {
        let results = (self.height * self.width) as f64;
        let bytes = ((self.height + self.width) * LINE_BYTES) as f64;
        let rounds = extent.rounds.div_ceil(parts) as f64;
        let blocks = self.tiles(extent).saturating_mul(parts).div_ceil(machine.units) as f64;
        // WebGPU's limit on a block's shared memory says nothing of a multiprocessor's.
        let room =
            if let Feed::Ring { .. } = self.feed { machine.blocks_that_fit(self.shared_bytes()) } else { usize::MAX };
        let together = blocks.min(self.resident.min(room) as f64);

        let round = (results / RESULTS_PER_CYCLE).max(bytes / BYTES_PER_CYCLE).max(LEAST_ROUND / together);
        // One block's start and end are hidden by the rounds of those beside it.
        let ends = (START + results / STORES_PER_CYCLE) / together;
        blocks * (rounds * round + ends) + if parts > 1 { JOINING } else { 0.0 }
    }
}

/// Shows its name in C++.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { height, width, feed, resident } = self;
        match feed {
            Feed::Ring { stages, lag } => write!(f, "Pipeline<{height}, {width}, {stages}, {lag}, {resident}>"),
            Feed::Relay { warp_height } => write!(f, "Relay<{height}, {width}, {warp_height}>"),
        }
    }
}
