//! Typed windows onto device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use bytemuck::Pod;
use gpu_source::{Error, Result, Type};

use super::{Gpu, HostBuffer, Rejected, Transfer};
use crate::backend::{Access, Extent, Order};
use crate::graph::refuse_if_captured;
use crate::launch::{Describe, Described, Value};
use crate::memory::Span;
use crate::order::Hold;
use crate::support::{byte_len, same_len};

/// The most that a copy between devices holds on the host at once.
const CROSSING_BYTES: usize = 64 << 20;

/// Elements of type `T` in device memory. A buffer of `u8` is untyped: any pointer accepts it.
///
/// Clones and views share the memory, which is freed when the last of them is gone and the work
/// that uses it is done. Every operation takes effect after the earlier ones on the same memory,
/// whichever streams and threads they came from.
pub struct GpuBuffer<T = u8> {
    pub(crate) span: Span,
    gpu: Gpu,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> GpuBuffer<T> {
    /// `span` is on `gpu`, and is a whole number of aligned elements.
    pub(crate) fn new(gpu: &Gpu, span: Span) -> Self {
        const { assert!(align_of::<T>() <= 256, "buffers are aligned to 256 bytes") };
        Self { span, gpu: gpu.clone(), element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span.bytes / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.span.bytes == 0
    }

    /// The size in bytes.
    pub fn byte_len(&self) -> usize {
        self.span.bytes
    }

    /// The device that holds it.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The address that kernels see, for `launch_raw` or for storing in a struct or a table.
    ///
    /// From now on the memory counts as used by all work on the device, since any could reach it.
    pub fn address(&self) -> Result<u64> {
        self.span.allocation.check_live()?;
        self.span.allocation.expose();
        let address = self.extent().address;
        self.span.allocation.engine.timeline.device.expose(address);
        Ok(address)
    }

    #[inline]
    pub(crate) fn extent(&self) -> Extent {
        self.span.extent()
    }

    /// A view of a range of the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.span.allocation.check_unreleased()?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len() as u128,
        };
        if start > end || end > self.len() as u128 {
            return Err(Error::InvalidView(format!(
                "the range {start}..{end} is outside a buffer of {} elements",
                self.len()
            )));
        }
        Ok(Self::new(&self.gpu, self.span.part(start as usize * size_of::<T>()..end as usize * size_of::<T>())))
    }

    /// A view of the same bytes as elements of type `U`, which must fit evenly and be aligned.
    pub fn cast<U: Pod>(&self) -> Result<GpuBuffer<U>> {
        let bytes = self.byte_len();
        let size = byte_len::<U>(1)?;
        let name = std::any::type_name::<U>();
        if !bytes.is_multiple_of(size) {
            return Err(Error::InvalidView(format!(
                "{bytes} bytes are not a whole number of {name}, which has {size}"
            )));
        }
        if !self.span.offset.is_multiple_of(align_of::<U>() as u64) {
            return Err(Error::InvalidView(format!(
                "the view is not aligned to the {} bytes that {name} needs",
                align_of::<U>()
            )));
        }
        Ok(GpuBuffer::new(&self.gpu, self.span.clone()))
    }

    /// An untyped view of the same bytes.
    pub fn bytes(&self) -> GpuBuffer<u8> {
        GpuBuffer::new(&self.gpu, self.span.clone())
    }

    /// Queues a copy from a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn upload_from(&self, host: HostBuffer<T>) -> Result<Transfer<T>, Rejected<T>> {
        self.gpu().default_stream().upload_from(self, host)
    }

    /// Queues a copy into a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn download_into(&self, host: HostBuffer<T>) -> Result<Transfer<T>, Rejected<T>> {
        self.gpu().default_stream().download_into(self, host)
    }

    /// Queues a copy from `source`: a buffer of the same length and device that it does not overlap.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.gpu().default_stream().copy(self, source)
    }

    /// Queues setting every element to `value`.
    pub fn fill(&self, value: T) -> Result<()> {
        self.gpu().default_stream().fill(self, value)
    }

    /// Frees the memory as soon as the work on it is done, however many clones and views remain.
    /// Using any of them afterwards is an error, as is replaying a graph that holds one.
    pub fn release(&self) -> Result<()> {
        self.span.allocation.release()
    }

    /// Whether the two share a byte.
    pub fn overlaps<U: Pod>(&self, other: &GpuBuffer<U>) -> bool {
        self.span.overlaps(&other.span)
    }
}

/// # Copies to and from the host
impl<T: Pod> GpuBuffer<T> {
    /// Overwrites the buffer with `data`, which has the same length, after the work on it.
    pub fn write(&self, data: &[T]) -> Result<()> {
        Self::write_all(&[(self, data)])
    }

    /// Overwrites several buffers of one device, with one wait.
    pub(crate) fn write_all(writes: &[(&Self, &[T])]) -> Result<()> {
        let Some((first, _)) = writes.first() else { return Ok(()) };
        let mut runs = Vec::with_capacity(writes.len());
        for (buffer, data) in writes {
            same_len(data.len(), buffer.len())?;
        }
        let (_hold, order) = first.host_turn(writes.iter().map(|(buffer, _)| *buffer))?;
        for (buffer, data) in writes {
            buffer.span.allocation.check_writable()?;
            runs.extend((!data.is_empty()).then(|| (buffer.extent().address, bytemuck::cast_slice(data))));
        }
        if runs.is_empty() {
            return Ok(());
        }
        // SAFETY: the memory is live and writable, and exactly that long.
        unsafe { first.gpu().engine().write_runs(&runs, order) }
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
        data.try_reserve_exact(self.len()).map_err(|_| Error::OutOfMemory { bytes: self.byte_len() })?;
        // SAFETY: the capacity holds every element, and the length grows only once all are written.
        unsafe {
            self.read_to(data.as_mut_ptr())?;
            data.set_len(self.len());
        }
        Ok(data)
    }

    /// Returns the elements without blocking the calling thread.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        refuse_if_captured(&self.span.allocation)?;
        self.gpu().timeline().wait_for_async(self.span.allocation.pending()).await?;
        let staged = self.download_into(self.gpu().host_buffer(self.len())?)?;
        Ok(staged.wait_async().await?.into_vec())
    }

    /// # Safety
    /// `destination` is writable for all the elements.
    #[cfg(not(target_family = "wasm"))]
    unsafe fn read_to(&self, destination: *mut T) -> Result<()> {
        let (_hold, _) = self.host_turn([self].into_iter())?;
        if self.is_empty() {
            return Ok(());
        }
        let timeline = self.gpu().timeline();
        let bytes = self.byte_len();
        let span = tracing::debug_span!("download", bytes);
        // SAFETY: the memory is live, and the caller vouches for the destination.
        let read = || unsafe { timeline.device.read(destination.cast(), self.extent()) };
        timeline.trace.on_host(span, "copy", || format!("download {bytes} bytes"), read)
    }

    /// Puts the host after the work on some buffers of this one's device, and keeps new work off them.
    fn host_turn<'a>(&self, buffers: impl Iterator<Item = &'a Self> + Clone) -> Result<(Hold<'_>, Order)> {
        let timeline = self.gpu().timeline();
        if buffers.clone().any(|buffer| buffer.gpu() != self.gpu()) {
            return Err(Error::WrongDevice);
        }
        let allocations = || buffers.clone().map(|buffer| &buffer.span.allocation);
        let pending = || Vec::from_iter(allocations().flat_map(|allocation| allocation.pending()));
        allocations().try_for_each(refuse_if_captured)?;
        // Waiting here, and not under the lock, leaves the device open to other threads.
        #[cfg(not(target_family = "wasm"))]
        timeline.wait_for(pending())?;
        let hold = timeline.hold()?;
        allocations().try_for_each(|allocation| allocation.check_live())?;
        let pending = pending();
        if !pending.is_empty() && timeline.device.queues().is_none() {
            return Ok((hold, Order::AfterQueue));
        }
        timeline.drain(pending).map(|()| (hold, Order::Anytime))
    }
}

/// # Copies between devices
impl<T: Pod> GpuBuffer<T> {
    /// Copies from a buffer of the same length on any device of any backend. Between two devices this waits for the work
    /// on both buffers. The bytes pass through the host, unless both are NVIDIA GPUs that can reach each other.
    #[cfg(not(target_family = "wasm"))]
    pub fn copy_across(&self, source: &Self) -> Result<()> {
        if self.gpu() == source.gpu() {
            return self.copy_from(source);
        }
        if self.copy_from_peer(source)? {
            return Ok(());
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
        #[cfg(not(target_family = "wasm"))]
        if self.has_peer(source) {
            same_len(source.len(), self.len())?;
            let [to, from] = [self.bytes(), source.bytes()];
            return crate::support::in_background(move || to.copy_across(&from)).await;
        }
        for (to, from) in self.crossings(source)? {
            let staged = from.to_vec_async().await?;
            let transfer = to.upload_from(staged.into())?;
            transfer.wait_async().await?;
        }
        Ok(())
    }

    /// Only a device with several queues is idle at a buffer once the host's turn has come.
    #[cfg(not(target_family = "wasm"))]
    fn has_peer(&self, source: &Self) -> bool {
        [self, source].iter().all(|buffer| buffer.gpu().timeline().device.queues().is_some())
    }

    /// Says whether the two devices made the copy between them.
    #[cfg(not(target_family = "wasm"))]
    fn copy_from_peer(&self, source: &Self) -> Result<bool> {
        same_len(source.len(), self.len())?;
        if !self.has_peer(source) || self.is_empty() {
            return Ok(false);
        }
        // Two threads that copy opposite ways have to lock the devices in one order.
        let mut both = [self, source];
        both.sort_by_key(|buffer| std::sync::Arc::as_ptr(buffer.gpu().engine()));
        let _first = both[0].host_turn([both[0]].into_iter())?;
        let _second = both[1].host_turn([both[1]].into_iter())?;
        self.span.allocation.check_writable()?;
        let [own, peer] = [self, source].map(|buffer| &*buffer.gpu().timeline().device);
        // SAFETY: both buffers are live, idle and equally long.
        let copied = unsafe { own.copy_from_peer(self.extent().address, peer, source.extent()) };
        Ok(copied.transpose()?.is_some())
    }

    fn crossings(&self, source: &Self) -> Result<Vec<(GpuBuffer, GpuBuffer)>> {
        same_len(source.len(), self.len())?;
        self.span.allocation.check_live()?;
        source.span.allocation.check_live()?;
        let to = self.bytes();
        let from = source.bytes();
        let piece = |start: usize| {
            let range = start..to.len().min(start + CROSSING_BYTES);
            Ok((to.slice(range.clone())?, from.slice(range)?))
        };
        (0..to.len()).step_by(CROSSING_BYTES).map(piece).collect()
    }
}

/// Declares that a kernel only reads a buffer, and nothing around it. Other readers may then run beside it.
///
/// A pointer to `const` counts as read with no such word, and any other as written.
#[derive(Debug, Clone, Copy)]
pub struct Reads<'a, T>(pub &'a GpuBuffer<T>);

/// Declares that a kernel may write a buffer, even through a pointer to `const`, and touches nothing around it.
#[derive(Debug, Clone, Copy)]
pub struct Writes<'a, T>(pub &'a GpuBuffer<T>);

impl<T: Pod> GpuBuffer<T> {
    #[inline]
    fn described(&self, declared: Option<Access>) -> Described<'_> {
        let allocation = &self.span.allocation;
        let offset = self.span.offset;
        let bytes = self.byte_len();
        Described(Value::Buffer { allocation, offset, bytes, element: Type::of::<T>(), declared })
    }
}

impl<T: Pod> Describe for GpuBuffer<T> {
    fn describe(&self) -> Described<'_> {
        self.described(None)
    }
}

impl<T: Pod> Describe for Reads<'_, T> {
    fn describe(&self) -> Described<'_> {
        self.0.described(Some(Access::Read))
    }
}

impl<T: Pod> Describe for Writes<'_, T> {
    fn describe(&self) -> Described<'_> {
        self.0.described(Some(Access::Write))
    }
}

impl<T: Pod> Describe for &GpuBuffer<T> {
    fn describe(&self) -> Described<'_> {
        (**self).describe()
    }
}

impl<T> Clone for GpuBuffer<T> {
    fn clone(&self) -> Self {
        Self { span: self.span.clone(), gpu: self.gpu.clone(), element: PhantomData }
    }
}

impl<T> fmt::Debug for GpuBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GpuBuffer<{}>[{}]", std::any::type_name::<T>(), self.span.bytes / size_of::<T>())
    }
}
