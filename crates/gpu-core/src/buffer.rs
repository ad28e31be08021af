//! Typed windows onto device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use crate::allocation::Allocation;
use crate::backend::Extent;
use crate::device::byte_len;
use crate::{Error, Gpu, HostBuffer, Rejected, Result, Transfer};

/// Elements of type `T` in device memory. A buffer of `u8` is untyped: any pointer accepts it.
///
/// Clones and views share the memory, which is freed when the last of them is gone and the work
/// that uses it is done. Every operation takes effect after the earlier ones on the same memory,
/// whichever streams and threads they came from.
pub struct GpuBuffer<T = u8> {
    pub(crate) allocation: Arc<Allocation>,
    /// From the allocation's base.
    pub(crate) offset: u64,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> GpuBuffer<T> {
    pub(crate) fn new(allocation: Arc<Allocation>, offset: u64, len: usize) -> Self {
        Self { allocation, offset, len, element: PhantomData }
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
        Ok(self.extent().address)
    }

    #[inline]
    pub(crate) fn extent(&self) -> Extent {
        Extent { address: self.allocation.base() + self.offset, bytes: self.byte_len() }
    }

    /// A view of a range of the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.allocation.check_unreleased()?;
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
        let offset = self.offset + start as u64 * size_of::<T>() as u64;
        Ok(Self::new(self.allocation.clone(), offset, (end - start) as usize))
    }

    /// A view of the same bytes as elements of type `U`, which must fit evenly and be aligned.
    pub fn cast<U: Pod>(&self) -> Result<GpuBuffer<U>> {
        let (bytes, size, name) = (self.byte_len(), byte_len::<U>(1)?, std::any::type_name::<U>());
        if !bytes.is_multiple_of(size) {
            return Err(Error::InvalidView(format!(
                "{bytes} bytes are not a whole number of {name}, which has {size}"
            )));
        }
        if !self.offset.is_multiple_of(align_of::<U>() as u64) {
            return Err(Error::InvalidView(format!(
                "the view is not aligned to the {} bytes that {name} needs",
                align_of::<U>()
            )));
        }
        Ok(GpuBuffer::new(self.allocation.clone(), self.offset, bytes / size))
    }

    /// An untyped view of the same bytes.
    pub fn bytes(&self) -> GpuBuffer<u8> {
        GpuBuffer::new(self.allocation.clone(), self.offset, self.byte_len())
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
        self.allocation.release()
    }

    /// Whether the two share a byte.
    pub fn overlaps<U: Pod>(&self, other: &GpuBuffer<U>) -> bool {
        let (ours, theirs) = (self.extent(), other.extent());
        let are_comparable = Arc::ptr_eq(&self.allocation, &other.allocation)
            || (self.gpu() == other.gpu() && self.allocation.is_live() && other.allocation.is_live());
        are_comparable
            && !(self.is_empty() || other.is_empty())
            && ours.address < theirs.address + theirs.bytes as u64
            && theirs.address < ours.address + ours.bytes as u64
    }
}

pub(crate) fn same_len(source_len: usize, destination_len: usize) -> Result<()> {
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
