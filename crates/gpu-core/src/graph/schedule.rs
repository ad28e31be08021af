//! Finds which nodes have to wait for which, from what they read and write.
//!
//! Nodes are dealt onto a few chains, as work is onto streams, and a vector clock tells which edges
//! others already imply. So a sequence stays a straight line, which a driver replays fastest.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::node::Node;
use crate::backend::Access;
use crate::memory::{Allocation, Span};
use crate::order::Reach;

/// The most nodes that may run at once.
const CHAINS: usize = 8;

/// For each chain, one past the last of its nodes that is behind some point.
type Clock = [usize; CHAINS];

/// What a node and its body touch.
struct Footprint {
    /// A resource's address on the host, with bytes of it.
    parts: Vec<(usize, Range<u64>, Access)>,
    is_barrier: bool,
}

/// The uses of a resource that a later one may have to wait for.
#[derive(Default)]
struct History {
    reads: Vec<(Range<u64>, usize)>,
    writes: Vec<(Range<u64>, usize)>,
}

pub(super) struct Scheduler<'a> {
    pub(super) nodes: &'a [Node],
    pub(super) buffers: &'a [Span],
    /// Its scalars are apart, whatever a kernel's arguments declare.
    pub(super) arena: Option<&'a Arc<Allocation>>,
}

impl Scheduler<'_> {
    /// The nodes that each waits for.
    pub(super) fn edges(&self) -> Vec<Vec<usize>> {
        let mut edges = vec![Vec::new(); self.nodes.len()];
        self.order(0..self.nodes.len(), &mut edges);
        edges
    }

    fn order(&self, body: Range<usize>, edges: &mut [Vec<usize>]) {
        let mut histories = HashMap::<usize, History>::new();
        let mut placed = HashMap::<usize, (usize, Clock)>::new();
        let mut tails = [None::<usize>; CHAINS];
        let mut barrier = None;
        let mut index = body.start;
        while index < body.end {
            let end = self.nodes[index].end;
            self.order(index + 1..end, edges);
            let Footprint { parts, is_barrier } = self.footprint(index..end);
            let mut needed: Vec<usize> = barrier.into_iter().collect();
            if is_barrier {
                needed.extend(tails.iter().flatten());
                barrier = Some(index);
            }
            for (resource, bytes, access) in parts {
                histories.entry(resource).or_default().add(bytes, access, index, &mut needed);
            }

            let mut clock = Clock::default();
            let after = &mut edges[index];
            needed.sort_unstable_by(|a, b| b.cmp(a));
            let mut wait_for = |earlier: usize, clock: &mut Clock| {
                let (chain, theirs) = placed[&earlier];
                if clock[chain] <= earlier {
                    after.retain(|&other| theirs[placed[&other].0] <= other);
                    after.push(earlier);
                    *clock = std::array::from_fn(|chain| clock[chain].max(theirs[chain]));
                }
            };
            for earlier in needed.into_iter().filter(|&earlier| earlier != index) {
                wait_for(earlier, &mut clock);
            }
            // A chain that is wholly behind the node takes it for nothing. Else an empty one, or the stalest.
            let behind = (0..CHAINS).filter(|&chain| tails[chain].is_some_and(|tail| clock[chain] > tail));
            let chain =
                behind.max_by_key(|&chain| tails[chain]).or((0..CHAINS).min_by_key(|&chain| tails[chain])).unwrap_or(0);
            tails[chain].replace(index).inspect(|&tail| wait_for(tail, &mut clock));
            clock[chain] = index + 1;
            placed.insert(index, (chain, clock));
            index = end;
        }
    }

    fn footprint(&self, nodes: Range<usize>) -> Footprint {
        const WHOLE: Range<u64> = 0..u64::MAX;
        let mut footprint = Footprint { parts: Vec::new(), is_barrier: false };
        for Node { work, .. } in &self.nodes[nodes] {
            footprint.is_barrier |= work.reach() != Reach::Named;
            let module = work.kernel().map(|kernel| &kernel.loaded).filter(|module| module.variables.is_some());
            footprint.parts.extend(module.map(|module| (Arc::as_ptr(module).addr(), WHOLE, Access::Write)));
            for touch in work.touches() {
                let Span { allocation, offset, .. } = &self.buffers[touch.view];
                let may_stray = touch.may_stray && self.arena.is_none_or(|arena| !Arc::ptr_eq(arena, allocation));
                let bytes = if may_stray { WHOLE } else { *offset..offset + self.buffers[touch.view].bytes as u64 };
                footprint.is_barrier |= allocation.reach() != Reach::Named;
                footprint.parts.push((Arc::as_ptr(allocation).addr(), bytes, touch.access));
            }
        }
        footprint
    }
}

impl History {
    fn add(&mut self, bytes: Range<u64>, access: Access, node: usize, needed: &mut Vec<usize>) {
        let conflicts = |uses: &[(Range<u64>, usize)], needed: &mut Vec<usize>| {
            let overlapping = uses.iter().filter(|(theirs, _)| theirs.start < bytes.end && bytes.start < theirs.end);
            needed.extend(overlapping.map(|(_, node)| *node));
        };
        conflicts(&self.writes, needed);
        if access == Access::Read {
            return self.reads.push((bytes, node));
        }
        conflicts(&self.reads, needed);
        // Whoever would wait for a use that this covers will wait for this.
        for uses in [&mut self.reads, &mut self.writes] {
            uses.retain(|(theirs, _)| theirs.start < bytes.start || bytes.end < theirs.end);
        }
        self.writes.push((bytes, node));
    }
}
