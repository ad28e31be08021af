//! Streams, events and graphs.

use pyo3::prelude::*;

use crate::buffer::Buffer;
use crate::calls::{call_on, wait_for};
use crate::errors::{Error, exception};
use crate::peers;

#[pyclass(frozen)]
pub struct Stream {
    pub inner: gpu::Stream,
}

#[pymethods]
impl Stream {
    pub fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        self.record(py)?.synchronize(py)
    }

    fn record(&self, py: Python<'_>) -> PyResult<Event> {
        let gpu = self.inner.gpu();
        call_on(py, gpu, || Ok(Event { inner: self.inner.record()?, gpu: gpu.clone() }))
    }

    fn wait_for(&self, py: Python<'_>, event: &Event) -> PyResult<()> {
        call_on(py, self.inner.gpu(), || Ok(self.inner.wait_for(&event.inner)?))
    }

    /// Puts its later work after what another library's `CUstream` has now.
    fn follow(&self, py: Python<'_>, handle: u64) -> PyResult<()> {
        let gpu = self.inner.gpu();
        call_on(py, gpu, || Ok(self.inner.wait_for(&peers::borrow(gpu, handle)?.record()?)?))
    }

    /// Its `CUstream`, on CUDA.
    fn handle(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        // SAFETY: no buffer is lent, and the handle is valid for as long as the stream.
        call_on(py, self.inner.gpu(), || Ok(unsafe { self.inner.lend(&[], |loan| loan.stream) }?))
    }

    fn time(&self, py: Python<'_>, work: Py<PyAny>) -> PyResult<f64> {
        let mut result = Ok(());
        let queue_work = || {
            result = Python::attach(|py| work.call0(py).map(drop));
            Ok(())
        };
        let time = call_on(py, self.inner.gpu(), || Ok(self.inner.time(queue_work)?));
        result.and(time).map(|time| time.as_secs_f64())
    }

    fn copy(&self, py: Python<'_>, to: &Buffer, source: &Buffer) -> PyResult<()> {
        let is_shared = to.is_shared() || source.is_shared();
        let (to, from) = (to.writable(py)?, source.memory(py)?);
        peers::queue(py, &self.inner, is_shared, || {
            Ok(if to.gpu() == from.gpu() { self.inner.copy(to, from) } else { to.copy_across(from) }?)
        })
    }
}

#[pyclass(frozen)]
pub struct Event {
    inner: gpu::Event,
    gpu: gpu::Gpu,
}

#[pymethods]
impl Event {
    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        wait_for(py, &self.gpu, &self.inner)
    }

    fn is_done(&self, py: Python<'_>) -> PyResult<bool> {
        call_on(py, &self.gpu, || Ok(self.inner.is_done()?))
    }
}

#[pyclass(frozen)]
pub struct Graph {
    pub inner: gpu::Graph,
}

#[pymethods]
impl Graph {
    fn replay(&self, py: Python<'_>, stream: &Stream) -> PyResult<()> {
        // Any of its buffers may have been shared since it was recorded.
        peers::queue(py, &stream.inner, peers::is_any_shared(), || Ok(stream.inner.replay(&self.inner)?))
    }

    fn rebind(&self, py: Python<'_>, recorded: &Buffer, replacement: &Buffer) -> PyResult<()> {
        if replacement.is_const && !recorded.is_const {
            return Err(Error::new_err("a read-only array cannot stand for one that the graph may write"));
        }
        let (recorded, replacement) = (recorded.memory(py)?, replacement.memory(py)?);
        // SAFETY: the two have one dtype and length, and a Python program vouches for its launches.
        py.detach(|| unsafe { self.inner.rebind(recorded, replacement) }).map_err(exception)
    }
}
