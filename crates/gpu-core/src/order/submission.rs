//! The device's lock, and what its holder does to put work in order.

use std::sync::atomic::Ordering;
use std::sync::{MutexGuard, TryLockError};

use gpu_source::{DefaultFloatMode, Error, Result};

use super::{Stamp, Timeline, Uses};
use crate::backend::{Access, Extent, Operation, Queue};
use crate::support::lock;

/// What the queues have been made to wait for.
pub(super) struct Precedence {
    /// For each queue, the last ticket of each other that its work follows.
    followed: Box<[Box<[u64]>]>,
    /// The last work that reached beyond what it named. All later work follows it.
    fence: Stamp,
}

impl Precedence {
    pub(super) fn new(queues: usize) -> Self {
        Self { followed: vec![vec![0; queues].into(); queues].into(), fence: Stamp::default() }
    }
}

/// The memory that work may touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// The buffers that it was given.
    Named,
    /// Those whose addresses were taken, too.
    Exposed,
    Everything,
}

/// While this is held no work is added to any queue, and nothing is released.
pub(crate) struct Hold<'a> {
    precedence: MutexGuard<'a, Precedence>,
    /// A backend may run the holder's work on this thread, or compile code for it.
    _float_mode: DefaultFloatMode,
}

/// The right to add to a queue. The work gets its ticket when this is dropped, even if it failed:
/// some of it may have been queued, and some resources stamped.
pub(crate) struct Submission<'a> {
    pub(crate) timeline: &'a Timeline,
    hold: Hold<'a>,
    stamp: Stamp,
}

impl Timeline {
    #[inline]
    pub(crate) fn hold(&self) -> Result<Hold<'_>> {
        self.faults.take_release_error()?;
        self.hold_quietly()
    }

    /// For a caller that cannot pass on somebody else's error.
    #[inline]
    pub(super) fn hold_quietly(&self) -> Result<Hold<'_>> {
        let precedence = match self.precedence.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => self.contend()?,
        };
        Ok(Hold { precedence, _float_mode: DefaultFloatMode::enter() })
    }

    #[cold]
    fn contend(&self) -> Result<MutexGuard<'_, Precedence>> {
        // The thread that held the lock at the fork does not exist here, and will never unlock it.
        #[cfg(unix)]
        if self.process != std::process::id() {
            let message = "this device was opened before a fork and is busy; open it again in the child";
            return Err(Error::System(message.to_owned()));
        }
        Ok(lock(&self.precedence))
    }

    #[inline]
    pub(crate) fn begin(&self, queue: Queue) -> Result<Submission<'_>> {
        let hold = self.hold()?;
        let fence = hold.precedence.fence;
        let stamp = Stamp::new(queue, self.queues[queue].tail.load(Ordering::Relaxed) + 1);
        let mut submission = Submission { timeline: self, hold, stamp };
        submission.follow(fence)?;
        Ok(submission)
    }
}

impl Submission<'_> {
    #[inline]
    pub(crate) fn stamp(&self) -> Stamp {
        self.stamp
    }

    #[inline]
    pub(crate) fn queue(&self) -> Queue {
        self.stamp.queue()
    }

    /// Puts this work, and all later work of its queue, after `earlier`.
    #[inline]
    pub(crate) fn follow(&mut self, earlier: Stamp) -> Result<()> {
        if earlier.queue() == self.queue() { Ok(()) } else { self.follow_other_queue(earlier) }
    }

    fn follow_other_queue(&mut self, earlier: Stamp) -> Result<()> {
        let timeline = self.timeline;
        let queue = self.queue();
        let followed = &mut self.hold.precedence.followed[queue][earlier.queue()];
        if *followed >= earlier.ticket() || timeline.is_done(earlier) {
            return Ok(());
        }
        let tail = timeline.tail(earlier.queue());
        let (ticket, mark) = match timeline.queues[earlier.queue()].mark_after(earlier.ticket()) {
            Some((ticket, mark)) => (ticket, Some(mark)),
            None => (tail.ticket(), timeline.mark(tail)?),
        };
        mark.map_or(Ok(()), |mark| mark.precede(queue))?;
        *followed = ticket;
        Ok(())
    }

    /// Makes this work a use of a resource.
    #[inline]
    pub(crate) fn order(&mut self, uses: &Uses, access: Access) -> Result<()> {
        uses.add(self.stamp, access, |earlier| self.follow(earlier))
    }

    /// Work that may touch what it does not name runs beside no other.
    #[inline]
    pub(crate) fn reach(&mut self, reach: Reach) -> Result<()> {
        if reach == Reach::Named {
            return Ok(());
        }
        let timeline = self.timeline;
        if self.hold.precedence.fence != self.stamp {
            for earlier in timeline.all_work() {
                self.follow(earlier)?;
            }
            self.hold.precedence.fence = self.stamp;
        }
        if reach == Reach::Everything {
            timeline.raw_use.set(self.stamp);
        }
        Ok(())
    }

    /// Ends the work, such that a wait for it need not last through what is queued later.
    pub(crate) fn mark(self) -> Result<Stamp> {
        let timeline = self.timeline;
        let stamp = self.stamp;
        if timeline.mark(stamp)?.is_none() && !timeline.traits.runs_at_once {
            drop(self);
            timeline.notify(stamp.queue(), drop);
        }
        Ok(stamp)
    }

    /// Queues something, with a slice in the trace if one is being written.
    #[inline]
    pub(crate) fn traced(
        &self,
        category: &'static str,
        name: &str,
        queue_work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Timeline { trace, device, .. } = self.timeline;
        if trace.is_on() { trace.on_device(&**device, self.stamp, category, name, queue_work) } else { queue_work() }
    }

    /// A backend that runs a kernel at once returns its fault, which belongs to the next wait.
    #[inline]
    pub(crate) fn defer_fault(&self, result: Result<()>) -> Result<()> {
        match result {
            Err(fault @ (Error::Fault { sticky: false, .. } | Error::Findings(_))) => {
                self.timeline.faults.add(fault, std::thread::current().id());
                Ok(())
            }
            result => result,
        }
    }
}

impl Submission<'_> {
    /// # Safety
    /// As for `Device::operate`, except that the operation may be empty.
    pub(crate) unsafe fn operate(&self, operation: &Operation<Extent>) -> Result<()> {
        let to = operation.target();
        if to.bytes == 0 {
            return Ok(());
        }
        let kind = operation.name();
        let queue = self.queue();
        let _span = tracing::trace_span!("operation", kind, bytes = to.bytes, queue).entered();
        // SAFETY: the caller vouches for the operation.
        self.traced(kind, kind, || unsafe { self.timeline.device.operate(queue, operation) })
    }
}

impl Drop for Submission<'_> {
    #[inline]
    fn drop(&mut self) {
        let progress = &self.timeline.queues[self.queue()];
        progress.tail.store(self.stamp.ticket(), Ordering::Release);
        if self.timeline.traits.runs_at_once {
            progress.frontier.store(self.stamp.ticket(), Ordering::Release);
        }
    }
}
