//! Sources, modules and kernels.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gpu::{Candidate, GpuKernel, GpuModule, KernelArg, Launch, Tuner};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arguments::{Arguments, dimensions};
use crate::buffer::{Buffer, Element};
use crate::calls::{call, call_on};
use crate::errors::{ArgumentError, exception};
use crate::peers;
use crate::stream::Stream;
use gpu::inspect::TypeLayout;
use std::sync::OnceLock;

#[pyclass(frozen)]
pub struct Source {
    pub inner: Arc<gpu::Source>,
}

#[derive(FromPyObject)]
enum Code {
    Text(String),
    File(PathBuf),
}

#[pymethods]
impl Source {
    #[new]
    fn new(code: Code, name: Option<String>, options: Vec<String>) -> PyResult<Self> {
        let source = match code {
            Code::Text(text) => gpu::Source::new(text),
            Code::File(path) => gpu::Source::from_file(path).map_err(exception)?,
        };
        let source = name.into_iter().fold(source, gpu::Source::named);
        Ok(Self { inner: Arc::new(source.with_options(options.iter().map(String::as_str)).map_err(exception)?) })
    }

    /// The names of its kernels. A template's ends with its parameters in angle brackets.
    fn entries(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        call(py, || Ok(gpu::inspect::entries(&self.inner)?.into_iter().map(|entry| entry.name).collect()))
    }
}

#[pyclass(frozen)]
pub struct Module {
    pub inner: GpuModule,
    pub source: Arc<gpu::Source>,
}

#[pymethods]
impl Module {
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.inner.warnings().to_vec()
    }

    fn kernel(&self, py: Python<'_>, name: &str) -> PyResult<Kernel> {
        let inner = call_on(py, self.inner.gpu(), || Ok(self.inner.kernel(name)?))?;
        Ok(Kernel { inner, source: self.source.clone(), accepted: Mutex::default(), layouts: OnceLock::new() })
    }

    /// A variable's memory, its size in bytes, and the name of its elements' dtype, which for a struct is `uint8`.
    fn variable(&self, py: Python<'_>, name: &str) -> PyResult<(Buffer, usize, &'static str)> {
        let find = || Ok((self.inner.symbol::<u8>(name)?, self.inner.symbol_type(name)?));
        let (memory, ty) = call_on(py, self.inner.gpu(), find)?;
        let scalar = ty.and_then(|ty| ty.scalar()).unwrap_or(gpu::ScalarType::U8);
        let bytes = memory.len();
        let mut buffer = Buffer::own(memory, Element::Scalar(scalar));
        buffer.is_const = ty.is_some_and(|ty| ty.is_const);
        Ok((buffer, bytes, scalar.numpy_name()))
    }
}

#[pyclass(frozen)]
pub struct Kernel {
    pub inner: GpuKernel,
    source: Arc<gpu::Source>,
    /// The dtypes that have been found to suit a parameter, with its index.
    pub accepted: Mutex<HashSet<(usize, Element)>>,
    layouts: OnceLock<Vec<Option<TypeLayout>>>,
}

impl Kernel {
    /// The members of what a parameter holds or points at. The first call parses the source.
    pub fn layout(&self, index: usize) -> Option<&TypeLayout> {
        let describe = || gpu::inspect::param_layouts(&self.source, self.inner.name()).unwrap_or_default();
        self.layouts.get_or_init(describe).get(index)?.as_ref()
    }
}

#[pymethods]
impl Kernel {
    #[getter]
    fn name(&self) -> &str {
        self.inner.name()
    }

    #[getter]
    fn signature(&self) -> PyResult<String> {
        Ok(self.inner.signature().map_err(exception)?.to_string())
    }

    #[getter]
    fn max_threads(&self) -> u32 {
        self.inner.max_threads()
    }

    /// `device` is the `gpu_rt.Device`, which borrows other libraries' arrays.
    fn launch(
        &self,
        device: &Bound<'_, PyAny>,
        stream: &Stream,
        grid: &Bound<'_, PyAny>,
        block: &Bound<'_, PyAny>,
        given: &Bound<'_, PyTuple>,
        shared_bytes: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let launch = launch_of(grid, block, shared_bytes)?;
        let arguments = Arguments::convert(self, device, given)?;
        // SAFETY: a Python program vouches for its launches, as it does under CuPy.
        let launch = |arguments: &[&dyn KernelArg]| unsafe { stream.inner.launch(&self.inner, launch, arguments) };
        peers::queue(device.py(), &stream.inner, arguments.is_any_shared, || Ok(arguments.pass_to(launch)?))
    }

    /// Tunes other builds of this kernel, on the default `stream`. Gives the winner's index, and each one's seconds or error.
    fn tune(
        &self,
        device: &Bound<'_, PyAny>,
        stream: &Stream,
        source: &Source,
        candidates: Vec<CandidateFields<'_>>,
        given: &Bound<'_, PyTuple>,
        settings: (Option<f64>, bool),
    ) -> PyResult<(usize, Vec<Timing>)> {
        let (tolerance, is_afresh) = settings;
        let mut converted = Vec::new();
        for (grid, block, shared_bytes, defines) in candidates {
            let candidate = Candidate::new(launch_of(&grid, &block, &shared_bytes)?);
            converted
                .push(defines.into_iter().fold(candidate, |candidate, (name, value)| candidate.define(name, value)));
        }
        let arguments = Arguments::convert(self, device, given)?;
        let tuner = tolerance.into_iter().fold(Tuner::new(stream.inner.gpu()).afresh(is_afresh), Tuner::tolerance);
        // SAFETY: a Python program vouches for its kernels and their launches.
        let tune = |arguments: &[&dyn KernelArg]| unsafe {
            tuner.kernel(&*source.inner, self.inner.name(), &converted, arguments)
        };
        let tuned = peers::queue(device.py(), &stream.inner, arguments.is_any_shared, || Ok(arguments.pass_to(tune)?))?;
        let timing = |time: &gpu::Result<Duration>| match time {
            Ok(time) => Timing::Seconds(time.as_secs_f64()),
            Err(error) => Timing::Refusal(error.to_string()),
        };
        Ok((tuned.choice.index, tuned.choice.times.iter().map(timing).collect()))
    }
}

/// A grid, a block, the bytes of shared memory and the macros.
type CandidateFields<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyAny>, Vec<(String, String)>);

#[derive(IntoPyObject)]
enum Timing {
    Seconds(f64),
    Refusal(String),
}

fn launch_of(grid: &Bound<'_, PyAny>, block: &Bound<'_, PyAny>, shared_bytes: &Bound<'_, PyAny>) -> PyResult<Launch> {
    let wrong = |_| ArgumentError::new_err(format!("shared_mem is {shared_bytes:?}, which is no number of bytes"));
    let shared_bytes = shared_bytes.extract::<u32>().map_err(wrong)?;
    Ok(Launch::new(dimensions("the grid", grid)?, dimensions("the block", block)?).shared(shared_bytes))
}
