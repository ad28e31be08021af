//! Which work last used a resource.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use gpu_source::Result;

use crate::backend::{Access, MAX_QUEUES, Queue};
use crate::support::lock;

/// A point in one queue's work. Ticket 0 is before any.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    /// A ticket that is never known to be done, so that a wait for it always asks the device.
    const END: u64 = u64::MAX / MAX_QUEUES as u64;

    #[inline]
    pub(crate) fn new(queue: Queue, ticket: u64) -> Self {
        Self(ticket * MAX_QUEUES as u64 + queue as u64)
    }

    /// Stands for all that the queue holds when the stamp is waited for.
    pub(crate) fn end_of(queue: Queue) -> Self {
        Self::new(queue, Self::END)
    }

    #[inline]
    pub(crate) fn queue(self) -> Queue {
        (self.0 % MAX_QUEUES as u64) as Queue
    }

    #[inline]
    pub(crate) fn ticket(self) -> u64 {
        self.0 / MAX_QUEUES as u64
    }
}

#[derive(Default)]
pub(crate) struct AtomicStamp(AtomicU64);

impl AtomicStamp {
    #[inline]
    pub(crate) fn get(&self) -> Stamp {
        Stamp(self.0.load(Ordering::Acquire))
    }

    #[inline]
    pub(crate) fn set(&self, stamp: Stamp) {
        self.0.store(stamp.0, Ordering::Release);
    }
}

/// Only the holder of a submission changes it. Others may miss a use that is being added.
#[derive(Default)]
pub(crate) struct Uses {
    last: AtomicStamp,
    written: AtomicStamp,
    /// The last use on each other queue since the write, which nothing orders before `last`.
    others: Mutex<Vec<Stamp>>,
    has_others: AtomicBool,
}

impl Uses {
    /// Of memory whose last owner's work ends at `stamp`.
    pub(crate) fn inherit(&self, stamp: Stamp) {
        self.last.set(stamp);
        self.written.set(stamp);
    }

    /// Adds a use, once `follow` has ordered it after each use on another queue that it conflicts with.
    #[inline]
    pub(crate) fn add(&self, stamp: Stamp, access: Access, follow: impl FnMut(Stamp) -> Result<()>) -> Result<()> {
        let is_contended = access == Access::Write && self.has_others.load(Ordering::Relaxed);
        if self.last.get().queue() != stamp.queue() || is_contended {
            self.cross(stamp, access, follow)?;
        }
        self.last.set(stamp);
        if access == Access::Write {
            self.written.set(stamp);
        }
        Ok(())
    }

    #[cold]
    fn cross(&self, stamp: Stamp, access: Access, mut follow: impl FnMut(Stamp) -> Result<()>) -> Result<()> {
        let last = self.last.get();
        let mut others = lock(&self.others);
        if access == Access::Write {
            for &earlier in others.iter().chain([&last]) {
                follow(earlier)?;
            }
            others.clear();
        } else {
            follow(self.written.get())?;
            others.retain(|other| other.queue() != stamp.queue());
            // The write is already before this read, so it needs no entry.
            others.extend((last != self.written.get()).then_some(last));
        }
        self.has_others.store(!others.is_empty(), Ordering::Release);
        Ok(())
    }

    pub(crate) fn last_write(&self) -> Stamp {
        self.written.get()
    }

    /// Once all of these are done, so is every use.
    pub(crate) fn all(&self) -> impl Iterator<Item = Stamp> + use<> {
        let last = self.last.get();
        let others = if self.has_others.load(Ordering::Acquire) { lock(&self.others).clone() } else { Vec::new() };
        others.into_iter().chain([last])
    }
}
