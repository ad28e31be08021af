//! Keeps work on shared memory in order with that of the other libraries in the process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpu::{Backend, Gpu, Stream};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::calls::call_on;
use crate::device::is_host;
use crate::errors::Outcome;

/// `CU_STREAM_LEGACY`, which the handle 0 also means.
const LEGACY_STREAM: u64 = 1;

static IS_ANY_SHARED: AtomicBool = AtomicBool::new(false);

pub fn note_sharing() {
    IS_ANY_SHARED.store(true, Relaxed);
}

pub fn is_any_shared() -> bool {
    IS_ANY_SHARED.load(Relaxed)
}

/// Another library's stream, which has to be dropped before the call from Python returns.
pub fn borrow(gpu: &Gpu, handle: u64) -> gpu::Result<Stream> {
    // SAFETY: that library has named the stream in this call, so it keeps it until then.
    unsafe { gpu.borrow_stream(handle.max(LEGACY_STREAM)) }
}

/// Runs `work`, which queues on `stream`.
///
/// If it uses shared memory on CUDA, it follows the other libraries' current streams, and they follow it. On the host it
/// is done by the time this returns, and so is a fault reported, since numpy may read the result with no further call.
pub fn queue<T: Send>(
    py: Python<'_>,
    stream: &Stream,
    is_shared: bool,
    work: impl FnOnce() -> Outcome<T> + Send,
) -> PyResult<T> {
    static CURRENT_STREAMS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let gpu = stream.gpu();
    let info = gpu.info();
    let mut handles = Vec::<u64>::new();
    if is_shared && info.backend == Backend::Cuda && !stream.is_recording() {
        handles =
            CURRENT_STREAMS.import(py, "gpu_rt._exchange", "current_streams")?.call1((info.ordinal,))?.extract()?;
    }
    call_on(py, gpu, || {
        let peers = handles.iter().map(|&handle| borrow(gpu, handle)).collect::<gpu::Result<Vec<_>>>()?;
        for peer in &peers {
            stream.wait_for(&peer.record()?)?;
        }
        let result = work()?;
        for peer in &peers {
            peer.wait_for(&stream.record()?)?;
        }
        if is_host(gpu) && !stream.is_recording() {
            stream.sync()?;
        }
        Ok(result)
    })
}
