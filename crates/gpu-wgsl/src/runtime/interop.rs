//! Sharing buffers with an application's own use of wgpu. `WgslOptions::adopt` shares its device.

use std::sync::Arc;

use gpu_core::{Error, Gpu, GpuBuffer, Result, args};
pub use wgpu;
use wgpu::BufferUsages;

use super::context::Context;
use super::device::WgslDevice;
use super::memory::{Allocation, GRAIN};

/// What [`lend`] hands to the application.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loan<'a> {
    /// The device.
    pub device: &'a wgpu::Device,
    /// Its queue, to which all earlier work has been submitted.
    pub queue: &'a wgpu::Queue,
    /// The buffer, which has the usages `STORAGE`, `COPY_SRC` and `COPY_DST` and may be longer than the view.
    pub buffer: &'a wgpu::Buffer,
    /// Where the view starts in it, in bytes.
    pub offset: u64,
}

fn context_of(gpu: &Gpu) -> Result<&Arc<Context>> {
    let other = || {
        Error::InvalidInput(format!(
            "wgpu's buffers are shared only on the wgsl backend, and this is the {} backend",
            gpu.info().backend
        ))
    };
    gpu_core::internal::device_of::<WgslDevice>(gpu).map(|device| &device.context).ok_or_else(other)
}

/// Makes a buffer of one that the application created, with no copy.
///
/// It needs the usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and a size that is a multiple of 16 bytes.
/// The application's submissions come before all later work. Put them after earlier work with [`lend`].
///
/// # Safety
/// `buffer` is of the device that `gpu` adopted. It is not mapped or destroyed while the result is in use.
pub unsafe fn adopt_buffer(gpu: &Gpu, buffer: wgpu::Buffer) -> Result<GpuBuffer> {
    let context = context_of(gpu)?;
    let bytes = buffer.size();
    let missing = (BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST) - buffer.usage();
    if !missing.is_empty() {
        let names: Vec<_> = missing.iter_names().map(|(name, _)| name).collect();
        return Err(Error::InvalidInput(format!(
            "the buffer cannot be adopted without the usage {}",
            names.join(" and ")
        )));
    }
    if bytes == 0 || !bytes.is_multiple_of(GRAIN) {
        return Err(Error::InvalidInput(format!(
            "the size of a buffer to adopt is a positive multiple of {GRAIN}, and {bytes} is not"
        )));
    }
    if bytes > context.buffer_limit() {
        return Err(Error::BufferTooLarge { bytes: bytes as usize, limit: context.buffer_limit() });
    }
    // SAFETY: WebGPU initialises every buffer, and the caller vouches for its device.
    Ok(unsafe {
        gpu_core::internal::adopt_memory(
            gpu,
            Box::new(Allocation::of(context, buffer, bytes as usize, true)),
            bytes as usize,
        )
    })
}

/// Lets the application submit work of its own on a buffer that is not empty, in order with ours.
///
/// # Safety
/// The work is submitted inside `foreign`, and stays inside the view. The buffer is not destroyed, and no
/// other thread uses or releases it meanwhile.
pub unsafe fn lend<T: bytemuck::Pod, R>(buffer: &GpuBuffer<T>, foreign: impl FnOnce(Loan<'_>) -> R) -> Result<R> {
    let context = context_of(buffer.gpu())?;
    let lend = |loan: &gpu_core::Loan| {
        let range = context.range_at(loan.addresses[0], buffer.byte_len())?;
        context.recorder().submit();
        let result = foreign(Loan {
            device: &context.device,
            queue: &context.queue,
            buffer: &range.buffer,
            offset: range.start,
        });
        // A wait is for our last submission, so one has to follow the application's.
        context.record(|recorder| {
            recorder.encoder();
            Ok(result)
        })
    };
    // SAFETY: the caller vouches for the loan.
    unsafe { buffer.gpu().default_stream().lend(args![buffer], lend) }?
}
