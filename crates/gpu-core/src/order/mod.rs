//! Ordering: tickets, completion frontiers, waits and retirement.
//!
//! Each operation takes its queue's next ticket. The queue's frontier is the highest ticket known to
//! be done. A resource is stamped with its last uses, so it is idle once the frontiers have reached
//! those. No mark is recorded unless the host or another queue waits, or the caller asks for one.

mod fail_flags;
mod queues;
mod stamp;
mod submission;
mod trace;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_channel::oneshot;
use gpu_source::{DeviceInfo, Error, Result};

use self::fail_flags::FailFlags;
use self::stamp::AtomicStamp;
use self::submission::Precedence;
use self::trace::Trace;
use crate::backend::{Device, DeviceTraits, Faults, MAX_QUEUES, Mark, Queue};
use crate::support::lock;

pub(crate) use self::stamp::{Stamp, Uses};
pub(crate) use self::submission::{Hold, Reach, Submission};

/// With more marks than this the oldest are forgotten, which only makes a wait for them longer.
const MAX_MARKS: usize = 1024;

pub(crate) struct Timeline {
    /// Dropped first, since it reads the device's timers.
    pub(crate) trace: Trace,
    pub(crate) device: Box<dyn Device>,
    pub(crate) traits: DeviceTraits,
    pub(crate) faults: Arc<Faults>,
    pub(crate) fail_flags: FailFlags,
    queues: Box<[Progress]>,
    /// The queues below this are open.
    opened: AtomicUsize,
    /// The device's lock.
    precedence: Mutex<Precedence>,
    /// The last launch that could reach any allocation. Each such follows all earlier work.
    raw_use: AtomicStamp,
    #[cfg(unix)]
    process: u32,
}

/// What is known of one queue.
#[derive(Default)]
struct Progress {
    /// The last ticket given out. It rises only after the device has taken the operation.
    tail: AtomicU64,
    frontier: Arc<AtomicU64>,
    /// With the last ticket before each, rising.
    marks: Mutex<VecDeque<(u64, Arc<dyn Mark>)>>,
    /// The streams that are on it.
    users: AtomicUsize,
    /// Whether another library may put work on it, which has no ticket.
    is_borrowed: AtomicBool,
}

impl Progress {
    fn advance(&self, ticket: u64) {
        self.frontier.fetch_max(ticket, Ordering::AcqRel);
    }

    /// The earliest mark that follows `ticket`.
    fn mark_after(&self, ticket: u64) -> Option<(u64, Arc<dyn Mark>)> {
        let marks = lock(&self.marks);
        marks.get(marks.partition_point(|(marked, _)| *marked < ticket)).cloned()
    }
}

impl Timeline {
    pub(crate) fn new(device: Box<dyn Device>, info: &DeviceInfo) -> Result<Self> {
        let count = if device.queues().is_some() { MAX_QUEUES } else { 1 };
        Ok(Self {
            trace: Trace::from_env(info)?,
            traits: device.traits(),
            faults: device.faults(),
            device,
            fail_flags: FailFlags::default(),
            queues: (0..count).map(|_| Progress::default()).collect(),
            opened: AtomicUsize::new(1),
            precedence: Mutex::new(Precedence::new(count)),
            raw_use: AtomicStamp::default(),
            #[cfg(unix)]
            process: std::process::id(),
        })
    }

    fn open_queues(&self) -> std::ops::Range<Queue> {
        0..self.opened.load(Ordering::Acquire)
    }

    fn tail(&self, queue: Queue) -> Stamp {
        Stamp::new(queue, self.queues[queue].tail.load(Ordering::Acquire))
    }

    /// All the work that has a ticket.
    pub(crate) fn tails(&self) -> impl Iterator<Item = Stamp> {
        self.open_queues().map(|queue| self.tail(queue))
    }

    /// The same, with what other libraries have put on borrowed streams.
    pub(crate) fn all_work(&self) -> impl Iterator<Item = Stamp> {
        let is_borrowed = |queue: Queue| self.queues[queue].is_borrowed.load(Ordering::Acquire);
        self.open_queues().map(move |queue| if is_borrowed(queue) { Stamp::end_of(queue) } else { self.tail(queue) })
    }

    /// A wait for these asks the device even when no ticket is open, so that a sticky fault shows.
    pub(crate) fn ends(&self) -> impl Iterator<Item = Stamp> {
        self.open_queues().map(Stamp::end_of)
    }

    pub(crate) fn raw_use(&self) -> Stamp {
        self.raw_use.get()
    }

    /// Whether the work is already known to be done.
    #[inline]
    pub(crate) fn is_done(&self, stamp: Stamp) -> bool {
        self.queues[stamp.queue()].frontier.load(Ordering::Acquire) >= stamp.ticket()
    }

    /// Whether the work is done, asking its mark if need be.
    pub(crate) fn poll(&self, stamp: Stamp) -> Result<bool> {
        let progress = &self.queues[stamp.queue()];
        if !self.is_done(stamp)
            && let Some((ticket, mark)) = progress.mark_after(stamp.ticket())
            && mark.is_done()?
        {
            progress.advance(ticket);
        }
        Ok(self.is_done(stamp))
    }

    /// Marks the end of a queue, whose last ticket is `stamp`'s. The caller holds the device's lock.
    fn mark(&self, stamp: Stamp) -> Result<Option<Arc<dyn Mark>>> {
        let Some(queues) = self.device.queues() else { return Ok(None) };
        let progress = &self.queues[stamp.queue()];
        let mark = queues.mark(stamp.queue())?;
        let mut marks = lock(&progress.marks);
        let frontier = progress.frontier.load(Ordering::Acquire);
        while marks.len() == MAX_MARKS || marks.front().is_some_and(|(ticket, _)| *ticket <= frontier) {
            marks.pop_front();
        }
        marks.push_back((stamp.ticket(), mark.clone()));
        Ok(Some(mark))
    }

    /// Blocks until the work is done, and reports a fault of any work that is.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn wait_for(&self, stamps: impl IntoIterator<Item = Stamp>) -> Result<()> {
        self.drain(stamps)?;
        self.drain(self.due_flag_copies())?;
        self.report()
    }

    /// Ends a wait.
    fn report(&self) -> Result<()> {
        self.raise_flagged_faults();
        self.trace.collect(|stamp| self.is_done(stamp));
        self.faults.take()
    }

    /// Like `wait_for`, but leaves deferred faults for the caller's own next wait.
    pub(crate) fn drain(&self, stamps: impl IntoIterator<Item = Stamp>) -> Result<()> {
        for stamp in stamps.into_iter().filter(|&stamp| !self.is_done(stamp)) {
            let progress = &self.queues[stamp.queue()];
            let tail = self.tail(stamp.queue());
            progress.advance(match progress.mark_after(stamp.ticket()) {
                Some((ticket, mark)) => mark.wait().map(|()| ticket),
                None => self.device.wait(stamp.queue()).map(|()| tail.ticket()),
            }?);
        }
        Ok(())
    }

    /// Waits until the work so far is done and all that it was the last to use has been dropped.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn reclaim(&self) -> Result<()> {
        let (sender, receiver) = std::sync::mpsc::channel();
        for (queue, sender) in self.open_queues().zip(std::iter::repeat(sender)) {
            self.notify(queue, move |result| _ = sender.send(result));
        }
        receiver.into_iter().collect()
    }

    pub(crate) async fn wait_for_async(&self, stamps: Vec<Stamp>) -> Result<()> {
        self.drain_async(stamps).await?;
        self.drain_async(self.due_flag_copies()).await?;
        self.report()
    }

    async fn drain_async(&self, stamps: Vec<Stamp>) -> Result<()> {
        for stamp in stamps {
            if self.poll(stamp)? {
                continue;
            }
            let (sender, receiver) = oneshot::channel();
            self.notify(stamp.queue(), move |result| drop(sender.send(result)));
            receiver.await.map_err(|_| Error::System("the device closed before its work was done".to_owned()))??;
        }
        Ok(())
    }

    /// Drops `resource` once the work is done, without waiting for that.
    pub(crate) fn retire(&self, stamps: impl IntoIterator<Item = Stamp>, resource: impl Send + 'static) {
        let mut pending = stamps.into_iter().filter(|&stamp| !self.is_done(stamp)).peekable();
        if pending.peek().is_some() {
            let resource = Arc::new(Mutex::new(resource));
            for (stamp, resource) in pending.zip(std::iter::repeat(resource)) {
                self.notify(stamp.queue(), move |_| drop(resource));
            }
        }
    }

    fn notify(&self, queue: Queue, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let tail = self.tail(queue).ticket();
        let frontier = self.queues[queue].frontier.clone();
        let advance = move |result: Result<()>| {
            if result.is_ok() {
                frontier.fetch_max(tail, Ordering::AcqRel);
            }
            callback(result);
        };
        self.device.when_done(queue, Box::new(advance));
    }
}
