//! Copies between buffers and the host.

use bytemuck::Pod;

use crate::backend::{CopyRoute, Order};
use crate::buffer::same_len;
use crate::timeline::Hold;
use crate::uses::Stamp;
use crate::work::Access;
use crate::{Gpu, GpuBuffer, HostBuffer, Rejected, Result, Stream, Transfer};

impl Gpu {
    /// # Safety
    /// As for `Device::write`.
    pub(crate) unsafe fn write_runs(&self, runs: &[(u64, &[u8])], order: Order) -> Result<()> {
        let (timeline, bytes) = (self.timeline(), runs.iter().map(|run| run.1.len()).sum::<usize>());
        let _span = tracing::debug_span!("upload", bytes, tensors = runs.len()).entered();
        // SAFETY: the caller vouches for the runs.
        timeline.trace.on_host(
            "copy",
            || format!("upload {bytes} bytes"),
            || unsafe { timeline.device.write(runs, order) },
        )
    }
}

impl<T: Pod> GpuBuffer<T> {
    /// Overwrites the buffer with `data`, which has the same length, after the work on it.
    pub fn write(&self, data: &[T]) -> Result<()> {
        same_len(data.len(), self.len())?;
        let (_hold, order) = self.host_turn()?;
        self.allocation.check_writable()?;
        if self.is_empty() {
            return Ok(());
        }
        // SAFETY: the memory is live and writable, and exactly that long.
        unsafe { self.gpu().write_runs(&[(self.extent().address, bytemuck::cast_slice(data))], order) }
    }

    /// Copies the buffer into `data`, which has the same length, once the work on it is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn read(&self, data: &mut [T]) -> Result<()> {
        same_len(self.len(), data.len())?;
        // SAFETY: `data` has room for every element, and any bytes are a valid `T`.
        unsafe { self.read_to(data.as_mut_ptr()) }
    }

    /// Returns the elements, once the work on them is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = Vec::new();
        data.try_reserve_exact(self.len()).map_err(|_| crate::Error::OutOfMemory { bytes: self.byte_len() })?;
        // SAFETY: the capacity holds every element, and the length grows only once all are written.
        unsafe {
            self.read_to(data.as_mut_ptr())?;
            data.set_len(self.len());
        }
        Ok(data)
    }

    /// Returns the elements without blocking the calling thread.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        self.gpu().refuse_if_captured(&self.allocation)?;
        self.gpu().timeline().wait_for_async(self.allocation.pending()).await?;
        let staged = self.download_into(self.gpu().host_buffer(self.len())?)?;
        Ok(staged.wait_async().await?.into_vec())
    }

    /// # Safety
    /// `destination` is writable for all the elements.
    #[cfg(not(target_family = "wasm"))]
    unsafe fn read_to(&self, destination: *mut T) -> Result<()> {
        let (_hold, _) = self.host_turn()?;
        if self.is_empty() {
            return Ok(());
        }
        let (timeline, bytes) = (self.gpu().timeline(), self.byte_len());
        let _span = tracing::debug_span!("download", bytes).entered();
        // SAFETY: the memory is live, and the caller vouches for the destination.
        let read = || unsafe { timeline.device.read(destination.cast(), self.extent()) };
        timeline.trace.on_host("copy", || format!("download {bytes} bytes"), read)
    }

    /// Puts the host after the work on the buffer, and keeps new work off it.
    fn host_turn(&self) -> Result<(Hold<'_>, Order)> {
        let timeline = self.gpu().timeline();
        self.gpu().refuse_if_captured(&self.allocation)?;
        // Waiting here, and not under the lock, leaves the device open to other threads.
        #[cfg(not(target_family = "wasm"))]
        timeline.wait_for(self.allocation.pending())?;
        let hold = timeline.hold()?;
        self.allocation.check_live()?;
        let pending = self.allocation.pending();
        if !pending.is_empty() && timeline.device.queues().is_none() {
            return Ok((hold, Order::AfterQueue));
        }
        timeline.drain(pending).map(|()| (hold, Order::Anytime))
    }
}

impl Stream {
    /// Queues a copy from a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn upload_from<T: Pod>(&self, to: &GpuBuffer<T>, host: HostBuffer<T>) -> Result<Transfer<T>, Rejected<T>> {
        let route = |to| CopyRoute::Upload { to, from: host.as_ptr().cast() };
        let queued = same_len(host.len(), to.len()).and_then(|()| self.transfer(&to.bytes(), Access::Write, route));
        Transfer::new(self.gpu(), host, queued)
    }

    /// Queues a copy into a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn download_into<T: Pod>(
        &self,
        from: &GpuBuffer<T>,
        mut host: HostBuffer<T>,
    ) -> Result<Transfer<T>, Rejected<T>> {
        let to = host.as_mut_ptr().cast();
        let route = |from| CopyRoute::Download { to, from };
        let queued = same_len(from.len(), host.len()).and_then(|()| self.transfer(&from.bytes(), Access::Read, route));
        Transfer::new(self.gpu(), host, queued)
    }

    fn transfer(&self, buffer: &GpuBuffer, access: Access, route: impl FnOnce(u64) -> CopyRoute) -> Result<Stamp> {
        let (timeline, queue) = (self.gpu().timeline(), self.queue("copy to or from the host")?);
        let mut submission = timeline.begin(queue)?;
        let extent = self.enlist(&mut submission, buffer, access)?;
        if !buffer.is_empty() {
            let name = if access == Access::Write { "upload" } else { "download" };
            let _span = tracing::debug_span!("transfer", direction = name, bytes = extent.bytes, queue).entered();
            // SAFETY: the lengths are equal, and a `Transfer` keeps the host's end until the stamp is done.
            let transfer = || unsafe { timeline.device.transfer(queue, route(extent.address), extent.bytes) };
            submission.traced("copy", name, transfer)?;
        }
        // The copy is in flight, so it has to get its `Transfer`. With no mark, a wait is only longer.
        let stamp = submission.stamp();
        Ok(submission.mark().unwrap_or(stamp))
    }
}
