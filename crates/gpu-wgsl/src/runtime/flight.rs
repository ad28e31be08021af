//! Submissions that are not yet done. They finish in order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use gpu_core::backend::Callback;
use gpu_core::internal::lock;

use super::context::Context;
use super::platform::{self, Hold};

#[derive(Default)]
pub(super) struct Flight {
    submissions: Mutex<VecDeque<Submission>>,
    /// Held while the oldest submission's results are handed out.
    landing: Mutex<()>,
}

#[derive(Default)]
pub(super) struct Submission {
    pub(super) serial: u64,
    pub(super) readbacks: Vec<Readback>,
    pub(super) callbacks: Vec<Callback>,
    /// The staging memory that it keeps allocated.
    pub(super) staged_bytes: u64,
    /// Each answer that wgpu still owes has a clone.
    hold: Weak<Hold>,
}

pub(super) struct Readback {
    pub(super) staging: wgpu::Buffer,
    pub(super) consume: Consumer,
}

type Consumer = Box<dyn FnOnce(&[u8]) + Send>;

impl Flight {
    /// Calls `callback` after the last submission, or hands it back if all are done.
    pub(super) fn follow(&self, callback: Callback) -> Option<Callback> {
        let mut submissions = lock(&self.submissions);
        let Some(last) = submissions.back_mut() else { return Some(callback) };
        last.callbacks.push(callback);
        None
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn is_done(&self, serial: u64) -> bool {
        lock(&self.submissions).front().is_none_or(|oldest| oldest.serial > serial)
    }

    /// The number of submissions, and their staging memory.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn load(&self) -> (usize, u64) {
        let submissions = lock(&self.submissions);
        (submissions.len(), submissions.iter().map(|submission| submission.staged_bytes).sum())
    }
}

impl Context {
    /// Tracks what was just submitted. wgpu calls back from inside other calls, when any lock may
    /// be held, so its callbacks only let go of the hold.
    pub(super) fn take_off(self: &Arc<Self>, mut submission: Submission) {
        let hold = platform::hold(self);
        for Readback { staging, .. } in &submission.readbacks {
            let hold = hold.clone();
            let loss = self.loss.clone();
            staging.map_async(wgpu::MapMode::Read, .., move |mapped| {
                mapped.unwrap_or_else(|cause| loss.record(format!("a result could not be read: {cause}")));
                drop(hold);
            });
        }
        submission.hold = Arc::downgrade(&hold);
        lock(&self.flight.submissions).push_back(submission);
        self.queue.on_submitted_work_done(move || drop(hold));
    }

    /// Finishes the submissions that wgpu has answered for, or all of them if the device is lost.
    pub(super) fn land(&self) {
        let mut callbacks = Vec::new();
        let landing = lock(&self.flight.landing);
        while let Some(readbacks) = self.take_arrived() {
            for readback in readbacks {
                self.deliver(readback);
            }
            callbacks.extend(lock(&self.flight.submissions).pop_front().into_iter().flat_map(|done| done.callbacks));
        }
        drop(landing);
        for callback in callbacks {
            callback(self.loss.check());
        }
    }

    fn take_arrived(&self) -> Option<Vec<Readback>> {
        let mut submissions = lock(&self.flight.submissions);
        let oldest = submissions.front_mut()?;
        (oldest.hold.strong_count() == 0 || self.loss.check().is_err()).then(|| std::mem::take(&mut oldest.readbacks))
    }

    fn deliver(&self, Readback { staging, consume }: Readback) {
        if self.loss.check().is_ok() {
            match staging.get_mapped_range(..) {
                Ok(bytes) => consume(&bytes),
                Err(cause) => self.loss.record(format!("a result could not be read: {cause}")),
            }
        }
        platform::free(staging);
    }
}
