//! Gives a graph's buffers their memory.
//!
//! Temporaries share whole blocks, and not parts of one heap: WebGPU limits the size of a buffer, and
//! its shaders are slower on arguments that lie in the same one.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gpu_source::Result;

use super::Purpose;
use super::node::Work;
use super::record::Draft;
use crate::backend::{Access, Extent, Operation, Order};
use crate::memory::{Allocation, Engine, Span};

/// A smaller temporary has a block to itself, since sharing one orders nodes that could overlap.
const SHARED_BYTES: usize = 4 << 10;

/// How a graph's own memory is laid out. It displays as a table.
#[derive(Debug, Clone, Default)]
pub struct MemoryPlan {
    /// The size of each block.
    blocks: Vec<usize>,
    temporaries: Vec<Temporary>,
    scalars: usize,
}

#[derive(Debug, Clone)]
struct Temporary {
    resource: usize,
    bytes: usize,
    nodes: Range<usize>,
    block: usize,
}

impl MemoryPlan {
    /// The sum of the temporaries' sizes: what they would take with no sharing.
    pub fn temporary_bytes(&self) -> usize {
        self.temporaries.iter().fold(0, |sum, temporary| sum.saturating_add(temporary.bytes))
    }

    /// What they take.
    pub fn planned_bytes(&self) -> usize {
        self.blocks.iter().sum()
    }

    /// The size of the arena, which has 8 bytes for each scalar.
    pub fn arena_bytes(&self) -> usize {
        self.scalars * size_of::<u64>()
    }

    /// The largest go first, each into the smallest block that is free for all its life.
    fn new(mut temporaries: Vec<Temporary>, scalars: usize) -> Self {
        temporaries.sort_by_key(|temporary| std::cmp::Reverse(temporary.bytes));
        let mut blocks = Vec::new();
        let mut lives = Vec::<Vec<Range<usize>>>::new();
        for Temporary { bytes, nodes, block, .. } in &mut temporaries {
            let place = |taken: &[Range<usize>]| taken.partition_point(|life| life.end <= nodes.start);
            let is_free =
                |taken: &Vec<Range<usize>>| taken.get(place(taken)).is_none_or(|next| nodes.end <= next.start);
            *block =
                (*bytes >= SHARED_BYTES).then(|| lives.iter().rposition(is_free)).flatten().unwrap_or(blocks.len());
            if *block == blocks.len() {
                blocks.push(*bytes);
                lives.push(Vec::new());
            }
            let index = place(&lives[*block]);
            lives[*block].insert(index, nodes.clone());
        }
        temporaries.sort_by_key(|temporary| (temporary.block, temporary.nodes.start));
        Self { blocks, temporaries, scalars }
    }
}

impl fmt::Display for MemoryPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.temporaries.len();
        let asked = self.temporary_bytes();
        let planned = self.planned_bytes();
        writeln!(f, "temporaries: {count} of {asked} bytes, in {} blocks of {planned} bytes", self.blocks.len())?;
        write!(f, "arena: {} scalars in {} bytes", self.scalars, self.arena_bytes())?;
        if count > 0 {
            write!(f, "\n{:>5} {:>8} {:>12}  nodes", "block", "buffer", "bytes")?;
        }
        self.temporaries.iter().try_for_each(|Temporary { resource, bytes, nodes, block }| {
            write!(f, "\n{block:>5} {:>8} {bytes:>12}  {} to {}", format!("b{resource}"), nodes.start, nodes.end - 1)
        })
    }
}

/// The nodes across which each resource holds a value, or `None` if none uses it.
fn lifetimes(draft: &Draft) -> Vec<Option<Range<usize>>> {
    let mut lives = vec![None::<Range<usize>>; draft.resources.len()];
    let mut loops = Vec::<Range<usize>>::new();
    for (index, node) in draft.nodes.iter().enumerate() {
        loops.retain(|body| body.contains(&index));
        if matches!(node.work, Work::While { .. }) {
            loops.push(index..node.end);
        }
        for touch in node.work.touches() {
            let resource = draft.views[touch.view].resource;
            // What was made before a loop may carry a value from one round to the next.
            let outermost = loops.iter().find(|body| draft.resources[resource].born <= body.start);
            let span = outermost.cloned().unwrap_or(index..index + 1);
            let life = lives[resource].get_or_insert(span.clone());
            *life = life.start.min(span.start)..life.end.max(span.end);
        }
    }
    lives
}

/// Allocates all that the graph owns, and returns the allocation behind each resource.
pub(super) fn place(engine: &Arc<Engine>, draft: &Draft) -> Result<(MemoryPlan, Vec<Arc<Allocation>>)> {
    let timeline = &engine.timeline;
    let empty = Allocation::pooled(engine, None);
    let mut temporaries = Vec::new();
    let mut homes = Vec::new();
    for (id, (resource, life)) in draft.resources.iter().zip(lifetimes(draft)).enumerate() {
        let allocation = &resource.allocation;
        let bytes = resource.bytes;
        if life.is_some() {
            allocation.check_unreleased()?;
        }
        let is_kept =
            resource.purpose == Purpose::Buffer && (resource.outlives_body || Arc::strong_count(allocation) > 1);
        if matches!(resource.purpose, Purpose::Scratch | Purpose::Buffer) && !is_kept {
            temporaries.extend(life.filter(|_| bytes > 0).map(|nodes| Temporary {
                resource: id,
                bytes,
                nodes,
                block: 0,
            }));
            homes.push(empty.clone());
            continue;
        }
        homes.push(allocation.clone());
        if resource.purpose == Purpose::Given {
            continue;
        }
        let lease = (bytes > 0).then(|| engine.pool.take(timeline, bytes, None)).transpose()?;
        let extent = lease.as_ref().map(|lease| Extent { address: lease.block.memory.address(), bytes });
        allocation.place(lease);
        let Some(to) = extent else { continue };
        // Under the lock, no other thread's handle can release it.
        let mut submission = timeline.begin(0)?;
        allocation.check_live()?;
        // SAFETY: the memory is live and that long, and so is an initial value, to which only the graph has a handle.
        // The arena is new, so no work uses it.
        unsafe {
            match (resource.purpose, &resource.initial) {
                (Purpose::Arena, _) => {
                    engine.write_runs(&[(to.address, bytemuck::cast_slice(&draft.arena))], Order::Anytime)?
                }
                (_, Some(initial)) => {
                    initial.allocation.touch(&mut submission, Access::Read)?;
                    allocation.touch(&mut submission, Access::Write)?;
                    submission.operate(&Operation::Copy { to, from: initial.extent() })?;
                }
                (_, None) => {
                    allocation.touch(&mut submission, Access::Write)?;
                    submission.operate(&Operation::Fill { to, pattern: 0, width: 1 })?;
                }
            }
        }
    }
    let plan = MemoryPlan::new(temporaries, draft.arena.len());
    let blocks = plan
        .blocks
        .iter()
        .map(|&bytes| Ok(Span::allocate(engine, bytes, Some(0))?.0))
        .collect::<Result<Vec<Span>>>()?;
    for temporary in &plan.temporaries {
        homes[temporary.resource] = blocks[temporary.block].allocation.clone();
    }
    Ok((plan, homes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn temporaries_in_one_block_never_live_at_once() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut temporary = |resource| {
            let start = random.usize(..100);
            Temporary { resource, bytes: random.usize(1..1 << 20), nodes: start..start + random.usize(1..12), block: 0 }
        };
        let plan = MemoryPlan::new((0..300).map(&mut temporary).collect(), 0);
        for pair in plan.temporaries.windows(2).filter(|pair| pair[0].block == pair[1].block) {
            assert!(pair[0].nodes.end <= pair[1].nodes.start, "{plan}");
        }
        assert!(plan.temporaries.iter().all(|temporary| temporary.bytes <= plan.blocks[temporary.block]));
        assert!(plan.planned_bytes() < plan.temporary_bytes() / 5, "{plan}");
    }
}
