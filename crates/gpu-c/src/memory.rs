//! Buffers.

use std::ffi::c_void;

use gpu::GpuBuffer;

use crate::boundary::{Outcome, Status, create, free, guarded, required, slice_of};
use crate::device::Device;

/// Bytes in a device's memory.
pub struct Buffer(pub(crate) GpuBuffer);

fn part_of(buffer: Option<&Buffer>, offset: usize, bytes: usize) -> Outcome<GpuBuffer> {
    Ok(required(buffer, "buffer")?.0.slice(offset..offset.saturating_add(bytes))?)
}

/// Allocates bytes that are all zero, and aligned to 256.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_buffer_create(device: Option<&Device>, bytes: usize, out: Option<&mut *mut Buffer>) -> Status {
    create(out, || Ok(Buffer(required(device, "device")?.gpu.zeros(bytes)?)))
}

/// A buffer's size in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_buffer_size(buffer: Option<&Buffer>) -> usize {
    buffer.map_or(0, |buffer| buffer.0.len())
}

/// The address that kernels see, which is the argument for a pointer. An offset in bytes may be added to it.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_buffer_address(buffer: Option<&Buffer>, out: Option<&mut u64>) -> Status {
    guarded(|| {
        *required(out, "out")? = required(buffer, "buffer")?.0.address()?;
        Ok(())
    })
}

/// Copies from the host, after the work on the buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_buffer_write(
    buffer: Option<&Buffer>,
    offset: usize,
    data: *const c_void,
    bytes: usize,
) -> Status {
    // SAFETY: the caller vouches for the data, whose length fits the buffer.
    guarded(|| Ok(part_of(buffer, offset, bytes)?.write(unsafe { slice_of(data.cast(), bytes, "data") }?)?))
}

/// Waits for the work on the buffer, and copies to the host. It reports a kernel's fault.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_buffer_read(
    buffer: Option<&Buffer>,
    offset: usize,
    data: *mut c_void,
    bytes: usize,
) -> Status {
    guarded(|| {
        let part = part_of(buffer, offset, bytes)?;
        if bytes == 0 {
            return Ok(());
        }
        let data = required(std::ptr::NonNull::new(data.cast::<u8>()), "data")?;
        // SAFETY: the caller vouches for that many bytes, which are only written.
        Ok(part.read(unsafe { std::slice::from_raw_parts_mut(data.as_ptr(), bytes) })?)
    })
}

/// Frees a buffer, once the work that has been queued is done.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_buffer_free(buffer: Option<Box<Buffer>>) {
    free(buffer);
}
