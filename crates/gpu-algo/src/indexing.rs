//! Moving elements by index.

use gpu_core::{GpuBuffer, Result, Stream, args};

use crate::family::Family;
use crate::job::job;
use crate::kernel::{File, Kernel, Unit, embed};
use crate::{Element, check};

const FILE: File = embed!("indexing.cu");

pub(crate) fn gather_kernel<T: Element>() -> Kernel {
    Unit::of::<T::Bits>(FILE).kernel(Family::Map(job!(Gather(*const T::Bits, u64, *const u32, *mut u32))))
}

pub(crate) fn scatter_kernel<T: Element>() -> Kernel {
    Unit::of::<T::Bits>(FILE)
        .kernel(Family::Each(job!(Scatter(*mut T::Bits, u64, *const T::Bits, *const u32, *mut u32))))
}

/// Sets `out[i]` to `values[indices[i]]`. An index that is out of range fails the next wait.
pub fn gather<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    indices: &GpuBuffer<u32>,
) -> Result<()> {
    check::length("out", out, indices.len())?;
    check::apart(("out", out), ("values", values))?;
    check::same_or_apart(("out", out), ("indices", indices))?;
    let out = out.cast::<T::Bits>()?;
    let message = format!("an index of a gather is past its {} values", values.len());
    // SAFETY: there is an index for each element, which the job checks.
    check::on_device(stream, &message, |is_wrong| unsafe {
        gather_kernel::<T>().map(stream, &out, args![values.bytes(), values.len() as u64, indices, is_wrong])
    })
}

/// Sets `out[indices[i]]` to `values[i]`. An index that is out of range is skipped, and fails the next wait.
///
/// Where an index repeats, which value lands is unspecified.
pub fn scatter<T: Element>(
    stream: &Stream,
    out: &GpuBuffer<T>,
    values: &GpuBuffer<T>,
    indices: &GpuBuffer<u32>,
) -> Result<()> {
    check::length("values", values, indices.len())?;
    check::apart(("out", out), ("values", values))?;
    check::apart(("out", out), ("indices", indices))?;
    let message = format!("an index of a scatter is past its {} places", out.len());
    // SAFETY: there is a value for each index, which the job checks.
    check::on_device(stream, &message, |is_wrong| unsafe {
        scatter_kernel::<T>().each(
            stream,
            indices.len(),
            args![out.bytes(), out.len() as u64, values.bytes(), indices, is_wrong],
        )
    })
}
