//! Prefix scans.

use gpu_core::{GpuBuffer, KernelArg, Result, Stream, args};

use crate::family::Family;
use crate::job::{Job, job};
use crate::kernel::{Kernel, Unit, embed, tuning};
use crate::tuning::{Tuning, shares};
use crate::{Element, Operator, check};

/// A job for the kernels of `scan.cuh`.
pub(crate) struct Scan {
    unit: Unit,
    job: Job,
    value_bytes: usize,
    /// Whether its values are 32-bit integers. A look-back folds in an order that varies, which floats would show.
    is_exact: bool,
}

impl Scan {
    pub(crate) fn new(unit: Unit, job: Job, value_bytes: usize, is_exact: bool) -> Self {
        Self { unit, job, value_bytes, is_exact }
    }

    pub(crate) fn plain<T: Element>(operator: Operator) -> Self {
        let is_exact = size_of::<T>() == 4 && !T::TYPE.is_float();
        Self::new(
            Unit::of::<T>(embed!("scans.cu")).with(operator),
            job!(Prefix(*mut T, *const T, bool)),
            size_of::<T>(),
            is_exact,
        )
    }

    pub(crate) fn kernels(&self, tuning: &Tuning) -> Vec<Kernel> {
        let kernel = |family: fn(Job) -> Family| self.unit.kernel(family(self.job.clone()));
        if self.is_exact && tuning.look_back_rows > 0 {
            vec![kernel(Family::ScanAtOnce)]
        } else {
            vec![kernel(Family::ScanTotals), kernel(Family::ScanShares)]
        }
    }

    /// # Safety
    /// The job's `load` and `store` stay inside their buffers for every index below `len`.
    pub(crate) unsafe fn run(&self, stream: &Stream, len: usize, jobs: &[&dyn KernelArg]) -> Result<()> {
        let tuning = tuning(stream);
        let tile = tuning.scan_block * tuning.scan_rows * tuning.scan_run;
        let kernels = self.kernels(tuning);
        let [totals, scan] = &kernels[..] else {
            let states =
                stream.zeros::<u64>(len.div_ceil(tuning.scan_block * tuning.look_back_rows * tuning.scan_run) + 1)?;
            // SAFETY: there is a counter and a state for each tile, and the caller vouches for the job.
            return unsafe { kernels[0].launch(stream, states.len() - 1, args![&states, len as u64], jobs) };
        };
        let round_len = (tuning.scan_round_bytes / self.value_bytes).min(len).max(1);
        let (share, most_blocks) = shares(round_len, tile, tuning.scan_least_share, tuning.scan_most_blocks);
        let partials = stream.scratch::<u8>((2 + most_blocks) * self.value_bytes)?;
        for (round, first) in (0u32..).zip((0..len).step_by(round_len)) {
            let end = len.min(first + round_len);
            let blocks = (end - first).div_ceil(share);
            let range = args![&partials, first as u64, end as u64, share as u64];
            // SAFETY: there is a partial result for each block, and the caller vouches for the job.
            unsafe {
                // Nothing comes after the last block, so its total is not needed.
                totals.launch(stream, blocks - 1, range, jobs)?;
                scan.launch(stream, blocks, &[range, args![round]].concat(), jobs)?;
            }
        }
        Ok(())
    }
}

/// Sets each element of `out` to the values up to and with its own, combined. `out` may be `values`.
pub fn inclusive_scan<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    operator: Operator,
) -> Result<()> {
    scan(stream, out, values, operator, true)
}

/// Sets each element of `out` to the values before its own, combined. `out` may be `values`.
pub fn exclusive_scan<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    operator: Operator,
) -> Result<()> {
    scan(stream, out, values, operator, false)
}

fn scan<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    operator: Operator,
    is_inclusive: bool,
) -> Result<()> {
    check::length("out", out, values.len())?;
    check::same_or_apart(("out", out), ("values", values))?;
    // SAFETY: both buffers are that long.
    unsafe { Scan::plain::<T>(operator).run(stream, values.len(), args![out, values, is_inclusive]) }
}
