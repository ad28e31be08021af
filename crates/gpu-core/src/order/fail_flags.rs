//! Errors that a kernel raises by setting a flag, which unlike a failed assertion spare every device.
//!
//! The flag is copied to the host behind the work that may set it, and a wait looks at those that have arrived.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use gpu_source::{Error, Result};

use super::{Stamp, Submission, Timeline};
use crate::backend::{CopyRoute, HostMemory};
use crate::support::lock;

const PAGE_WORDS: usize = 1024;

#[derive(Default)]
pub(crate) struct FailFlags {
    is_any: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    armed: VecDeque<Armed>,
    /// The addresses of the words that no copy is bound for.
    spare: Vec<usize>,
    pinned: Vec<Box<dyn HostMemory>>,
    pageable: Vec<Box<[AtomicU32]>>,
}

struct Armed {
    /// The last work that may have set the flag, and the copy of it.
    cause: Stamp,
    copy: Stamp,
    word: usize,
    messages: Arc<[String]>,
    launcher: ThreadId,
}

impl Submission<'_> {
    /// # Safety
    /// `flag` is the address of a live word, of which the submission is a use.
    pub(crate) unsafe fn arm(&self, flag: u64, messages: Arc<[String]>, cause: Stamp) -> Result<()> {
        let Timeline { fail_flags, device, .. } = self.timeline;
        if lock(&fail_flags.state).spare.is_empty() {
            self.timeline.raise_flagged_faults();
        }
        let word = lock(&fail_flags.state).take_word(self.timeline)?;
        let route = CopyRoute::Download { to: std::ptr::with_exposed_provenance_mut(word), from: flag };
        // SAFETY: the caller vouches for the flag. The word is not spare, and its page is retired with the device.
        unsafe { device.transfer(self.queue(), route, 4) }?;
        let mut state = lock(&fail_flags.state);
        state.armed.push_back(Armed { cause, copy: self.stamp(), word, messages, launcher: thread::current().id() });
        fail_flags.is_any.store(true, Ordering::Release);
        Ok(())
    }
}

impl State {
    fn take_word(&mut self, timeline: &Timeline) -> Result<usize> {
        if let Some(word) = self.spare.pop() {
            return Ok(word);
        }
        let start = match timeline.device.allocate_host(4 * PAGE_WORDS)? {
            Some(page) => {
                self.pinned.push(page);
                self.pinned[self.pinned.len() - 1].as_ptr().as_ptr().expose_provenance()
            }
            None => {
                self.pageable.push((0..PAGE_WORDS).map(|_| AtomicU32::new(0)).collect());
                self.pageable[self.pageable.len() - 1].as_ptr().expose_provenance()
            }
        };
        self.spare.extend((1..PAGE_WORDS).map(|index| start + 4 * index));
        Ok(start)
    }
}

impl FailFlags {
    /// All that copies in flight may write to.
    pub(crate) fn take_pages(&self) -> State {
        std::mem::take(&mut lock(&self.state))
    }
}

impl Timeline {
    /// The copies whose flags may be set by now, which a wait has to see.
    pub(crate) fn due_flag_copies(&self) -> Vec<Stamp> {
        if !self.fail_flags.is_any.load(Ordering::Acquire) {
            return Vec::new();
        }
        let state = lock(&self.fail_flags.state);
        state.armed.iter().filter(|armed| self.is_done(armed.cause)).map(|armed| armed.copy).collect()
    }

    /// Makes a fault of each flag that has arrived set.
    pub(crate) fn raise_flagged_faults(&self) {
        if !self.fail_flags.is_any.load(Ordering::Acquire) {
            return;
        }
        let State { armed, spare, .. } = &mut *lock(&self.fail_flags.state);
        armed.retain(|Armed { copy, word, messages, launcher, .. }| {
            if self.poll(*copy) != Ok(true) {
                return true;
            }
            // SAFETY: the word is in one of the pages, and the copy into it is done.
            let flag = unsafe { std::ptr::with_exposed_provenance::<u32>(*word).read_volatile() };
            if let Some(message) = messages.iter().take(flag as usize).next_back() {
                self.faults.add(Error::Fault { message: message.clone(), sticky: false }, *launcher);
            }
            spare.push(*word);
            false
        });
        self.fail_flags.is_any.store(!armed.is_empty(), Ordering::Release);
    }
}
