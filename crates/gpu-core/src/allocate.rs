//! The ways to get a buffer.

use bytemuck::Pod;

use crate::allocation::Allocation;
use crate::backend::{Order, Queue};
use crate::device::byte_len;
use crate::graph::Purpose;
use crate::stream::Sink;
use crate::{Gpu, GpuBuffer, HostBuffer, Result, Stream};

impl Gpu {
    /// Allocates `len` elements, all zero. `zeros::<u8>` is the untyped buffer.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        self.default_stream().zeros(len)
    }

    /// Allocates `len` elements that hold whatever the pool's memory last held. This queues no work.
    pub fn scratch<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        self.default_stream().scratch(len)
    }

    /// Allocates a buffer that holds a copy of `data`. It does not wait for other work.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<GpuBuffer<T>> {
        let buffer = self.upload_now(data)?;
        self.as_captured(buffer)
    }

    /// Uploads many tensors in one streamed pass, each to a buffer of its own. For tensors of several
    /// types, upload their bytes and [`cast`](GpuBuffer::cast) the results.
    pub fn upload_batch<T: Pod>(&self, tensors: &[&[T]]) -> Result<Vec<GpuBuffer<T>>> {
        let buffers =
            tensors.iter().map(|tensor| Ok(self.allocate(tensor.len(), None)?.0)).collect::<Result<Vec<_>>>()?;
        let runs = buffers.iter().zip(tensors).map(|(to, from)| (to.extent().address, bytemuck::cast_slice(from)));
        // SAFETY: each buffer is as long as its tensor, and is new and idle.
        unsafe { self.write_runs(&runs.filter(|run| !run.1.is_empty()).collect::<Vec<_>>(), Order::Anytime) }?;
        buffers.into_iter().map(|buffer| self.as_captured(buffer)).collect()
    }

    /// Allocates a zeroed staging buffer on the host, pinned on CUDA.
    pub fn host_buffer<T: Pod>(&self, len: usize) -> Result<HostBuffer<T>> {
        HostBuffer::allocate(self, len)
    }

    pub(crate) fn upload_now<T: Pod>(&self, data: &[T]) -> Result<GpuBuffer<T>> {
        let (buffer, _) = self.allocate(data.len(), None)?;
        if !data.is_empty() {
            // SAFETY: the buffer is that long, and is new and idle.
            unsafe { self.write_runs(&[(buffer.extent().address, bytemuck::cast_slice(data))], Order::Anytime) }?;
        }
        Ok(buffer)
    }

    /// Captured code may change what it uploads, so each replay starts from a copy.
    fn as_captured<T: Pod>(&self, uploaded: GpuBuffer<T>) -> Result<GpuBuffer<T>> {
        let Ok(Sink::Graph(recording)) = self.sink(0) else { return Ok(uploaded) };
        let copy = recording.allocate_copy(&uploaded)?;
        copy.copy_from(&uploaded).map(|()| copy)
    }

    /// Memory that no work uses but that of `queue`, and whether it is known to be zero.
    pub(crate) fn allocate<T: Pod>(&self, len: usize, queue: Option<Queue>) -> Result<(GpuBuffer<T>, bool)> {
        const { assert!(align_of::<T>() <= 256, "buffers are aligned to 256 bytes") };
        let (bytes, timeline) = (byte_len::<T>(len)?, self.timeline());
        let lease = (bytes > 0).then(|| self.pool().take(timeline, bytes, queue)).transpose()?;
        let is_zero = lease.as_ref().is_none_or(|lease| lease.is_fresh && timeline.traits.zeroes_memory);
        Ok((GpuBuffer::new(Allocation::pooled(self, lease), 0, len), is_zero))
    }
}

impl Stream {
    /// Allocates `len` elements, and zeroes them on this stream.
    ///
    /// In a graph they are zeroed each time that a replay gets here. The buffer has memory of its own, which starts
    /// as zeros, if a handle to it is left when the graph is finished, or if it is made in the body of a condition or
    /// a loop and used after that body. Otherwise it is placed as [`Stream::scratch`] is.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        let (buffer, is_zero) = match self.sink()? {
            Sink::Queue(queue) => self.gpu().allocate(len, Some(queue))?,
            Sink::Graph(recording) => (recording.allocate(len, Purpose::Buffer)?, false),
        };
        if !is_zero {
            self.fill(&buffer.bytes(), 0)?;
        }
        Ok(buffer)
    }

    /// Allocates `len` elements that hold anything, preferring memory that this stream last used.
    ///
    /// In a graph this is a temporary: it exists only for the graph's own nodes, from the first that uses
    /// it to the last, and shares memory with others outside that span.
    pub fn scratch<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        match self.sink()? {
            Sink::Queue(queue) => Ok(self.gpu().allocate(len, Some(queue))?.0),
            Sink::Graph(recording) => recording.allocate(len, Purpose::Scratch),
        }
    }
}
