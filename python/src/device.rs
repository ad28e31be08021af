//! An open device.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpu::{Backend, Gpu};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::buffer::{Buffer, Element, with_bytes};
use crate::calls::{call, call_on, wait};
use crate::code::{Module, Source};
use crate::errors::{ArgumentError, Unavailable, exception};
use crate::stream::{Graph, Stream};

static HAS_OPENED_WEBGPU: AtomicBool = AtomicBool::new(false);
/// Whether this process is a fork of one that had opened WebGPU.
static HAS_LOST_WEBGPU: AtomicBool = AtomicBool::new(false);

/// Python calls this in the child of each fork.
#[pyfunction]
pub fn note_fork() {
    HAS_LOST_WEBGPU.store(HAS_OPENED_WEBGPU.load(Relaxed), Relaxed);
}

/// A WebGPU driver's threads do not exist in a child, so a call would wait for them for good. CUDA's refuses by itself.
pub fn refuse_after_fork(backend: Backend) -> PyResult<()> {
    if backend == Backend::Wgsl && HAS_LOST_WEBGPU.load(Relaxed) {
        let problem = "WebGPU was opened before this process was forked; use multiprocessing's `spawn` method";
        return Err(Unavailable::new_err(problem));
    }
    Ok(())
}

/// Whether a device can use the host's memory. The checker can, though it has a GPU's capabilities.
pub fn is_host(gpu: &Gpu) -> bool {
    gpu.info().capabilities.runs_on_host || gpu.info().backend == Backend::Check
}

#[pyclass(frozen)]
pub struct Device {
    pub gpu: Gpu,
}

#[pymethods]
impl Device {
    #[new]
    fn open(py: Python<'_>, backend: Option<&str>, ordinal: usize) -> PyResult<Self> {
        let backend = backend.map(str::parse::<Backend>).transpose().map_err(exception)?;
        backend.map_or(Ok(()), refuse_after_fork)?;
        let gpu = call(py, || Ok(backend.map_or_else(|| gpu::open(ordinal), |named| gpu::open_on(named, ordinal))?))?;
        HAS_OPENED_WEBGPU.fetch_or(gpu.info().backend == Backend::Wgsl, Relaxed);
        // It stays open until the process ends. Closing it might wait for a kernel, or in a forked child for a thread.
        std::mem::forget(gpu.clone());
        Ok(Self { gpu })
    }

    #[getter]
    fn backend(&self) -> String {
        self.gpu.info().backend.to_string()
    }

    #[getter]
    fn name(&self) -> &str {
        &self.gpu.info().name
    }

    #[getter]
    fn is_host(&self) -> bool {
        is_host(&self.gpu)
    }

    fn check_compiler(&self, py: Python<'_>) -> PyResult<()> {
        call_on(py, &self.gpu, || Ok(self.gpu.check_compiler()?))
    }

    fn default_stream(&self) -> Stream {
        Stream { inner: self.gpu.default_stream() }
    }

    fn new_stream(&self, py: Python<'_>) -> PyResult<Stream> {
        call_on(py, &self.gpu, || Ok(Stream { inner: self.gpu.new_stream()? }))
    }

    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        self.default_stream().synchronize(py)?;
        wait(py, &self.gpu, self.gpu.sync_async())
    }

    fn allocate(&self, py: Python<'_>, bytes: usize, element: Element, is_zeroed: bool) -> PyResult<Buffer> {
        let gpu = &self.gpu;
        let memory = call_on(py, gpu, || Ok(if is_zeroed { gpu.zeros(bytes) } else { gpu.scratch(bytes) }?))?;
        Ok(Buffer::own(memory, element))
    }

    fn upload(&self, py: Python<'_>, bytes: PyBuffer<u8>, element: Element) -> PyResult<Buffer> {
        refuse_after_fork(self.gpu.info().backend)?;
        Ok(Buffer::own(with_bytes(py, &bytes, |bytes| Ok(self.gpu.upload(bytes)?))?, element))
    }

    /// `owner` keeps the memory, which is this device's.
    fn adopt(
        &self,
        address: u64,
        bytes: usize,
        element: Element,
        owner: Py<PyAny>,
        is_const: bool,
    ) -> PyResult<Buffer> {
        if !self.is_host() && self.gpu.info().backend != Backend::Cuda {
            return Err(ArgumentError::new_err("WebGPU cannot use another library's memory"));
        }
        // SAFETY: the caller vouches for the memory. PyO3 defers a drop with no GIL, so that never waits for it.
        let memory = unsafe { self.gpu.adopt_address(address, bytes, owner) }.map_err(exception)?;
        Ok(Buffer::borrowed(memory, element, is_const))
    }

    fn compile(&self, py: Python<'_>, source: &Source, entries: Vec<String>) -> PyResult<Module> {
        let entries = Vec::from_iter(entries.iter().map(String::as_str));
        // SAFETY: a Python program trusts its kernels, as it does its extension modules.
        let inner = wait(py, &self.gpu, unsafe { self.gpu.compile_module_async(&*source.inner, &entries) })?;
        Ok(Module { inner, source: source.inner.clone() })
    }

    fn capture(&self, py: Python<'_>, work: &Bound<'_, PyAny>) -> PyResult<Graph> {
        let builder = self.gpu.graph();
        // SAFETY: a Python program vouches for its launches, in each replay too.
        unsafe { builder.capture(|| work.call0()) }?;
        call_on(py, &self.gpu, || Ok(Graph { inner: builder.finish()? }))
    }
}
