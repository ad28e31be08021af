//! Counting values into bins.

use std::ops::Range;

use gpu_core::{GpuBuffer, Result, ScalarType, Stream, args};

use crate::family::Family;
use crate::kernel::{Kernel, Unit, embed, tuning};
use crate::tuning::shares;
use crate::{Element, check};

/// Enough that clearing and adding a block's own bins costs little.
const LEAST_SHARE: usize = 16 << 10;

pub(crate) fn kernel<T: Element>() -> Kernel {
    Unit::of::<T>(embed!("histogram.cu")).kernel(Family::Histogram)
}

/// Splits `range` into as many equal bins as `counts` has elements, and counts the values in each. Others are left out.
///
/// An integer's bin is exact. A float within rounding of an edge may be counted on either side of it.
pub fn histogram<T: Element>(
    stream: &Stream,
    counts: &GpuBuffer<u32>,
    values: &GpuBuffer<T>,
    range: Range<T>,
) -> Result<()> {
    let bins = check::narrow("counts", counts.len())?;
    check::narrow("values", values.len())?;
    check::apart(("counts", counts), ("values", values))?;
    let is_finite = |end: &T| match T::TYPE {
        ScalarType::F32 => bytemuck::cast::<T, f32>(*end).is_finite(),
        ScalarType::F64 => bytemuck::cast::<T, f64>(*end).is_finite(),
        _ => true,
    };
    if bins == 0 || range.is_empty() || !is_finite(&range.start) || !is_finite(&range.end) {
        return check::refuse("a histogram needs at least one bin, and a finite range that is not empty".to_owned());
    }
    let tuning = tuning(stream);
    let (share, blocks) = shares(values.len(), tuning.histogram_block, LEAST_SHARE, tuning.reduce_most_blocks);
    stream.fill(counts, 0)?;
    // SAFETY: the blocks cover the values, and the kernel checks each bin.
    unsafe {
        kernel::<T>().launch(
            stream,
            blocks,
            args![counts, bins, values, values.len() as u64, share as u64],
            args![range.start, range.end],
        )
    }
}
