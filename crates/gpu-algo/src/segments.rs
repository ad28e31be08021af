//! Reductions and scans of segments. Segment `i` is the values from `offsets[i]` up to `offsets[i + 1]`.

use gpu_core::{GpuBuffer, KernelArg, Result, Stream, args};

use crate::family::Family;
use crate::job::job;
use crate::kernel::{File, Kernel, Unit, embed, tuning};
use crate::scan::Scan;
use crate::tuning::Tuning;
use crate::{Element, Operator, check};

const FILE: File = embed!("segmented.cu");

/// Segments, and the one that each tile of `segments.cuh` starts in.
#[derive(Debug, Clone)]
pub(crate) struct Partition {
    pub(crate) offsets: GpuBuffer<u32>,
    starts: GpuBuffer<u32>,
    len: u32,
}

impl Partition {
    fn kernel() -> Kernel {
        Unit::untyped(FILE).kernel(Family::Each(job!(Partition(*mut u32, *const u32, u32))))
    }

    /// All that making a partition and reducing over it with `reducer` takes.
    pub(crate) fn kernels<T: Element>(reducer: Kernel, operator: Operator) -> Vec<Kernel> {
        vec![Self::kernel(), reducer, carrier::<T>(operator)]
    }

    /// `offsets` is not empty. Only a partition that `outlives` its graph has memory of its own there.
    pub(crate) fn new(stream: &Stream, offsets: &GpuBuffer<u32>, len: u32, outlives: bool) -> Result<Self> {
        let segments = check::narrow("offsets", offsets.len())? - 1;
        let tuning = tuning(stream);
        let tiles = (u64::from(segments) + u64::from(len))
            .div_ceil((tuning.segment_block * tuning.segment_items) as u64) as usize;
        let starts = if outlives { stream.zeros(tiles + 1) } else { stream.scratch(tiles + 1) }?;
        // SAFETY: the job writes a start for each index, and searches only the offsets.
        unsafe { Self::kernel().each(stream, starts.len(), args![&starts, offsets, segments]) }?;
        Ok(Self { offsets: offsets.clone(), starts, len })
    }

    /// # Safety
    /// `reducer` is an instance of `reduce_segments` with this operator, whose job's `load` stays inside its
    /// buffers for every index below the partition's length.
    pub(crate) unsafe fn reduce<T: Element>(
        &self,
        stream: &Stream,
        out: &GpuBuffer<T>,
        reducer: &Kernel,
        operator: Operator,
        jobs: &[&dyn KernelArg],
    ) -> Result<()> {
        let Self { offsets, starts, len } = self;
        let tiles = self.starts.len() - 1;
        check::length("out", out, offsets.len() - 1)?;
        let carries = stream.scratch::<T>(tiles)?;
        let shared = args![out, &carries, starts, offsets, out.len() as u32];
        // SAFETY: there is a carry for each tile, both kernels clamp what they read, and the caller vouches for the job.
        unsafe {
            reducer.launch(stream, tiles, &[shared, args![*len]].concat(), jobs)?;
            let blocks = if tiles > 1 { tiles.div_ceil(tuning(stream).segment_block.div_ceil(32)) } else { 0 };
            carrier::<T>(operator).launch(stream, blocks, shared, args![tiles as u32])
        }
    }
}

fn carrier<T: Element>(operator: Operator) -> Kernel {
    Unit::of::<T>(FILE).with(operator).kernel(Family::AddCarries)
}

pub(crate) fn reducer<T: Element>(operator: Operator) -> Kernel {
    Unit::of::<T>(FILE).with(operator).kernel(Family::ReduceSegments(job!(Plain(*const T))))
}

pub(crate) fn checker() -> Kernel {
    Unit::untyped(FILE).kernel(Family::Each(job!(CheckOffsets(*mut u32, *const u32, u32, u32))))
}

fn marker() -> Kernel {
    Unit::untyped(FILE).kernel(Family::Each(job!(MarkHeads(*mut u32, *const u32, u32))))
}

fn scanner<T: Element>(operator: Operator) -> Scan {
    Scan::new(
        Unit::of::<T>(FILE).with(operator),
        job!(SegmentedPrefix(*mut T, *const T, *const u32, bool)),
        2 * size_of::<T>(),
        false,
    )
}

pub(crate) fn scan_kernels<T: Element>(tuning: &Tuning, operator: Operator) -> Vec<Kernel> {
    [vec![checker(), marker()], scanner::<T>(operator).kernels(tuning)].concat()
}

/// Has the device check the offsets of `len` values, and returns that length.
pub(crate) fn check_offsets(stream: &Stream, offsets: &GpuBuffer<u32>, len: usize) -> Result<u32> {
    let len = check::narrow("values", len)?;
    let count = check::narrow("offsets", offsets.len())?;
    if count == 0 {
        return check::refuse("`offsets` is empty, and needs one element more than there are segments".to_owned());
    }
    let message = format!("the offsets have to start at 0, never fall, and end at the {len} values' end");
    // SAFETY: the job reads an offset for each index, and the next for all but the last.
    check::on_device(stream, &message, |is_wrong| unsafe {
        checker().each(stream, offsets.len(), args![is_wrong, offsets, count - 1, len])
    })?;
    Ok(len)
}

/// Combines each segment into its element of `out`. The work is shared evenly, however uneven the segments are.
///
/// The offsets start at 0, never fall, and end at `values.len()`. Any others fail the next wait.
pub fn segmented_reduce<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    offsets: &GpuBuffer<u32>,
    operator: Operator,
) -> Result<()> {
    check::length("offsets", offsets, out.len() + 1)?;
    check::apart(("out", out), ("values", values))?;
    check::apart(("out", out), ("offsets", offsets))?;
    check_offsets(stream, offsets, values.len())?;
    reduce_unchecked(stream, out, values, offsets, operator)
}

/// With offsets that are wrong, the results are too, but no access is.
pub(crate) fn reduce_unchecked<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    offsets: &GpuBuffer<u32>,
    operator: Operator,
) -> Result<()> {
    let partition = Partition::new(stream, offsets, check::narrow("values", values.len())?, false)?;
    // SAFETY: the job reads the values, which are as long as the partition.
    unsafe { partition.reduce(stream, out, &reducer::<T>(operator), operator, args![values]) }
}

/// Does what [`inclusive_scan`](crate::inclusive_scan) does, afresh in each segment. The offsets are as for [`segmented_reduce`].
pub fn segmented_inclusive_scan<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    offsets: &GpuBuffer<u32>,
    operator: Operator,
) -> Result<()> {
    scan(stream, out, values, offsets, operator, true)
}

/// Does what [`exclusive_scan`](crate::exclusive_scan) does, afresh in each segment. The offsets are as for [`segmented_reduce`].
pub fn segmented_exclusive_scan<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    offsets: &GpuBuffer<u32>,
    operator: Operator,
) -> Result<()> {
    scan(stream, out, values, offsets, operator, false)
}

fn scan<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    offsets: &GpuBuffer<u32>,
    operator: Operator,
    is_inclusive: bool,
) -> Result<()> {
    check::length("out", out, values.len())?;
    check::same_or_apart(("out", out), ("values", values))?;
    let len = check_offsets(stream, offsets, values.len())?;
    let heads = stream.zeros::<u32>(values.len().div_ceil(32))?;
    // SAFETY: there is a bit for each value, and only offsets below their length set one.
    unsafe {
        marker().each(stream, offsets.len(), args![&heads, offsets, len])?;
        scanner::<T>(operator).run(stream, values.len(), args![out, values, &heads, is_inclusive])
    }
}
