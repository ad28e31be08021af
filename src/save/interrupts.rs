//! Holds back the signals that end a program, while there are temporary files to remove.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicI32, Ordering};

#[cfg(unix)]
const SIGNALS: [c_int; 5] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGXFSZ];
#[cfg(not(unix))]
const SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

/// The signal that is being held back, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn remember(signal: c_int) {
    PENDING.store(signal, Ordering::Relaxed);
}

/// Runs `work`, and only then lets a signal that came meanwhile end the program.
///
/// A mask would not do, since the signal may go to a thread that a driver started.
pub(super) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    let handler = remember as extern "C" fn(c_int) as libc::sighandler_t;
    let previous = SIGNALS.map(|signal| {
        // SAFETY: the handler only stores to an atomic.
        let previous = unsafe { libc::signal(signal, handler) };
        if previous == libc::SIG_IGN {
            // SAFETY: a signal that was ignored, as under nohup, may go on being ignored.
            unsafe { libc::signal(signal, previous) };
        }
        previous
    });
    let result = work();
    for (signal, previous) in SIGNALS.into_iter().zip(previous) {
        // SAFETY: this is what the signal did before.
        unsafe { libc::signal(signal, previous) };
    }
    let pending = PENDING.swap(0, Ordering::Relaxed);
    if pending != 0 {
        // SAFETY: raising a signal has no preconditions.
        unsafe { libc::raise(pending) };
    }
    result
}

/// Fails if a signal is waiting, so that long work can stop early.
pub(super) fn check() -> io::Result<()> {
    if PENDING.load(Ordering::Relaxed) == 0 { Ok(()) } else { Err(io::Error::other("a signal interrupted it")) }
}
