//! Sharing memory and streams with other libraries and other devices.

use std::sync::Mutex;

use bytemuck::Pod;

use crate::allocation::{Allocation, Owner};
use crate::args::Value;
use crate::backend::Memory;
use crate::buffer::same_len;
use crate::device::byte_len;
use crate::work::Access;
use crate::{Error, Gpu, GpuBuffer, KernelArg, Result, Stream};

/// The most that a copy between devices holds on the host at once.
const CROSSING_BYTES: usize = 64 << 20;

/// What [`Stream::lend`] hands to another library.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loan {
    /// The `CUstream` on CUDA, and otherwise `None`.
    pub stream: Option<u64>,
    /// The address of each buffer: a `CUdeviceptr` on CUDA, and a pointer on the CPU.
    pub addresses: Vec<u64>,
}

impl Gpu {
    /// Views `len` elements at a device address that something else owns.
    ///
    /// # Safety
    /// The memory belongs to this device, is initialised, and stays allocated until the work on
    /// every clone and view of the result is done. Nothing outside this device's streams touches it
    /// while such work is in flight.
    pub unsafe fn view_address<T: Pod>(&self, address: u64, len: usize) -> Result<GpuBuffer<T>> {
        let bytes = byte_len::<T>(len)?;
        if bytes > 0 && (address == 0 || address.checked_add(bytes as u64).is_none()) {
            return Err(Error::InvalidView(format!("{bytes} bytes at {address:#x} are not a valid range")));
        }
        GpuBuffer::<u8>::new(Allocation::unowned(self, Owner::Nobody), address, bytes).cast()
    }

    /// Makes a stream of another library's `CUstream`. Work on it keeps its order with that library's.
    ///
    /// # Safety
    /// The stream is of this device's primary context, is not being captured by the driver, and outlives
    /// every clone of the result.
    pub unsafe fn borrow_stream(&self, stream: u64) -> Result<Stream> {
        if self.timeline().device.queues().is_none() {
            return Err(Error::InvalidInput(format!(
                "the {} backend cannot borrow a CUDA stream",
                self.info().backend
            )));
        }
        // SAFETY: the caller vouches for the stream.
        unsafe { Stream::lease(self, Some(stream)) }
    }

    /// Makes a buffer of memory that a backend has taken over from another library.
    ///
    /// # Safety
    /// `memory` is `bytes` initialised bytes of this device.
    #[doc(hidden)]
    pub unsafe fn adopt_memory(&self, memory: Box<dyn Memory>, bytes: usize) -> GpuBuffer {
        let address = memory.address();
        GpuBuffer::new(Allocation::unowned(self, Owner::Adopted(Mutex::new(Some(memory)))), address, bytes)
    }
}

impl Stream {
    /// Lets another library, such as cuBLAS, queue work on this stream and on some buffers.
    ///
    /// What `foreign` queues is ordered like a launch with those buffers, which count as written unless
    /// they are given as [`Reads`](crate::Reads). Unlike [`GpuBuffer::address`], this has no lasting cost.
    ///
    /// # Safety
    /// The loan is used only inside `foreign`, and the buffers only on the loan's stream. No other thread
    /// uses or releases them meanwhile.
    pub unsafe fn lend<R>(&self, buffers: &[&dyn KernelArg], foreign: impl FnOnce(&Loan) -> R) -> Result<R> {
        let (timeline, queue) = (self.gpu().timeline(), self.queue("hold another library's work")?);
        let enlist = || {
            let mut submission = timeline.begin(queue)?;
            let address = |buffer: &&dyn KernelArg| {
                let Value::Buffer { allocation, offset, bytes, declared, .. } = buffer.describe().0 else {
                    return Err(Error::InvalidInput("only buffers can be lent".to_owned()));
                };
                let buffer = GpuBuffer::new(allocation.clone(), offset, bytes);
                Ok(self.enlist(&mut submission, &buffer, declared.unwrap_or(Access::Write))?.address)
            };
            buffers.iter().map(address).collect::<Result<Vec<_>>>()
        };
        let loan = Loan { addresses: enlist()?, stream: timeline.device.queues().map(|queues| queues.handle(queue)) };
        let result = foreign(&loan);
        // The first stamps put the work after the earlier uses. These put the later ones after it.
        enlist().map(|_| result)
    }
}

impl<T: Pod> GpuBuffer<T> {
    /// Copies from a buffer of the same length on any device of any backend. Between two devices the
    /// bytes pass through the host, so this waits for the work on both buffers.
    #[cfg(not(target_family = "wasm"))]
    pub fn copy_across(&self, source: &Self) -> Result<()> {
        if self.gpu() == source.gpu() {
            return self.copy_from(source);
        }
        let mut staged = Vec::new();
        for (to, from) in self.crossings(source)? {
            staged.resize(from.len(), 0);
            from.read(&mut staged)?;
            to.write(&staged)?;
        }
        Ok(())
    }

    /// Does what `copy_across` does, without blocking the calling thread.
    pub async fn copy_across_async(&self, source: &Self) -> Result<()> {
        if self.gpu() == source.gpu() {
            return self.copy_from(source);
        }
        for (to, from) in self.crossings(source)? {
            let staged = from.to_vec_async().await?;
            let transfer = to.upload_from(staged.into())?;
            transfer.wait_async().await?;
        }
        Ok(())
    }

    fn crossings(&self, source: &Self) -> Result<Vec<(GpuBuffer, GpuBuffer)>> {
        same_len(source.len(), self.len())?;
        self.allocation.check_live().and(source.allocation.check_live())?;
        let (to, from) = (self.bytes(), source.bytes());
        let piece = |start: usize| {
            let range = start..to.len().min(start + CROSSING_BYTES);
            Ok((to.slice(range.clone())?, from.slice(range)?))
        };
        (0..to.len()).step_by(CROSSING_BYTES).map(piece).collect()
    }
}
