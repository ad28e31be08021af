//! Errors that had no caller to go to, kept until one comes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use gpu_source::{Error, Result};

use crate::support::lock;

/// Faults whose launching threads never wait must not pile up.
const MAX_PENDING: usize = 256;

/// The faults of one device that have yet to be reported.
#[derive(Default)]
pub struct Faults {
    is_any: AtomicBool,
    pending: Mutex<Vec<Pending>>,
    has_release_error: AtomicBool,
    release_error: Mutex<Option<Error>>,
}

struct Pending {
    error: Error,
    launcher: ThreadId,
    reported: bool,
}

impl Faults {
    /// Keeps the first fault among the launches of a thread.
    #[cold]
    pub fn add(&self, error: Error, launcher: ThreadId) {
        let mut faults = lock(&self.pending);
        faults.retain(|fault| fault.launcher != launcher || !fault.reported);
        if faults.iter().all(|fault| fault.launcher != launcher) {
            if faults.len() == MAX_PENDING {
                faults.remove(0);
            }
            faults.push(Pending { error, launcher, reported: false });
        }
        self.is_any.store(true, Ordering::Release);
    }

    /// Keeps the first error from freeing something, for the next call on the device.
    #[cold]
    pub fn add_release_error(&self, error: Error) {
        let mut kept = lock(&self.release_error);
        kept.get_or_insert(error);
        self.has_release_error.store(true, Ordering::Release);
    }

    #[inline]
    pub(crate) fn take_release_error(&self) -> Result<()> {
        if !self.has_release_error.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut kept = lock(&self.release_error);
        self.has_release_error.store(false, Ordering::Release);
        kept.take().map_or(Ok(()), Err)
    }

    /// A fault goes to the next wait of any thread, and to that of the thread that launched the
    /// kernel, which would otherwise read a half-written result as if it were whole.
    pub(crate) fn take(&self) -> Result<()> {
        self.take_release_error()?;
        if !self.is_any.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut faults = lock(&self.pending);
        let me = thread::current().id();
        let error = match faults.iter().position(|fault| fault.launcher == me) {
            Some(index) => Some(faults.remove(index).error),
            None => faults.iter_mut().find(|fault| !fault.reported).map(|fault| {
                fault.reported = true;
                fault.error.clone()
            }),
        };
        self.is_any.store(!faults.is_empty(), Ordering::Release);
        error.map_or(Ok(()), Err)
    }
}
