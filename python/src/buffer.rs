//! The memory of an array.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use gpu::{Backend, GpuBuffer, KernelArg, Kind, ScalarType};
use gpu_onnx::DeviceTensor;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::calls::{call, call_on, wait_for};
use crate::errors::{ArgumentError, Outcome, exception};
use crate::peers;

/// An array's dtype. Python gives a scalar type's name, or else numpy's `descr`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Element {
    Scalar(ScalarType),
    Other(Arc<str>),
}

impl<'py> FromPyObject<'_, 'py> for Element {
    type Error = PyErr;

    fn extract(text: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let text: &str = text.extract()?;
        Ok(ScalarType::from_numpy_name(text).map_or_else(|| Self::Other(text.into()), Self::Scalar))
    }
}

impl Element {
    /// As the header of an `.npy` file has it.
    pub fn descr(&self) -> String {
        let scalar = match self {
            Self::Other(descr) => return descr.to_string(),
            Self::Scalar(scalar) => scalar,
        };
        let letter = match scalar.kind() {
            Kind::Bool => 'b',
            Kind::Signed => 'i',
            Kind::Unsigned => 'u',
            Kind::Float => 'f',
            _ => 'V',
        };
        format!("'<{letter}{}'", scalar.size())
    }
}

/// What all the views of one allocation know of it.
#[derive(Default)]
struct Sharing {
    /// Whether another library may use it.
    is_shared: AtomicBool,
    /// Set once memory of a CUDA device's pool has been given out.
    exported: OnceLock<GpuBuffer>,
}

/// The pool must not hand the memory out again before the other library's kernels are done with it.
impl Drop for Sharing {
    fn drop(&mut self) {
        let Some(memory) = self.exported.take() else { return };
        Python::try_attach(|py| {
            // An exception may be on its way up, which Python code cannot run beside.
            let raised = PyErr::take(py);
            drop(use_on_default_stream(py, &memory, true));
            raised.map(|raised| raised.restore(py))
        });
    }
}

#[pyclass(frozen)]
pub struct Buffer {
    /// A model's cache has gaps between its rows, and is copied to here only when something else than a run reads it.
    memory: OnceLock<GpuBuffer>,
    /// Present for a model's output.
    pub tensor: Option<DeviceTensor>,
    pub element: Element,
    #[pyo3(get)]
    pub is_const: bool,
    sharing: Arc<Sharing>,
}

/// Puts the default stream after all work on some memory, the other libraries' included. Returns its address.
fn use_on_default_stream(py: Python<'_>, memory: &GpuBuffer, is_shared: bool) -> PyResult<u64> {
    let stream = memory.gpu().default_stream();
    // SAFETY: nothing is queued with the loan. Whoever gives the address out marks the memory as shared.
    let lend = |argument: &dyn KernelArg| unsafe { stream.lend(&[argument], |loan| loan.addresses[0]) };
    peers::queue(py, &stream, is_shared, || match lend(memory) {
        Err(gpu::Error::ReadOnly) => Ok(lend(&gpu::Reads(memory))?),
        address => Ok(address?),
    })
}

impl Buffer {
    pub fn own(memory: GpuBuffer, element: Element) -> Self {
        Self { memory: memory.into(), tensor: None, element, is_const: false, sharing: Arc::default() }
    }

    pub fn borrowed(memory: GpuBuffer, element: Element, is_const: bool) -> Self {
        let buffer = Self { is_const, ..Self::own(memory, element) };
        buffer.mark_shared();
        buffer
    }

    /// It is read-only, since a later step's cache may be the same memory.
    pub fn of_tensor(tensor: DeviceTensor) -> Self {
        let element = Element::Scalar(tensor.data_type());
        Self { memory: OnceLock::new(), tensor: Some(tensor), element, is_const: true, sharing: Arc::default() }
    }

    pub fn is_shared(&self) -> bool {
        self.sharing.is_shared.load(Relaxed)
    }

    fn mark_shared(&self) {
        self.sharing.is_shared.store(true, Relaxed);
        peers::note_sharing();
    }

    pub fn memory(&self, py: Python<'_>) -> PyResult<&GpuBuffer> {
        if let Some(memory) = self.memory.get() {
            return Ok(memory);
        }
        let tensor = self.tensor.as_ref().expect("a buffer has memory or a tensor");
        let dense = call_on(py, tensor.gpu(), || match tensor.bytes() {
            Some(bytes) => Ok(bytes),
            None => Ok(tensor.gpu().upload(tensor.to_host()?.bytes())?),
        })?;
        Ok(self.memory.get_or_init(|| dense))
    }

    pub fn writable(&self, py: Python<'_>) -> PyResult<&GpuBuffer> {
        if self.is_const { Err(ArgumentError::new_err("the array is read-only")) } else { self.memory(py) }
    }

    /// Waits for the work on it, which Ctrl-C can interrupt as it could not a copy's own wait.
    fn settle(&self, py: Python<'_>) -> PyResult<()> {
        let memory = self.memory(py)?;
        let stream = memory.gpu().default_stream();
        // The copy itself knows whether the graph that is being recorded uses this memory.
        if stream.is_recording() {
            return Ok(());
        }
        use_on_default_stream(py, memory, self.is_shared())?;
        wait_for(py, memory.gpu(), &call_on(py, memory.gpu(), || Ok(stream.record()?))?)
    }
}

/// Where the bytes of a contiguous Python buffer are.
fn span_of(bytes: &PyBuffer<u8>) -> PyResult<Range<usize>> {
    let start = bytes.buf_ptr().expose_provenance();
    let span = bytes.is_c_contiguous().then(|| start..start + bytes.len_bytes());
    span.ok_or_else(|| ArgumentError::new_err("the host's array is not contiguous"))
}

/// Calls `read` with the bytes of a Python buffer, and with no GIL.
pub fn with_bytes<T: Send>(
    py: Python<'_>,
    bytes: &PyBuffer<u8>,
    read: impl FnOnce(&[u8]) -> Outcome<T> + Send,
) -> PyResult<T> {
    let span = span_of(bytes)?;
    call(py, || match span.len() {
        0 => read(&[]),
        // SAFETY: the exporter keeps the bytes while `bytes` lives. As with numpy's own copies, a thread that writes
        // them meanwhile makes the copy a mixture.
        len => read(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(span.start), len) }),
    })
}

#[pymethods]
impl Buffer {
    fn view(&self, py: Python<'_>, start: usize, bytes: usize, element: Element) -> PyResult<Self> {
        let memory = self.memory(py)?.slice(start..start.saturating_add(bytes)).map_err(exception)?;
        Ok(Self { is_const: self.is_const, sharing: self.sharing.clone(), ..Self::own(memory, element) })
    }

    /// `bytes` is new, so nothing else uses it.
    fn read_into(&self, py: Python<'_>, bytes: PyBuffer<u8>) -> PyResult<()> {
        self.settle(py)?;
        let (memory, span) = (self.memory(py)?, span_of(&bytes)?);
        if bytes.readonly() {
            return Err(ArgumentError::new_err("the host's array is read-only"));
        }
        if span.is_empty() {
            return Ok(());
        }
        call_on(py, memory.gpu(), || {
            // SAFETY: the exporter keeps the writable bytes while `bytes` lives, and the caller has no other use of them.
            let bytes = unsafe {
                std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(span.start), span.len())
            };
            Ok(memory.read(bytes)?)
        })
    }

    /// `bytes` does not overlap it.
    fn write(&self, py: Python<'_>, bytes: PyBuffer<u8>) -> PyResult<()> {
        let memory = self.writable(py)?;
        self.settle(py)?;
        with_bytes(py, &bytes, |bytes| Ok(memory.write(bytes)?))
    }

    /// Gives out its address. On CUDA the `CUstream` that is named, and those that are current, follow the work on it.
    pub fn share(&self, py: Python<'_>, stream: Option<u64>) -> PyResult<u64> {
        let memory = self.memory(py)?;
        let gpu = memory.gpu();
        self.mark_shared();
        let address = use_on_default_stream(py, memory, true)?;
        if gpu.info().backend == Backend::Cuda {
            self.sharing.exported.get_or_init(|| memory.clone());
            if let Some(handle) = stream {
                call_on(py, gpu, || Ok(peers::borrow(gpu, handle)?.wait_for(&gpu.default_stream().record()?)?))?;
            }
        }
        Ok(address)
    }
}
