//! Ordering: tickets, the completion frontier, deferred faults and retirement.
//!
//! Each queued operation takes the next ticket. The frontier is the highest ticket known to be
//! done. A resource is stamped with the ticket of its last use, so it is idle once the frontier has
//! reached its stamp. No event is recorded unless somebody waits.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use futures_channel::oneshot;

use crate::backend::{Device, Faults, lock};
use crate::{Error, Result};

pub(crate) struct Stream {
    pub(crate) device: Box<dyn Device>,
    queue: Mutex<()>,
    /// The last ticket given out. It rises only after the device has taken the operation.
    tail: AtomicU64,
    /// The last launch that could reach any allocation.
    raw_use: AtomicU64,
    frontier: Arc<AtomicU64>,
    pub(crate) faults: Arc<Faults>,
    #[cfg(unix)]
    process: u32,
}

/// The right to add to the queue.
pub(crate) struct Submission<'a> {
    stream: &'a Stream,
    _queue: MutexGuard<'a, ()>,
}

impl Stream {
    pub(crate) fn new(device: Box<dyn Device>) -> Self {
        Self {
            faults: device.faults(),
            device,
            queue: Mutex::new(()),
            tail: AtomicU64::new(0),
            raw_use: AtomicU64::new(0),
            frontier: Arc::default(),
            #[cfg(unix)]
            process: std::process::id(),
        }
    }

    #[inline]
    pub(crate) fn begin(&self) -> Result<Submission<'_>> {
        let queue = match self.queue.try_lock() {
            Ok(queue) => queue,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => self.contend()?,
        };
        Ok(Submission { stream: self, _queue: queue })
    }

    #[cold]
    fn contend(&self) -> Result<MutexGuard<'_, ()>> {
        // The thread that held the lock at the fork does not exist here, and will never unlock it.
        #[cfg(unix)]
        if self.process != std::process::id() {
            let message = "this device was opened before a fork and is busy; open it again in the child";
            return Err(Error::System(message.to_owned()));
        }
        Ok(lock(&self.queue))
    }

    pub(crate) fn tail(&self) -> u64 {
        self.tail.load(Ordering::Acquire)
    }

    pub(crate) fn raw_use(&self) -> u64 {
        self.raw_use.load(Ordering::Acquire)
    }

    pub(crate) fn is_done(&self, ticket: u64) -> bool {
        self.frontier.load(Ordering::Acquire) >= ticket
    }

    /// Blocks until `ticket` is done, and reports a fault of any work before it.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn wait_for(&self, ticket: u64) -> Result<()> {
        if self.is_done(ticket) { self.faults.take() } else { self.wait() }
    }

    /// Asks the device even when no ticket is open, so that a sticky fault shows.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn wait(&self) -> Result<()> {
        self.drain()?;
        self.faults.take()
    }

    /// Like `wait`, but leaves deferred faults for the caller's own next wait.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn drain(&self) -> Result<()> {
        let tail = self.tail();
        self.device.wait()?;
        self.frontier.fetch_max(tail, Ordering::AcqRel);
        Ok(())
    }

    /// Waits until the work so far is done and all that it was the last to use has been dropped.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn reclaim(&self) -> Result<()> {
        let (sender, receiver) = std::sync::mpsc::channel();
        self.notify(move |_| _ = sender.send(()));
        let _ = receiver.recv();
        self.drain()
    }

    pub(crate) async fn wait_for_async(&self, ticket: u64) -> Result<()> {
        if self.is_done(ticket) { self.faults.take() } else { self.wait_async().await }
    }

    pub(crate) async fn wait_async(&self) -> Result<()> {
        let (sender, receiver) = oneshot::channel();
        self.notify(move |result| drop(sender.send(result)));
        receiver.await.map_err(|_| Error::System("the device closed before its work was done".to_owned()))??;
        self.faults.take()
    }

    /// Drops `resource` once `ticket` is done, without waiting for that.
    pub(crate) fn retire(&self, ticket: u64, resource: impl Send + 'static) {
        if !self.is_done(ticket) {
            self.notify(move |_| drop(resource));
        }
    }

    fn notify(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let (tail, frontier) = (self.tail(), self.frontier.clone());
        self.device.when_done(Box::new(move |result| {
            if result.is_ok() {
                frontier.fetch_max(tail, Ordering::AcqRel);
            }
            callback(result);
        }));
    }
}

impl Submission<'_> {
    /// The ticket that the next operation will get. A stamp that is too late only costs a wait.
    #[inline]
    pub(crate) fn next_ticket(&self) -> u64 {
        self.stream.tail.load(Ordering::Relaxed) + 1
    }

    /// Gives the operation that was just queued its ticket.
    #[inline]
    pub(crate) fn ticket(&mut self) -> u64 {
        let ticket = self.next_ticket();
        self.stream.tail.store(ticket, Ordering::Release);
        ticket
    }

    pub(crate) fn uses_every_allocation(&mut self, ticket: u64) {
        self.stream.raw_use.store(ticket, Ordering::Release);
    }
}
