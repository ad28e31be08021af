//! A model on a device.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use gpu::Gpu;
use gpu_onnx::{DataType, DeviceTensor, Dimension, Model, Port, Tensor, Value};
use pyo3::IntoPyObjectExt;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

use crate::buffer::{Buffer, Element, with_bytes};
use crate::calls::{call, call_on};
use crate::device::Device;
use crate::errors::{ArgumentError, ModelError, Outcome};
use crate::peers;

#[pyclass(frozen)]
pub struct Session {
    gpu: Gpu,
    model: Model,
    /// It is locked only with no GIL.
    inner: Mutex<gpu_onnx::Session>,
}

/// A name, a dtype's name, and a shape whose sizes are numbers, names or `None`.
type PortFields = (String, &'static str, Option<Vec<Py<PyAny>>>);
/// A name, a dtype, a shape, and a [`Buffer`] or bytes on the host.
type Feed<'py> = (String, Element, Vec<usize>, Bound<'py, PyAny>);
/// A dtype's name, a shape, and a [`Buffer`] or a `bytearray`.
type Output = (&'static str, Vec<usize>, Py<PyAny>);

fn fields_of(py: Python<'_>, ports: &[Port]) -> PyResult<Vec<PortFields>> {
    let size = |dimension: &Dimension| match dimension {
        Dimension::Fixed(size) => size.into_py_any(py),
        Dimension::Named(name) => name.into_py_any(py),
        _ => Ok(py.None()),
    };
    let fields = |port: &Port| {
        let shape = port.shape.as_ref().map(|shape| shape.iter().map(size).collect()).transpose()?;
        Ok((port.name.clone(), port.data_type.numpy_name(), shape))
    };
    ports.iter().map(fields).collect()
}

impl Session {
    fn value_of(&self, name: &str, data_type: DataType, shape: &[usize], data: &Bound<'_, PyAny>) -> PyResult<Value> {
        let py = data.py();
        let Ok(buffer) = data.cast::<Buffer>() else {
            let copy = |bytes: &[u8]| Ok(Tensor::from_bytes(data_type, shape, bytes)?.into());
            return with_bytes(py, &PyBuffer::get(data)?, copy);
        };
        let buffer = buffer.get();
        if let Some(tensor) = buffer.tensor.as_ref().filter(|tensor| *tensor.gpu() == self.gpu) {
            return Ok(tensor.clone().into());
        }
        let memory = buffer.memory(py)?;
        if *memory.gpu() != self.gpu {
            return Err(ArgumentError::new_err(format!("the input {name:?} is on another device than the session")));
        }
        let copy = || Ok(DeviceTensor::copy_of_bytes(data_type, shape, memory)?.into());
        peers::queue(py, &self.gpu.default_stream(), buffer.is_shared(), copy)
    }

    fn run_with(&self, inputs: &[(&str, &Value)], keeps_outputs: bool) -> Outcome<Vec<Value>> {
        let mut session = self.inner.lock().unwrap_or_else(PoisonError::into_inner);
        let tensors: Option<Vec<_>> = inputs
            .iter()
            .map(|&(name, value)| if let Value::Host(tensor) = value { Some((name, tensor)) } else { None })
            .collect();
        // That knows that no cache will come back, and waits only once.
        if let Some(tensors) = tensors.filter(|_| !keeps_outputs) {
            return Ok(session.run(&tensors)?.into_iter().map(Value::from).collect());
        }
        Ok(session.run_values(inputs)?)
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, device: &Device, model: &Bound<'_, PyAny>) -> PyResult<Self> {
        let model = match model.cast::<PyBytes>() {
            Ok(bytes) => {
                let bytes = bytes.as_bytes();
                call(py, || Ok(Model::from_bytes(bytes)?))?
            }
            Err(_) => {
                let path: PathBuf = model.extract()?;
                call(py, || Ok(Model::load(path)?))?
            }
        };
        if let Some(port) = model.inputs().iter().chain(model.outputs()).find(|port| port.is_sequence) {
            return Err(ModelError::new_err(format!(
                "{:?} is a sequence, which only the Rust API can pass",
                port.name
            )));
        }
        let inner = Mutex::new(gpu_onnx::Session::new(&device.gpu, &model));
        Ok(Self { gpu: device.gpu.clone(), model, inner })
    }

    /// The inputs, the optional inputs and the outputs.
    fn ports(&self, py: Python<'_>) -> PyResult<Vec<Vec<PortFields>>> {
        let model = &self.model;
        [model.inputs(), model.optional_inputs(), model.outputs()]
            .into_iter()
            .map(|ports| fields_of(py, ports))
            .collect()
    }

    /// The outputs with the `wanted` indices.
    fn run(&self, py: Python<'_>, feeds: Vec<Feed<'_>>, wanted: Vec<usize>, on_device: bool) -> PyResult<Vec<Output>> {
        let mut values = Vec::new();
        for (name, element, shape, data) in &feeds {
            let Element::Scalar(data_type) = *element else {
                return Err(ArgumentError::new_err(format!("the input {name:?} has the dtype {}", element.descr())));
            };
            values.push((name.as_str(), self.value_of(name, data_type, shape, data)?));
        }
        let outputs = call_on(py, &self.gpu, || {
            let outputs =
                self.run_with(&Vec::from_iter(values.iter().map(|(name, value)| (*name, value))), on_device)?;
            let moved = |output: &Value| match output {
                Value::Host(tensor) if on_device => Ok(DeviceTensor::upload(&self.gpu, tensor)?.into()),
                Value::Device(tensor) if !on_device => Ok(tensor.to_host()?.into()),
                _ => Ok(output.clone()),
            };
            wanted.iter().filter_map(|&index| outputs.get(index)).map(moved).collect::<Outcome<Vec<Value>>>()
        })?;
        let output = |value: Value| {
            let (data_type, shape) = value.tensor_type().expect("a model with a sequence is refused");
            let (data_type, shape) = (data_type.numpy_name(), shape.to_vec());
            let data = match value {
                Value::Device(tensor) => Buffer::of_tensor(tensor).into_py_any(py)?,
                other => PyByteArray::new(py, other.to_host().map_err(crate::errors::Failure::from)?.bytes())
                    .into_py_any(py)?,
            };
            Ok((data_type, shape, data))
        };
        outputs.into_iter().map(output).collect()
    }
}
