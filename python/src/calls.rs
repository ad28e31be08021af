//! Calls the library without the GIL, so that other threads run meanwhile and none can wait for it under a device's lock.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use gpu::{Event, Gpu};
use pyo3::prelude::*;

use crate::device::refuse_after_fork;
use crate::errors::{InternalError, Outcome};

/// How often a wait looks for Ctrl-C.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);
/// A wait spins this long first, since being woken takes longer than many kernels do.
const SPIN: Duration = Duration::from_millis(1);

/// Runs `work`, and makes an exception of its error or its panic.
pub fn call<T: Send>(py: Python<'_>, work: impl FnOnce() -> Outcome<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(outcome) => Ok(outcome?),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(InternalError::new_err(format!("a bug in gpu-rt: {}", text.unwrap_or("it panicked"))))
        }
    }
}

/// Does the same for work on a device.
pub fn call_on<T: Send>(py: Python<'_>, gpu: &Gpu, work: impl FnOnce() -> Outcome<T> + Send) -> PyResult<T> {
    refuse_after_fork(gpu.info().backend)?;
    call(py, work)
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Waits for a future of a device's, unless a signal's handler raises an exception first.
pub fn wait<T: Send>(py: Python<'_>, gpu: &Gpu, future: impl Future<Output = gpu::Result<T>> + Send) -> PyResult<T> {
    let mut future = std::pin::pin!(future);
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        let turn = || match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => Ok(Some(result?)),
            Poll::Pending => {
                thread::park_timeout(SIGNAL_PERIOD);
                Ok(None)
            }
        };
        if let Some(result) = call_on(py, gpu, turn)? {
            return Ok(result);
        }
        py.check_signals()?;
    }
}

/// Waits for an event, and reports a kernel's fault.
pub fn wait_for(py: Python<'_>, gpu: &Gpu, event: &Event) -> PyResult<()> {
    call_on(py, gpu, || {
        let start = Instant::now();
        while !event.is_done()? && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        Ok(())
    })?;
    wait(py, gpu, event.wait_async())
}
