//! Diverts the work of one thread from a device's streams into a graph. Other threads notice nothing.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::Arc;

use gpu_source::{Error, Launch, Result};

use super::Recording;
use crate::backend::Queue;
use crate::launch::{Kernel, KernelArg};
use crate::memory::{Allocation, Counted, Engine};

/// Where work goes.
pub(crate) enum Sink {
    Queue(Queue),
    Graph(Arc<Recording>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Diversion {
    /// Work is recorded.
    Capture,
    /// Work is refused: it is in the body of a condition or a loop, and would run just once, and now.
    Body,
}

thread_local! {
    /// The innermost last.
    static DIVERSIONS: RefCell<Vec<(Arc<Recording>, Diversion)>> = const { RefCell::new(Vec::new()) };
}

/// Ends the innermost diversion when it is dropped, even by a panic.
struct Diverted {
    _counted: Counted,
}

impl Drop for Diverted {
    fn drop(&mut self) {
        DIVERSIONS.with_borrow_mut(Vec::pop);
    }
}

/// Runs `work` with this thread's calls diverted.
pub(crate) fn divert<T>(recording: &Arc<Recording>, wanted: Diversion, work: impl FnOnce() -> T) -> T {
    // A body inside a capture is captured too.
    let is_captured =
        matches!(diversion(&recording.engine), Some((outer, Diversion::Capture)) if Arc::ptr_eq(&outer, recording));
    let kind = if is_captured { Diversion::Capture } else { wanted };
    DIVERSIONS.with_borrow_mut(|diversions| diversions.push((recording.clone(), kind)));
    let _diverted = Diverted { _counted: recording.engine.handles.captures.add() };
    work()
}

/// This thread's innermost diversion of work for the device.
#[inline]
fn diversion(engine: &Arc<Engine>) -> Option<(Arc<Recording>, Diversion)> {
    if engine.handles.captures.get() == 0 {
        return None;
    }
    let innermost = |all: &RefCell<Vec<(Arc<Recording>, _)>>| {
        all.borrow().iter().rfind(|(recording, _)| Arc::ptr_eq(&recording.engine, engine)).cloned()
    };
    DIVERSIONS.try_with(innermost).ok().flatten()
}

/// Keeps the host from taking recorded work for done.
pub(crate) fn refuse_if_captured(allocation: &Arc<Allocation>) -> Result<()> {
    if diversion(&allocation.engine).is_some_and(|(recording, _)| recording.may_use(allocation)) {
        let problem =
            "the host cannot read or write a buffer that the graph being recorded uses, since its work has not run";
        return Err(Error::Graph(problem.to_owned()));
    }
    Ok(())
}

impl Sink {
    /// Where this thread's work for `queue` goes.
    #[inline]
    pub(crate) fn of(engine: &Arc<Engine>, queue: Queue) -> Result<Self> {
        match diversion(engine) {
            None => Ok(Self::Queue(queue)),
            Some((recording, Diversion::Capture)) => Ok(Self::Graph(recording)),
            Some((_, Diversion::Body)) => Err(Error::Graph(
                "the body of a condition or a loop has to put its work on the stream that it is given".to_owned(),
            )),
        }
    }

    /// # Safety
    /// As for [`Kernel::launch`].
    #[inline]
    pub(crate) unsafe fn launch(self, kernel: &Kernel, launch: &Launch, args: &[&dyn KernelArg]) -> Result<()> {
        match self {
            // SAFETY: the caller vouches for the kernel.
            Self::Queue(queue) => unsafe { kernel.launch(queue, launch, args) },
            Self::Graph(recording) => recording.launch(kernel, launch, None, args),
        }
    }

    /// # Safety
    /// As for [`Kernel::launch_raw`], but `args` may be null.
    pub(crate) unsafe fn launch_raw(self, kernel: &Kernel, launch: &Launch, args: *const *mut c_void) -> Result<()> {
        if args.is_null() && kernel.signature().is_ok_and(|signature| !signature.params().is_empty()) {
            return Err(kernel.invalid("the argument array is null".to_owned()));
        }
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe {
            match self {
                Self::Queue(queue) => kernel.launch_raw(queue, launch, args),
                Self::Graph(recording) => recording.launch_raw(kernel, launch, args),
            }
        }
    }
}
