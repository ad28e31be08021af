//! Copies and fills, of one run of bytes or of rows in slices.

use std::ffi::c_int;

use gpu::{Backend, GpuBuffer};

use crate::mirrors::host_bytes;
use crate::runtime::{Runtime, call};
use crate::status::{Outcome, Status};
use crate::streams::StreamHandle;

/// Rows of bytes, as `gpu_cc/memory.h` describes one side of a copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Rows {
    pub(crate) address: u64,
    pub(crate) pitch: usize,
    pub(crate) slice_pitch: usize,
}

/// A `cudaExtent` whose width is in bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Extent {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) depth: usize,
}

/// Of `cudaMemcpyKind`, a bit for each side that is said to be the device's. `DEFAULT` leaves both to be found.
const TO_DEVICE: c_int = 1;
const FROM_DEVICE: c_int = 2;
const DEFAULT: c_int = 4;

impl Extent {
    fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }

    /// The bytes from the first of the rows to the last.
    fn span(self, rows: Rows) -> Outcome<usize> {
        Status::INVALID_PITCH.unless(self.height == 1 || rows.pitch >= self.width)?;
        let last_row = (self.height - 1).saturating_mul(rows.pitch);
        Ok((self.depth - 1).saturating_mul(rows.slice_pitch).saturating_add(last_row).saturating_add(self.width))
    }

    fn is_dense(self, rows: Rows) -> bool {
        (self.height == 1 || rows.pitch == self.width)
            && (self.depth == 1 || rows.slice_pitch == self.width * self.height)
    }

    /// Each row's bytes, counted from the first's.
    pub(crate) fn rows(self, rows: Rows) -> impl Iterator<Item = std::ops::Range<usize>> {
        let starts =
            (0..self.depth).flat_map(move |z| (0..self.height).map(move |y| z * rows.slice_pitch + y * rows.pitch));
        starts.map(move |start| start..start + self.width)
    }
}

enum Side {
    Device(GpuBuffer),
    Host(&'static mut [u8]),
}

impl Side {
    fn part(&mut self, range: std::ops::Range<usize>) -> Outcome<Self> {
        Ok(match self {
            Self::Device(buffer) => Self::Device(buffer.slice(range)?),
            // SAFETY: it is a part of what the program gave, and is used up before the next is made.
            Self::Host(bytes) => Self::Host(unsafe { &mut *std::ptr::from_mut(&mut bytes[range]) }),
        })
    }

    fn copy_from(&mut self, from: &Self) -> Outcome {
        match (self, from) {
            // CUDA leaves this undefined, but programs do shift an array so.
            (Self::Device(to), Self::Device(from)) if to.overlaps(from) => to.write(&from.to_vec()?)?,
            (Self::Device(to), Self::Device(from)) => to.copy_across(from)?,
            (Self::Device(to), Self::Host(from)) => to.write(from)?,
            (Self::Host(to), Self::Device(from)) => from.read(to)?,
            // SAFETY: the two are equally long, and may overlap.
            (Self::Host(to), Self::Host(from)) => unsafe { to.as_mut_ptr().copy_from(from.as_ptr(), to.len()) },
        }
        Ok(())
    }
}

impl Runtime {
    fn side(&mut self, address: u64, bytes: usize, is_written: bool, is_said_device: bool) -> Outcome<Side> {
        if let Some(view) = self.allocations.view(address, bytes, is_written)? {
            return Ok(Side::Device(view));
        }
        if address == 0 || (is_said_device && self.host_blocks.is_managed(address).is_none()) {
            let which = if is_written { "destination" } else { "source" };
            let what = format!("the {which}, {address:#x}, is not in any live allocation of the device");
            return Err(Status::INVALID_VALUE.mistake(what));
        }
        // Kernels may still be using what is pinned or managed.
        if self.host_blocks.is_managed(address).is_some() {
            self.finish_work()?;
        }
        // SAFETY: the program gave these bytes to the call.
        Ok(Side::Host(unsafe { host_bytes(address, bytes) }))
    }

    fn copy(&mut self, to: Rows, from: Rows, extent: Extent, kind: c_int) -> Outcome {
        Status::INVALID_DIRECTION.unless((0..=DEFAULT).contains(&kind))?;
        if extent.is_empty() {
            return Ok(());
        }
        // The checker's findings are reported here, and not as the copy's failure.
        if self.backend == Backend::Check || !self.host_blocks.are_all_here() {
            self.finish_work()?;
        }
        let mut source = self.side(from.address, extent.span(from)?, false, kind & FROM_DEVICE != 0)?;
        let mut target = self.side(to.address, extent.span(to)?, true, kind & TO_DEVICE != 0)?;
        if extent.is_dense(to) && extent.is_dense(from) {
            return target.copy_from(&source);
        }
        // A GPU takes as long over a short row as over a long one, so the rows are moved there in one piece.
        let is_gpu = matches!(self.backend, Backend::Cuda | Backend::Wgsl);
        if let (Side::Host(host), Side::Device(device), true) = (&mut target, &source, is_gpu) {
            let staged = device.to_vec()?;
            extent.rows(to).zip(extent.rows(from)).for_each(|(to, from)| host[to].copy_from_slice(&staged[from]));
            return Ok(());
        }
        if let (Side::Device(device), Side::Host(host), true) = (&target, &source, is_gpu) {
            let mut staged = device.to_vec()?;
            extent.rows(to).zip(extent.rows(from)).for_each(|(to, from)| staged[to].copy_from_slice(&host[from]));
            return Ok(device.write(&staged)?);
        }
        extent
            .rows(to)
            .zip(extent.rows(from))
            .try_for_each(|(to, from)| target.part(to)?.copy_from(&source.part(from)?))
    }

    /// `pattern` is one element's bytes.
    fn fill(&mut self, to: Rows, pattern: &[u8], extent: Extent) -> Outcome {
        if extent.is_empty() {
            return Ok(());
        }
        let span = extent.span(to)?;
        let mut target = self.side(to.address, span, true, true)?;
        let whole = Extent { width: span, height: 1, depth: 1 };
        for row in if extent.is_dense(to) { whole } else { extent }.rows(to) {
            match (target.part(row)?, pattern) {
                (Side::Device(buffer), &[byte]) => buffer.fill(byte)?,
                (Side::Device(buffer), &[a, b]) => buffer.cast()?.fill(u16::from_le_bytes([a, b]))?,
                (Side::Device(buffer), _) => buffer.cast()?.fill(bytemuck::pod_read_unaligned::<u32>(pattern))?,
                (Side::Host(bytes), &[byte]) => bytes.fill(byte),
                (Side::Host(bytes), _) => {
                    bytes.chunks_exact_mut(pattern.len()).for_each(|to| to.copy_from_slice(pattern))
                }
            }
        }
        Ok(())
    }
}

/// Every copy comes here. A graph's reads the host's memory when it is launched.
#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_copy(to: Rows, from: Rows, extent: Extent, kind: c_int, stream: StreamHandle) -> Status {
    call(|runtime| runtime.submit(stream, move |runtime| runtime.copy(to, from, extent, kind)))
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_fill(to: Rows, value: u32, value_bytes: u32, extent: Extent, stream: StreamHandle) -> Status {
    call(|runtime| {
        Status::INVALID_VALUE.unless(matches!(value_bytes, 1 | 2 | 4))?;
        runtime.submit(stream, move |runtime| runtime.fill(to, &value.to_le_bytes()[..value_bytes as usize], extent))
    })
}
