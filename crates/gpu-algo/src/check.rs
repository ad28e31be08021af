//! What every algorithm asks of its buffers. Each names the argument that is wrong.

use bytemuck::Pod;
use gpu_core::{Error, GpuBuffer, Result, Stream};

pub(crate) fn refuse<T>(problem: String) -> Result<T> {
    Err(Error::InvalidInput(problem))
}

pub(crate) fn length<T: Pod>(name: &str, buffer: &GpuBuffer<T>, wanted: usize) -> Result<()> {
    match buffer.len() {
        len if len == wanted => Ok(()),
        len => refuse(format!("`{name}` has {len} elements, and needs {wanted}")),
    }
}

/// A count that is to be indexed by `u32`, whose largest value means "none".
pub(crate) fn narrow(name: &str, len: usize) -> Result<u32> {
    match u32::try_from(len) {
        Ok(len) if len < u32::MAX => Ok(len),
        _ => refuse(format!("`{name}` has {len} elements, and 32-bit indices allow {}", u32::MAX - 1)),
    }
}

pub(crate) fn apart<T: Pod, U: Pod>(written: (&str, &GpuBuffer<T>), other: (&str, &GpuBuffer<U>)) -> Result<()> {
    if written.1.overlaps(other.1) { refuse(format!("`{}` overlaps `{}`", written.0, other.0)) } else { Ok(()) }
}

/// For work in which each element depends on no later one at the same place.
pub(crate) fn same_or_apart<T: Pod, U: Pod>(
    written: (&str, &GpuBuffer<T>),
    other: (&str, &GpuBuffer<U>),
) -> Result<()> {
    let ours = written.1.bytes();
    let theirs = other.1.bytes();
    let is_same = ours.len() == theirs.len() && !ours.is_empty() && ours.slice(..1)?.overlaps(&theirs.slice(..1)?);
    if is_same && size_of::<T>() == size_of::<U>() { Ok(()) } else { apart(written, other) }
}

/// Gives `work` a flag, which fails the next wait with `message` if a kernel sets it.
pub(crate) fn on_device(
    stream: &Stream,
    message: &str,
    work: impl FnOnce(&GpuBuffer<u32>) -> Result<()>,
) -> Result<()> {
    let is_wrong = stream.zeros(1)?;
    work(&is_wrong)?;
    stream.fail_if(&is_wrong, message)
}

/// Whether a buffer starts where a kernel's widest loads may.
pub(crate) fn is_aligned<T: Pod>(buffer: &GpuBuffer<T>) -> bool {
    #[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
    #[repr(C, align(16))]
    struct Aligned([u8; 16]);
    buffer.bytes().slice(..0).is_ok_and(|start| start.cast::<Aligned>().is_ok())
}
