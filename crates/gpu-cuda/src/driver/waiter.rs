//! A thread that sleeps on events, so that dropping and awaiting never block the caller.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SendError, Sender};
use std::sync::{Arc, Once, OnceLock, PoisonError, RwLock};

use gpu_core::backend::Callback;

use super::event::Event;

type Job = (Event, Callback);

/// Set as the process exits. The driver is then taking itself apart, and must not be called.
static EXITING: RwLock<bool> = RwLock::new(false);

thread_local!(static IS_WAITER: Cell<bool> = const { Cell::new(false) });

/// The thread starts with the first job, and ends when this is dropped.
#[derive(Default)]
pub(super) struct Waiter {
    sender: OnceLock<Sender<Job>>,
    pending: Arc<AtomicUsize>,
}

impl Waiter {
    pub(super) fn is_current_thread() -> bool {
        IS_WAITER.get()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.pending.load(Ordering::Acquire) == 0
    }

    pub(super) fn enqueue(&self, event: Event, callback: Callback) {
        self.pending.fetch_add(1, Ordering::AcqRel);
        // If no thread could be started, the caller has to wait after all.
        if let Err(SendError(job)) = self.sender.get_or_init(|| self.start()).send((event, callback)) {
            finish(job, &self.pending);
        }
    }

    fn start(&self) -> Sender<Job> {
        static REGISTER: Once = Once::new();
        extern "C" fn stop() {
            // A callback that itself exits the process already holds the lock.
            if !Waiter::is_current_thread() {
                *EXITING.write().unwrap_or_else(PoisonError::into_inner) = true;
            }
        }
        // SAFETY: `stop` is a plain function. Registered after the driver's handlers, it runs before them.
        REGISTER.call_once(|| _ = unsafe { libc::atexit(stop) });
        let (sender, receiver) = mpsc::channel();
        let pending = self.pending.clone();
        let _ = std::thread::Builder::new().name("gpu-cuda-waiter".to_owned()).spawn(move || {
            IS_WAITER.set(true);
            for job in receiver {
                finish(job, &pending);
            }
        });
        sender
    }
}

fn finish((event, callback): Job, pending: &AtomicUsize) {
    let is_exiting = || EXITING.read().unwrap_or_else(PoisonError::into_inner);
    let result = if *is_exiting() { Ok(()) } else { event.wait() };
    let exiting = is_exiting();
    if *exiting {
        return std::mem::forget((event, callback));
    }
    callback(result);
    drop(event);
    pending.fetch_sub(1, Ordering::AcqRel);
}
