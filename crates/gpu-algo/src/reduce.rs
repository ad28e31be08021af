//! Reductions. A float's result is the same on every run on one kind of device.

use gpu_core::{GpuBuffer, KernelArg, Result, Stream, args};

use crate::family::Family;
use crate::job::{Job, job};
use crate::kernel::{File, Kernel, Unit, embed, tuning};
use crate::tuning::shares;
use crate::{Element, Float, Operator, check};

const FILE: File = embed!("reductions.cu");

/// Instances of `reduce` and `conclude`, whose jobs have one `Value`.
pub(crate) struct Reduction {
    pub(crate) kernels: [Kernel; 2],
    value_bytes: usize,
}

impl Reduction {
    pub(crate) fn new(first: Kernel, second: Kernel, value_bytes: usize) -> Self {
        Self { kernels: [first, second], value_bytes }
    }

    fn of(unit: Unit, loads: Job, finishes: Job, value_bytes: usize) -> Self {
        Self::new(unit.kernel(Family::Reduce(loads)), unit.kernel(Family::Conclude(finishes)), value_bytes)
    }

    pub(crate) fn plain<T: Element>(operator: Operator) -> Self {
        Self::of(Unit::of::<T>(FILE).with(operator), job!(Plain(*const T)), job!(Total(*mut T)), size_of::<T>())
    }

    pub(crate) fn dot<T: Element>() -> Self {
        Self::of(Unit::of::<T>(FILE), job!(Dot(*const T, *const T)), job!(Total(*mut T)), size_of::<T>())
    }

    pub(crate) fn extent<T: Element>() -> Self {
        Self::of(Unit::of::<T>(FILE), job!(Extent(*const T)), job!(Extent(*mut T)), 2 * size_of::<T>())
    }

    pub(crate) fn position<T: Element>(operator: Operator) -> Self {
        Self::of(
            Unit::of::<T>(FILE).with(operator),
            job!(Position(*const T)),
            job!(Position(*mut u32)),
            2 * size_of::<T>(),
        )
    }

    pub(crate) fn norm<T: Element>() -> Self {
        Self::of(Unit::of::<T>(FILE), job!(Norm(*const T)), job!(Norm(*mut T)), 3 * size_of::<T>())
    }

    /// # Safety
    /// The first job's `load` stays inside `inputs` for every index below `len`, and the second's `finish` inside `outputs`.
    pub(crate) unsafe fn run(
        &self,
        stream: &Stream,
        len: usize,
        inputs: &[&dyn KernelArg],
        outputs: &[&dyn KernelArg],
    ) -> Result<()> {
        let tuning = tuning(stream);
        let (share, blocks) = shares(
            len,
            tuning.reduce_block * tuning.reduce_items,
            tuning.reduce_least_share,
            tuning.reduce_most_blocks,
        );
        let partials = stream.scratch::<u8>(blocks.max(1) * self.value_bytes)?;
        // SAFETY: there is a partial result for each block, and the caller vouches for the jobs.
        unsafe {
            self.kernels[0].launch(stream, blocks, args![&partials, len as u64, share as u64], inputs)?;
            self.kernels[1].launch(stream, 1, args![&partials, blocks as u32], outputs)
        }
    }

    /// For a job that reads one array, and stores `results` elements.
    fn run_on<T: Element, U: Element>(
        &self,
        stream: &Stream,
        out: &GpuBuffer<U>,
        results: usize,
        values: &GpuBuffer<T>,
    ) -> Result<()> {
        check::length("out", out, results)?;
        // SAFETY: each caller gives the number of elements that its job stores.
        unsafe { self.run(stream, values.len(), args![values], args![out]) }
    }
}

/// Combines all the values into the one element of `out`.
pub fn reduce<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    operator: Operator,
) -> Result<()> {
    Reduction::plain::<T>(operator).run_on(stream, out, 1, values)
}

/// Sets the two elements of `out` to the least and the greatest value, in one pass.
pub fn extent<T: Element>(stream: &Stream, out: &GpuBuffer<T>, values: &GpuBuffer<T>) -> Result<()> {
    Reduction::extent::<T>().run_on(stream, out, 2, values)
}

/// Sets `out` to the first index of the least value. NaN is passed over, and with nothing else the index is `u32::MAX`.
pub fn argmin<T: Element>(stream: &Stream, out: &GpuBuffer<u32>, values: &GpuBuffer<T>) -> Result<()> {
    check::narrow("values", values.len())?;
    Reduction::position::<T>(Operator::Min).run_on(stream, out, 1, values)
}

/// Does what [`argmin`] does, for the greatest value.
pub fn argmax<T: Element>(stream: &Stream, out: &GpuBuffer<u32>, values: &GpuBuffer<T>) -> Result<()> {
    check::narrow("values", values.len())?;
    Reduction::position::<T>(Operator::Max).run_on(stream, out, 1, values)
}

/// Sets `out` to the sum of the products of two arrays of one length.
pub fn dot<T: Element>(stream: &Stream, out: &GpuBuffer<T>, a: &GpuBuffer<T>, b: &GpuBuffer<T>) -> Result<()> {
    check::length("out", out, 1)?;
    check::length("b", b, a.len())?;
    // SAFETY: both arrays are that long, and the job stores one element.
    unsafe { Reduction::dot::<T>().run(stream, a.len(), args![a, b], args![out]) }
}

/// Sets `out` to the Euclidean norm. It is right even where the squares would overflow or vanish.
pub fn norm<T: Float>(stream: &Stream, out: &GpuBuffer<T>, values: &GpuBuffer<T>) -> Result<()> {
    Reduction::norm::<T>().run_on(stream, out, 1, values)
}
