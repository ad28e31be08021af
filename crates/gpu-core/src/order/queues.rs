//! Gives streams their queues. A queue is never closed, so its tickets go on rising under each new stream.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use gpu_source::{Error, Result};

use super::Timeline;
use crate::backend::{MAX_QUEUES, Queue};

impl Timeline {
    /// Prefers a queue that is unused and idle, then a new one, and shares one if it must.
    ///
    /// # Safety
    /// As for `Queues::open`, until `end_lease`.
    pub(crate) unsafe fn lease(&self, borrowed: Option<u64>) -> Result<Queue> {
        let Some(queues) = self.device.queues() else { return Ok(0) };
        let _hold = self.hold()?;
        let opened = self.open_queues().end;
        let load = |queue: Queue| (self.queues[queue].users.load(Acquire), !self.is_done(self.tail(queue)));
        let own = (1..opened).filter(|&queue| !self.queues[queue].is_borrowed.load(Acquire));
        let queue = match own.min_by_key(|&queue| load(queue)) {
            Some(queue) if load(queue) == (0, false) => queue,
            _ if opened < MAX_QUEUES => opened,
            Some(queue) if borrowed.is_none() || load(queue).0 == 0 => queue,
            None if borrowed.is_none() => 0,
            _ => return Err(Error::System(format!("a stream cannot be borrowed while {} are in use", MAX_QUEUES - 1))),
        };
        if queue == opened || borrowed.is_some() {
            // SAFETY: the caller vouches for the stream.
            unsafe { queues.open(queue, borrowed) }?;
        }
        self.queues[queue].is_borrowed.store(borrowed.is_some(), Release);
        self.queues[queue].users.fetch_add(1, AcqRel);
        self.opened.fetch_max(queue + 1, AcqRel);
        Ok(queue)
    }

    pub(crate) fn end_lease(&self, queue: Queue) {
        // The default queue is never leased.
        let Some(queues) = self.device.queues().filter(|_| queue != 0) else { return };
        let progress = &self.queues[queue];
        if progress.is_borrowed.load(Acquire) {
            // The other library's last work has no ticket, so the move gets one.
            let moved = self.hold_quietly().and_then(|_hold| {
                // SAFETY: no stream is borrowed.
                let moved = unsafe { queues.open(queue, None) };
                progress.tail.fetch_add(1, AcqRel);
                progress.is_borrowed.store(false, Release);
                moved
            });
            moved.unwrap_or_else(|error| self.faults.add_release_error(error));
        }
        progress.users.fetch_sub(1, AcqRel);
    }
}
