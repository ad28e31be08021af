//! The streams behind the device's queues.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::sys::{self, CUstream, CUstream_st};
use gpu_core::backend::{Callback, MAX_QUEUES, Queue};
use gpu_core::internal::lock;
use gpu_core::{Error, Result};

use super::api::{NOT_READY, SUCCESS, Shareable, error};
use super::context::Context;
use super::event::{Event, SLEEPING, UNTIMED};
use super::waiter::Waiter;

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: u64 = 2;

#[derive(Default)]
pub(super) struct QueueState {
    /// Its own stream, or a borrowed one.
    current: AtomicPtr<CUstream_st>,
    own: OnceLock<Shareable<CUstream>>,
    /// Held while the stream changes, and by whoever uses it without the device's lock: its lender may destroy it after.
    moving: Mutex<()>,
    /// Each queue has its own, so that one's callbacks never wait for another's work.
    waiter: Waiter,
}

impl QueueState {
    /// Opens the queue if need be.
    pub(super) fn own_stream(&self, context: &Context) -> Result<CUstream> {
        if let Some(own) = self.own.get() {
            return Ok(own.0);
        }
        let stream = context.new_stream()?;
        self.current.store(stream, Ordering::Release);
        Ok(self.own.get_or_init(|| Shareable(stream)).0)
    }
}

impl Context {
    #[inline]
    pub(super) fn stream(&self, queue: Queue) -> CUstream {
        self.queues[queue].current.load(Ordering::Acquire)
    }

    pub(super) fn open_queues(&self) -> impl Iterator<Item = Queue> {
        (0..MAX_QUEUES).take_while(|&queue| self.queues[queue].own.get().is_some())
    }

    /// # Safety
    /// As for `Queues::open`.
    pub(super) unsafe fn open(self: &Arc<Self>, queue: Queue, borrowed: Option<u64>) -> Result<()> {
        if borrowed == Some(PER_THREAD) {
            return Err(Error::InvalidInput(
                "CUDA's per-thread stream cannot be borrowed, since any thread may use a stream".to_owned(),
            ));
        }
        let state = &self.queues[queue];
        let _moving = lock(&state.moving);
        let own = state.own_stream(self)?;
        let old = self.stream(queue);
        let new = borrowed.map_or(own, |stream| ptr::with_exposed_provenance_mut(stream as usize));
        if old == new {
            return Ok(());
        }
        let linked = Event::recorded(self, old, UNTIMED).and_then(|event| event.hold_up(new));
        // A borrowed stream goes back whatever happens.
        if linked.is_ok() || borrowed.is_none() {
            state.current.store(new, Ordering::Release);
        }
        linked
    }

    pub(super) fn mark(self: &Arc<Self>, queue: Queue, flags: u32) -> Result<Event> {
        let _moving = lock(&self.queues[queue].moving);
        Event::recorded(self, self.stream(queue), flags)
    }

    pub(super) fn wait(self: &Arc<Self>, queue: Queue) -> Result<()> {
        match self.queues[queue].own.get().filter(|own| own.0 == self.stream(queue)) {
            Some(own) => self.synchronize(own.0),
            None => self.mark(queue, UNTIMED)?.wait(),
        }
    }

    /// A queue's callbacks run in the order they were given.
    pub(super) fn when_done(self: &Arc<Self>, queue: Queue, callback: Callback) {
        let QueueState { moving, waiter, .. } = &self.queues[queue];
        let query = self.bind().map(|_bound| {
            let _moving = lock(moving);
            // SAFETY: the stream is valid while it cannot change, and the context is bound.
            unsafe { sys::cuStreamQuery(self.stream(queue)) as u32 }
        });
        match query {
            Ok(SUCCESS) if waiter.is_idle() => callback(Ok(())),
            Ok(SUCCESS | NOT_READY) => match self.mark(queue, SLEEPING) {
                Ok(event) => waiter.enqueue(event, callback),
                // Waiting here is better than freeing what a kernel still uses.
                Err(_) => callback(self.wait(queue)),
            },
            Ok(failure) => callback(Err(error(failure, "finish its work"))),
            Err(error) => callback(Err(error)),
        }
    }
}
