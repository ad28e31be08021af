//! Points in a stream, and the time between two.

use std::ptr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cudarc::driver::sys::CUevent_flags::{CU_EVENT_BLOCKING_SYNC, CU_EVENT_DISABLE_TIMING};
use cudarc::driver::sys::{self, CUevent, CUstream};
use gpu_core::Result;
use gpu_core::backend::{Mark, Queue, Timer};
use gpu_core::internal::lock;

use super::api::{NOT_READY, Shareable, check};
use super::context::Context;

const TIMED: u32 = 0;
pub(super) const UNTIMED: u32 = CU_EVENT_DISABLE_TIMING as u32;
/// A thread that waits for it sleeps, and does not spin.
pub(super) const SLEEPING: u32 = UNTIMED | CU_EVENT_BLOCKING_SYNC as u32;

pub(super) struct Event {
    context: Arc<Context>,
    handle: Shareable<CUevent>,
}

impl Event {
    pub(super) fn new(context: &Arc<Context>, flags: u32) -> Result<Self> {
        let _bound = context.bind()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the out-pointer is valid.
        check(unsafe { sys::cuEventCreate(&mut handle, flags) }, "create an event")?;
        Ok(Self { context: context.clone(), handle: Shareable(handle) })
    }

    pub(super) fn recorded(context: &Arc<Context>, stream: CUstream, flags: u32) -> Result<Self> {
        Self::new(context, flags).and_then(|event| event.record(stream).map(|()| event))
    }

    pub(super) fn record(&self, stream: CUstream) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: both handles are live and of this context.
        check(unsafe { sys::cuEventRecord(self.handle.0, stream) }, "record an event")
    }

    /// Makes a stream's later work wait for it.
    pub(super) fn hold_up(&self, stream: CUstream) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: both handles are live and of this context.
        check(unsafe { sys::cuStreamWaitEvent(stream, self.handle.0, 0) }, "order two streams")
    }

    pub(super) fn wait(&self) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: the event is live.
        check(unsafe { sys::cuEventSynchronize(self.handle.0) }, "finish its work")
    }

    /// Negative if `start` was the later.
    fn seconds_since(&self, start: &Self) -> Result<f64> {
        let _bound = self.context.bind()?;
        let mut elapsed = 0.0;
        // SAFETY: both events are live, and the out-pointer is valid.
        check(unsafe { sys::cuEventElapsedTime(&mut elapsed, start.handle.0, self.handle.0) }, "read a timer")?;
        Ok(f64::from(elapsed) / 1e3)
    }
}

impl Mark for Event {
    fn is_done(&self) -> Result<bool> {
        let _bound = self.context.bind()?;
        // SAFETY: the event is live.
        match unsafe { sys::cuEventQuery(self.handle.0) } {
            status if status as u32 == NOT_READY => Ok(false),
            status => check(status, "finish its work").map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        self.wait()
    }

    fn precede(&self, queue: Queue) -> Result<()> {
        self.hold_up(self.context.stream(queue))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is live, and not used again.
        self.context.free("destroy an event", || unsafe { sys::cuEventDestroy_v2(self.handle.0) });
    }
}

/// One moment, by the device's clock and by the host's.
#[derive(Default)]
pub(super) struct Clock(Mutex<Option<(Event, Instant)>>);

pub(super) struct EventTimer {
    clock: Arc<Clock>,
    queue: Queue,
    start: Event,
    end: Event,
}

impl EventTimer {
    pub(super) fn start(context: &Arc<Context>, clock: &Arc<Clock>, queue: Queue) -> Result<Self> {
        let end = Event::new(context, TIMED)?;
        Ok(Self { clock: clock.clone(), queue, start: context.mark(queue, TIMED)?, end })
    }
}

impl Timer for EventTimer {
    fn stop(&mut self) -> Result<()> {
        self.end.record(self.end.context.stream(self.queue))
    }

    fn elapsed(&self) -> Result<Duration> {
        self.end.wait()?;
        Ok(Duration::try_from_secs_f64(self.end.seconds_since(&self.start)?).unwrap_or_default())
    }

    fn started(&self) -> Result<Instant> {
        let context = &self.start.context;
        let mut known = lock(&self.clock.0);
        // The driver gives milliseconds in a float, which is too coarse for a long span.
        let (event, moment) = match known.take().filter(|(_, moment)| moment.elapsed() < Duration::from_secs(1)) {
            Some(recent) => known.insert(recent),
            None => {
                let event = Event::recorded(context, context.idle_stream, TIMED)?;
                event.wait()?;
                known.insert((event, Instant::now()))
            }
        };
        let seconds = self.start.seconds_since(event)?;
        let span = Duration::try_from_secs_f64(seconds.abs()).unwrap_or_default();
        Ok(if seconds < 0.0 { moment.checked_sub(span).unwrap_or(*moment) } else { *moment + span })
    }
}
