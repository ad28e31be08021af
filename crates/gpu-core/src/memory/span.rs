//! Untyped views of an allocation.

use std::ops::Range;
use std::sync::Arc;

use gpu_source::{Error, Result};

use super::{Allocation, Engine};
use crate::backend::{Access, Extent, Queue};
use crate::order::Submission;

/// Some bytes of an allocation, which it keeps alive.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) offset: u64,
    pub(crate) bytes: usize,
}

impl Span {
    pub(crate) fn new(allocation: Arc<Allocation>, offset: u64, bytes: usize) -> Self {
        Self { allocation, offset, bytes }
    }

    /// Takes memory from the pool that no work uses but that of `queue`. Also says whether it is known to be zero.
    pub(crate) fn allocate(engine: &Arc<Engine>, bytes: usize, queue: Option<Queue>) -> Result<(Self, bool)> {
        let timeline = &engine.timeline;
        let lease = (bytes > 0).then(|| engine.pool.take(timeline, bytes, queue)).transpose()?;
        let is_zero = lease.as_ref().is_none_or(|lease| lease.is_fresh && timeline.traits.zeroes_memory);
        Ok((Self::new(Allocation::pooled(engine, lease), 0, bytes), is_zero))
    }

    #[inline]
    pub(crate) fn extent(&self) -> Extent {
        Extent { address: self.allocation.base() + self.offset, bytes: self.bytes }
    }

    /// The caller has checked that `range` is inside it.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        Self::new(self.allocation.clone(), self.offset + range.start as u64, range.len())
    }

    pub(crate) fn is_on(&self, engine: &Arc<Engine>) -> bool {
        Arc::ptr_eq(&self.allocation.engine, engine)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        // The addresses of different allocations mean something only while both have memory on one device.
        let are_comparable = Arc::ptr_eq(&self.allocation, &other.allocation)
            || (other.is_on(&self.allocation.engine) && self.allocation.is_live() && other.allocation.is_live());
        let ours = self.extent();
        let theirs = other.extent();
        are_comparable
            && ours.bytes > 0
            && theirs.bytes > 0
            && ours.address < theirs.address + theirs.bytes as u64
            && theirs.address < ours.address + ours.bytes as u64
    }

    /// Checks that it can be copied to from `source`.
    pub(crate) fn check_apart(&self, source: &Self) -> Result<()> {
        if self.overlaps(source) {
            return Err(Error::InvalidView("the source and destination of a copy overlap".to_owned()));
        }
        Ok(())
    }

    /// Checks that a submission may use it so, makes that a use of it, and returns where it is.
    pub(crate) fn enlist(&self, submission: &mut Submission<'_>, access: Access) -> Result<Extent> {
        if !std::ptr::eq(&self.allocation.engine.timeline, submission.timeline) {
            return Err(Error::WrongDevice);
        }
        self.allocation.check_live()?;
        if access == Access::Write {
            self.allocation.check_writable()?;
        }
        self.allocation.touch(submission, access)?;
        Ok(self.extent())
    }
}
