//! Typed windows onto device memory, and the copies between them and the host.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use crate::allocation::Allocation;
use crate::backend::{CopyRoute, Device};
use crate::device::byte_len;
use crate::{Error, Gpu, HostBuffer, Rejected, Result, Transfer};

/// Elements of type `T` in device memory. A buffer of `u8` is untyped: any pointer accepts it.
///
/// Clones and views share the memory, which is freed when the last of them is gone and the work
/// that uses it is done. Every operation takes effect after the earlier ones on the same memory.
pub struct GpuBuffer<T = u8> {
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) address: u64,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> GpuBuffer<T> {
    pub(crate) fn new(allocation: Arc<Allocation>, address: u64, len: usize) -> Self {
        Self { allocation, address, len, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The size in bytes.
    pub fn byte_len(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// The device that holds it.
    pub fn gpu(&self) -> &Gpu {
        &self.allocation.gpu
    }

    /// The address that kernels see, for `launch_raw` or for storing in a struct or a table.
    ///
    /// From now on the memory counts as used by all work on the device, since any could reach it.
    pub fn address(&self) -> Result<u64> {
        self.allocation.check_live()?;
        self.allocation.expose();
        Ok(self.address)
    }

    /// A view of a range of the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.allocation.check_live()?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            return Err(Error::InvalidView(format!(
                "the range {start}..{end} is outside a buffer of {} elements",
                self.len
            )));
        }
        let address = self.address + start as u64 * size_of::<T>() as u64;
        Ok(Self::new(self.allocation.clone(), address, (end - start) as usize))
    }

    /// A view of the same bytes as elements of type `U`, which must fit evenly and be aligned.
    pub fn cast<U: Pod>(&self) -> Result<GpuBuffer<U>> {
        let (bytes, size, name) = (self.byte_len(), byte_len::<U>(1)?, std::any::type_name::<U>());
        if !bytes.is_multiple_of(size) {
            return Err(Error::InvalidView(format!(
                "{bytes} bytes are not a whole number of {name}, which has {size}"
            )));
        }
        if !self.address.is_multiple_of(align_of::<U>() as u64) {
            return Err(Error::InvalidView(format!(
                "the view is not aligned to the {} bytes that {name} needs",
                align_of::<U>()
            )));
        }
        Ok(GpuBuffer::new(self.allocation.clone(), self.address, bytes / size))
    }

    /// An untyped view of the same bytes.
    pub fn bytes(&self) -> GpuBuffer<u8> {
        GpuBuffer::new(self.allocation.clone(), self.address, self.byte_len())
    }

    /// Overwrites the buffer with `data`, which has the same length.
    pub fn write(&self, data: &[T]) -> Result<()> {
        same_len(data.len(), self.len)?;
        // Waiting here, and not inside the copy, leaves the queue open to other threads.
        #[cfg(not(target_family = "wasm"))]
        self.wait()?;
        self.write_in_order(data)
    }

    pub(crate) fn write_in_order(&self, data: &[T]) -> Result<()> {
        let stream = self.gpu().stream();
        let _submission = stream.begin()?;
        self.allocation.check_writable()?;
        if self.is_empty() {
            return Ok(());
        }
        // SAFETY: the memory is live and writable, and both callers give exactly its length.
        unsafe { stream.device.write(self.address, bytemuck::cast_slice(data), self.allocation.host_order()) }
    }

    /// Copies the buffer into `data`, which has the same length, once the work on it is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn read(&self, data: &mut [T]) -> Result<()> {
        same_len(self.len, data.len())?;
        // SAFETY: `data` has room for every element, and any bytes are a valid `T`.
        unsafe { self.read_to(data.as_mut_ptr()) }
    }

    /// Returns the elements, once the work on them is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = Vec::new();
        data.try_reserve_exact(self.len).map_err(|_| Error::OutOfMemory { bytes: self.byte_len() })?;
        // SAFETY: the capacity holds every element, and the length grows only once all are written.
        unsafe {
            self.read_to(data.as_mut_ptr())?;
            data.set_len(self.len);
        }
        Ok(data)
    }

    /// Returns the elements without blocking the calling thread.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        self.gpu().stream().wait_for_async(self.allocation.last_use()).await?;
        let staged = self.download_into(self.gpu().host_buffer(self.len)?)?;
        Ok(staged.wait_async().await?.into_vec())
    }

    /// # Safety
    /// `destination` is writable for `self.len` elements.
    #[cfg(not(target_family = "wasm"))]
    unsafe fn read_to(&self, destination: *mut T) -> Result<()> {
        self.wait()?;
        let stream = self.gpu().stream();
        let _submission = stream.begin()?;
        self.allocation.check_live()?;
        if self.is_empty() {
            return Ok(());
        }
        // SAFETY: the memory is live, and the caller vouches for the destination.
        unsafe { stream.device.read(destination.cast(), self.address, self.byte_len(), self.allocation.host_order()) }
    }

    #[cfg(not(target_family = "wasm"))]
    fn wait(&self) -> Result<()> {
        self.gpu().stream().wait_for(self.allocation.last_use())
    }

    /// Queues a copy from a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn upload_from(&self, host: HostBuffer<T>) -> Result<Transfer<T>, Rejected<T>> {
        let route = CopyRoute::Upload { to: self.address, from: host.as_ptr().cast() };
        let queued = same_len(host.len(), self.len).and_then(|()| self.queue_host_copy(route));
        Transfer::new(self.gpu(), host, queued)
    }

    /// Queues a copy into a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn download_into(&self, mut host: HostBuffer<T>) -> Result<Transfer<T>, Rejected<T>> {
        let route = CopyRoute::Download { to: host.as_mut_ptr().cast(), from: self.address };
        let queued = same_len(self.len, host.len()).and_then(|()| self.queue_host_copy(route));
        Transfer::new(self.gpu(), host, queued)
    }

    fn queue_host_copy(&self, route: CopyRoute) -> Result<u64> {
        let writes = matches!(route, CopyRoute::Upload { .. });
        // SAFETY: the lengths are equal, and a `Transfer` keeps the host end until the ticket is done.
        self.queue(writes, None, |device| unsafe { device.copy(route, self.byte_len()) })
    }

    /// Queues a copy from `source`: a buffer of the same length and device that it does not overlap.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        same_len(source.len, self.len)?;
        if self.gpu() != source.gpu() {
            return Err(Error::WrongDevice);
        }
        // A released buffer's addresses may be another's by now, which is no overlap.
        self.allocation.check_live().and(source.allocation.check_live())?;
        if self.address.abs_diff(source.address) < self.byte_len() as u64 {
            return Err(Error::InvalidView("the source and destination of a copy overlap".to_owned()));
        }
        let route = CopyRoute::Within { to: self.address, from: source.address };
        // SAFETY: both ends are live, equally long and apart, and their stamps keep them so.
        self.queue(true, Some(&source.allocation), |device| unsafe { device.copy(route, self.byte_len()) }).map(drop)
    }

    /// Queues setting every element to `value`.
    pub fn fill(&self, value: T) -> Result<()> {
        let element = bytemuck::bytes_of(&value);
        // SAFETY: the memory is live and writable, and holds a whole number of elements.
        self.queue(true, None, |device| unsafe { fill(device, self.address, self.byte_len(), element) }).map(drop)
    }

    /// Frees the memory as soon as the work on it is done, however many clones and views remain.
    /// Using any of them afterwards is an error.
    pub fn release(&self) -> Result<()> {
        self.allocation.release()
    }

    fn queue(
        &self,
        writes: bool,
        source: Option<&Allocation>,
        operation: impl FnOnce(&dyn Device) -> Result<()>,
    ) -> Result<u64> {
        let stream = self.gpu().stream();
        let mut submission = stream.begin()?;
        if writes { self.allocation.check_writable() } else { self.allocation.check_live() }?;
        source.map_or(Ok(()), Allocation::check_live)?;
        let result = if self.is_empty() { Ok(()) } else { operation(&*stream.device) };
        // An operation of several steps may have queued some before it failed.
        let ticket = submission.ticket();
        self.allocation.stamp(ticket);
        source.inspect(|source| source.stamp(ticket));
        result.map(|()| ticket)
    }
}

/// Devices fill with patterns of up to 4 bytes; a longer one is written once and then doubled.
///
/// # Safety
/// `address` is writable for `bytes` bytes, a multiple of the element's length.
unsafe fn fill(device: &dyn Device, address: u64, bytes: usize, element: &[u8]) -> Result<()> {
    let fits = |width: &usize| element.len().is_multiple_of(*width) && address.is_multiple_of(*width as u64);
    let width = [4, 2].into_iter().find(fits).unwrap_or(1);
    if element.chunks(width).all(|word| word == &element[..width]) {
        // SAFETY: the address is aligned to the width, and the repeats cover exactly the range.
        return unsafe { device.fill(address, &element[..width], bytes / width) };
    }
    for (index, word) in element.chunks(width).enumerate() {
        // SAFETY: the word lies in the first element, at a multiple of its width.
        unsafe { device.fill(address + (index * width) as u64, word, 1) }?;
    }
    let mut done = element.len();
    while done < bytes {
        let step = done.min(bytes - done);
        // SAFETY: the filled prefix is at least `step` long, and the copy ends inside the range.
        unsafe { device.copy(CopyRoute::Within { to: address + done as u64, from: address }, step) }?;
        done += step;
    }
    Ok(())
}

fn same_len(source_len: usize, destination_len: usize) -> Result<()> {
    if source_len == destination_len { Ok(()) } else { Err(Error::SizeMismatch { source_len, destination_len }) }
}

impl<T> Clone for GpuBuffer<T> {
    fn clone(&self) -> Self {
        Self { allocation: self.allocation.clone(), ..*self }
    }
}

impl<T> fmt::Debug for GpuBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GpuBuffer<{}>[{}]", std::any::type_name::<T>(), self.len)
    }
}
