//! Breadth-first search.

use gpu_core::{GpuBuffer, Result, Stream, args};

use crate::family::Family;
use crate::job::job;
use crate::kernel::{Kernel, Unit, embed, tuning};
use crate::{Csr, Element, check};

/// The depth of a vertex that a search did not reach.
pub const UNREACHED: u32 = u32::MAX;

pub(crate) fn kernels() -> [Kernel; 3] {
    let unit = Unit::untyped(embed!("search.cu"));
    [
        unit.kernel(Family::Each(job!(Begin(*mut u32, *mut u32, *mut u32, u32)))),
        unit.kernel(Family::Expand),
        unit.kernel(Family::Each(job!(Advance(*mut u32, *mut u32, u32)))),
    ]
}

/// Sets each vertex's depth to the fewest edges from `source` to it, or to [`UNREACHED`] if that is over `limit`.
///
/// Each entry of the square matrix is an edge from its row to its column, whatever its value. The levels
/// are a loop on the device. A browser runs all `limit` rounds of it, so give a low one there.
pub fn breadth_first<T: Element>(
    stream: &Stream,
    depths: &GpuBuffer<u32>,
    edges: &Csr<T>,
    source: usize,
    limit: u32,
) -> Result<()> {
    let side = edges.side()?;
    let [begin, expand, advance] = kernels();
    check::length("depths", depths, side)?;
    if source >= side {
        return check::refuse(format!("there is no vertex {source}: the graph has {side}"));
    }
    let queue = stream.scratch::<u32>(side)?;
    let state = stream.scratch::<u32>(4)?;
    let blocks = stream.scalar(1)?;
    let (expand, largest) = expand.load(stream, side.div_ceil(tuning(stream).search_vertices))?;
    stream.fill(depths, UNREACHED)?;
    stream.fill(&blocks, 1)?;
    // SAFETY: the source is a vertex, and `expand` clamps each place in the queue, vertex and edge that it reads.
    unsafe {
        begin.each(stream, 1, args![depths, &queue, &state, source as u32])?;
        stream.repeat_while(&blocks, limit.min(side as u32), |level| {
            level.launch_indirect(
                &expand,
                largest,
                &blocks,
                args![
                    depths,
                    &queue,
                    &state,
                    &edges.partition.offsets,
                    &edges.columns,
                    side as u32,
                    edges.columns.len() as u32
                ],
            )?;
            advance.each(level, 1, args![&state, &blocks, side as u32])
        })
    }
}
