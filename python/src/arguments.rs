//! Converts Python's values by a kernel's signature.

use std::sync::PoisonError;

use gpu::half::{bf16, f16};
use gpu::{ByValue, Dim3, GpuBuffer, KernelArg, Kind, Null, Param, ScalarType, Type};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyTuple};

use crate::buffer::{Buffer, Element};
use crate::code::Kernel;
use crate::errors::{ArgumentError, Error, exception};
use crate::texture::Texture;
use gpu::inspect::Parts;

enum Argument {
    Memory(GpuBuffer),
    Null,
    /// A little-endian number, and its size.
    Number([u8; 8], usize),
    Struct(Vec<u8>),
    /// A struct with the address of this memory in it.
    Accessor(Vec<u8>, #[expect(dead_code, reason = "it only keeps the memory")] GpuBuffer),
    Texture(Py<Texture>),
}

pub struct Arguments {
    converted: Vec<Argument>,
    /// Whether another library may use any of the memory.
    pub is_any_shared: bool,
}

/// One to three sizes, given as a tuple, a list or one integer.
pub fn dimensions(what: &str, given: &Bound<'_, PyAny>) -> PyResult<Dim3> {
    let read = || {
        if given.is_instance_of::<PyInt>() {
            return Some(given.extract::<u32>().ok()?.into());
        }
        let mut sizes = [1; 3];
        match given.cast::<PyTuple>() {
            Ok(tuple) if (1..=3).contains(&tuple.len()) => {
                for (size, item) in sizes.iter_mut().zip(tuple.iter_borrowed()) {
                    *size = item.extract().ok()?;
                }
            }
            _ => {
                let listed = given.extract::<Vec<u32>>().or_else(|_| given.extract().map(|size| vec![size])).ok()?;
                sizes.get_mut(..listed.len()).filter(|sizes| !sizes.is_empty())?.copy_from_slice(&listed);
            }
        }
        Some(Dim3::from(sizes))
    };
    read().ok_or_else(|| {
        ArgumentError::new_err(format!("{what} is {given:?}, not one to three integers from 0 to 2**32 - 1"))
    })
}

impl Arguments {
    pub fn convert(kernel: &Kernel, device: &Bound<'_, PyAny>, given: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let py = device.py();
        let signature = kernel.inner.signature().map_err(exception)?;
        let params = signature.params();
        let name = || kernel.inner.name().to_owned();
        if params.len() != given.len() {
            let signature = signature.to_string();
            let (expected, given) = (params.len(), given.len());
            return Err(exception(gpu::Error::ArgumentCount { kernel: name(), signature, expected, given }));
        }
        let mut arguments = Self { converted: Vec::with_capacity(params.len()), is_any_shared: false };
        for (index, (param, value)) in params.iter().zip(given.iter_borrowed()).enumerate() {
            let converter = Converter { kernel, index, param };
            let converted = converter.convert(device, &value, &mut arguments.is_any_shared);
            arguments.converted.push(converted.map_err(|error| {
                if !error.is_instance_of::<Error>(py) {
                    return error;
                }
                let problem = error.value(py).to_string();
                exception(gpu::Error::Argument { kernel: name(), param: param.name.clone(), problem })
            })?);
        }
        Ok(arguments)
    }

    pub fn pass_to<T>(&self, launch: impl FnOnce(&[&dyn KernelArg]) -> T) -> T {
        let values = Vec::from_iter(self.converted.iter().map(|argument| match argument {
            Argument::Number(bytes, size) => ByValue(&bytes[..*size]),
            Argument::Struct(bytes) | Argument::Accessor(bytes, _) => ByValue(bytes),
            Argument::Memory(_) | Argument::Null | Argument::Texture(_) => ByValue(&[]),
        }));
        launch(&Vec::from_iter(self.converted.iter().zip(&values).map(|(argument, value)| match argument {
            Argument::Memory(memory) => memory as &dyn KernelArg,
            Argument::Null => &Null,
            Argument::Texture(texture) => texture.get().as_argument(),
            _ => value,
        })))
    }
}

struct Converter<'a> {
    kernel: &'a Kernel,
    index: usize,
    param: &'a Param,
}

impl Converter<'_> {
    fn convert(
        &self,
        device: &Bound<'_, PyAny>,
        value: &Bound<'_, PyAny>,
        is_any_shared: &mut bool,
    ) -> PyResult<Argument> {
        let py = value.py();
        // A texture's handle points at a struct, or on CUDA is a number.
        let takes = self.param.pointee.unwrap_or(self.param.ty);
        let may_be_texture = takes.kind == Kind::Aggregate || (takes.size == 8 && !value.is_instance_of::<PyInt>());
        if may_be_texture && let Some(texture) = value.getattr_opt(intern!(py, "_native_texture"))? {
            return Ok(Argument::Texture(texture.cast_into::<Texture>()?.unbind()));
        }
        match self.param.pointee {
            Some(_) if value.is_none() => Ok(Argument::Null),
            Some(pointee) => self.pointer(pointee, device, value, is_any_shared),
            None if takes.kind == Kind::Aggregate && value.hasattr(intern!(py, "__dlpack__"))? => {
                self.accessor(device, value, is_any_shared)?.map_or_else(|| self.record(value), Ok)
            }
            None => self.value(value),
        }
    }

    /// Gives `None` unless the parameter is one of PyTorch's packed accessors.
    fn accessor(
        &self,
        device: &Bound<'_, PyAny>,
        value: &Bound<'_, PyAny>,
        is_any_shared: &mut bool,
    ) -> PyResult<Option<Argument>> {
        static FILL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = value.py();
        let layout =
            self.kernel.layout(self.index).filter(|layout| layout.name.contains("GenericPackedTensorAccessor<"));
        let Some(Parts::Struct(members)) = layout.map(|layout| &layout.parts) else { return Ok(None) };
        let [data, sizes, _] = &members[..] else { return Ok(None) };
        let Parts::Array(index, rank) = &sizes.layout.parts else { return Ok(None) };

        let fill = FILL.import(py, "gpu_rt._accessor", "accessor_for_kernel")?;
        let (buffer, shape): (Py<Buffer>, Vec<u8>) =
            fill.call1((device, value, &data.layout.name, rank, index.ty.size))?.extract()?;
        let memory = buffer.get().memory(py)?.clone();
        *is_any_shared |= buffer.get().is_shared();
        if memory.gpu() != self.kernel.inner.module().gpu() {
            return Err(ArgumentError::new_err("the array belongs to another device"));
        }
        let mut bytes = memory.address().map_err(exception)?.to_le_bytes().to_vec();
        bytes.extend(shape);
        Ok(Some(Argument::Accessor(bytes, memory)))
    }

    fn pointer(
        &self,
        pointee: Type,
        device: &Bound<'_, PyAny>,
        value: &Bound<'_, PyAny>,
        is_any_shared: &mut bool,
    ) -> PyResult<Argument> {
        static BORROW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = value.py();
        let own = value.getattr_opt(intern!(py, "_native_buffer"))?;
        let buffer = match own {
            Some(buffer) => buffer,
            None => BORROW.import(py, "gpu_rt._exchange", "buffer_for_kernel")?.call1((device, value))?,
        };
        let buffer = buffer.cast::<Buffer>()?.get();
        self.check_element(py, &buffer.element, pointee)?;
        if buffer.is_const && !pointee.is_const {
            return Err(ArgumentError::new_err(format!(
                "the array is read-only, but this is {}",
                self.param.type_name()
            )));
        }
        *is_any_shared |= buffer.is_shared();
        Ok(Argument::Memory(buffer.memory(py)?.clone()))
    }

    fn value(&self, value: &Bound<'_, PyAny>) -> PyResult<Argument> {
        let Type { kind, size, .. } = self.param.ty;
        let bits = match kind {
            Kind::Bool => value.extract::<bool>().ok().map(u64::from).or_else(|| integer(value, 0, 1)),
            Kind::Signed if size <= 8 => integer(value, -1 << (8 * size - 1), (1 << (8 * size - 1)) - 1),
            Kind::Unsigned if size <= 8 => integer(value, 0, (1 << (8 * size)) - 1),
            Kind::Float | Kind::BFloat => float(value, kind, size),
            _ => return self.record(value),
        };
        let wrong = || ArgumentError::new_err(format!("{} cannot hold {value:?}", self.param.type_name()));
        Ok(Argument::Number(bits.ok_or_else(wrong)?.to_le_bytes(), size))
    }

    fn record(&self, value: &Bound<'_, PyAny>) -> PyResult<Argument> {
        static BYTES_OF: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = value.py();
        let ty = self.param.ty;
        let found = BYTES_OF.import(py, "gpu_rt._exchange", "bytes_for_kernel")?.call1((value, ty.size))?;
        let (bytes, element): (Vec<u8>, Element) = found.extract()?;
        self.check_element(py, &element, ty)?;
        if bytes.len() != ty.size {
            let problem =
                format!("{} has {} bytes, but the value has {}", self.param.type_name(), ty.size, bytes.len());
            return Err(ArgumentError::new_err(problem));
        }
        Ok(Argument::Struct(bytes))
    }

    /// Holds a dtype to the rules that the `gpu` command has for `.npy` files.
    fn check_element(&self, py: Python<'_>, element: &Element, ty: Type) -> PyResult<()> {
        if ty.scalar().is_some_and(|scalar| *element == Element::Scalar(scalar)) {
            return Ok(());
        }
        // A file cannot name this type, so those rules would take it for any 16 bits.
        if *element == Element::Scalar(ScalarType::BF16) && ty.kind == Kind::Float {
            return Err(ArgumentError::new_err(format!(
                "the array holds bfloat16, but this is {}",
                self.param.type_name()
            )));
        }
        let accepted = || self.kernel.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (self.index, element.clone());
        if accepted().contains(&key) {
            return Ok(());
        }
        let describe = || self.kernel.layout(self.index).cloned();
        let verdict = crate::calls::call(py, || Ok(gpu_cli::check_dtype(&element.descr(), ty, &describe)))?;
        verdict.map_err(|problem| ArgumentError::new_err(format!("{problem:#}")))?;
        accepted().insert(key);
        Ok(())
    }
}

/// The bits of an integer that is within a range. A float is none.
fn integer(value: &Bound<'_, PyAny>, least: i128, most: i128) -> Option<u64> {
    let number = value.extract::<i64>().map(i128::from).or_else(|_| value.extract::<u64>().map(i128::from)).ok()?;
    (least..=most).contains(&number).then_some(number as u64)
}

/// The bits of the nearest float, unless a finite number is too large for its type.
fn float(value: &Bound<'_, PyAny>, kind: Kind, size: usize) -> Option<u64> {
    // numpy would drop a complex number's imaginary part.
    let is_complex = || value.getattr(intern!(value.py(), "imag")).is_ok_and(|part| part.is_truthy().unwrap_or(true));
    if !value.is_instance_of::<PyFloat>() && is_complex() {
        return None;
    }
    let number: f64 = value.extract().ok()?;
    let (bits, is_finite) = match (kind, size) {
        (Kind::BFloat, _) => (bf16::from_f64(number).to_bits().into(), bf16::from_f64(number).is_finite()),
        (_, 2) => (f16::from_f64(number).to_bits().into(), f16::from_f64(number).is_finite()),
        (_, 4) => ((number as f32).to_bits().into(), (number as f32).is_finite()),
        _ => (number.to_bits(), number.is_finite()),
    };
    (is_finite == number.is_finite()).then_some(bits)
}
