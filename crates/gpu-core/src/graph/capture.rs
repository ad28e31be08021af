//! Diverts the work of one thread from a device's streams. Other threads notice nothing.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Recording;
use crate::allocation::Allocation;
use crate::backend::Queue;
use crate::stream::Sink;
use crate::{Error, Gpu, Result};

/// How many diversions a device has on all threads, so that a launch seldom has to look for one.
#[derive(Default)]
pub(crate) struct Captures(AtomicUsize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Diversion {
    /// Work is recorded.
    Capture,
    /// Work is refused: it is in the body of a condition or a loop, and would run just once, and now.
    Body,
}

thread_local!(static DIVERSIONS: RefCell<Vec<(Arc<Recording>, Diversion)>> = const { RefCell::new(Vec::new()) });

/// Runs `work` with this thread's calls diverted.
pub(super) fn divert<T>(recording: &Arc<Recording>, wanted: Diversion, work: impl FnOnce() -> T) -> T {
    struct End<'a>(&'a Captures);
    impl Drop for End<'_> {
        fn drop(&mut self) {
            DIVERSIONS.with_borrow_mut(Vec::pop);
            self.0.0.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let is_ours = |(theirs, _): &(Arc<Recording>, Diversion)| Arc::ptr_eq(theirs, recording);
    let outer = recording.gpu.diversion().filter(is_ours).map(|(_, outer)| outer);
    let diversion = if outer == Some(Diversion::Capture) { Diversion::Capture } else { wanted };
    DIVERSIONS.with_borrow_mut(|diversions| diversions.push((recording.clone(), diversion)));
    recording.gpu.captures().0.fetch_add(1, Ordering::Relaxed);
    let _end = End(recording.gpu.captures());
    work()
}

impl Gpu {
    #[inline]
    fn diversion(&self) -> Option<(Arc<Recording>, Diversion)> {
        if self.captures().0.load(Ordering::Relaxed) == 0 {
            return None;
        }
        let innermost = |all: &RefCell<Vec<(Arc<Recording>, _)>>| {
            all.borrow().iter().rfind(|(recording, _)| recording.gpu == *self).cloned()
        };
        DIVERSIONS.try_with(innermost).ok().flatten()
    }

    /// Where this thread's work for `queue` goes.
    #[inline]
    pub(crate) fn sink(&self, queue: Queue) -> Result<Sink> {
        match self.diversion() {
            None => Ok(Sink::Queue(queue)),
            Some((recording, Diversion::Capture)) => Ok(Sink::Graph(recording)),
            Some((_, Diversion::Body)) => Err(Error::Graph(
                "the body of a condition or a loop has to put its work on the stream that it is given".to_owned(),
            )),
        }
    }

    /// `action` completes "a graph cannot ...".
    pub(crate) fn refuse_in_capture(&self, action: &str) -> Result<()> {
        self.default_stream().queue(action).map(drop)
    }

    /// The host must not take recorded work for done.
    pub(crate) fn refuse_if_captured(&self, allocation: &Arc<Allocation>) -> Result<()> {
        if self.diversion().is_some_and(|(recording, _)| recording.may_use(allocation)) {
            let problem =
                "the host cannot read or write a buffer that the graph being recorded uses, since its work has not run";
            return Err(Error::Graph(problem.to_owned()));
        }
        Ok(())
    }
}
