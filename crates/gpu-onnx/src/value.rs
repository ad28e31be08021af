//! What a run takes and gives when its tensors stay on the device.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use gpu_core::{Gpu, GpuBuffer};

use crate::tensor::checked_count;
use crate::{DataType, Element, Error, Result, Tensor};

/// An input or an output of [`Session::run_values`](crate::Session::run_values). Clones share the elements.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Value {
    /// A tensor on the host. An output is one if the host could work it out, as a shape is.
    Host(Tensor),
    /// A tensor on the session's device.
    Device(DeviceTensor),
    /// A list of tensors.
    Sequence(Vec<Value>),
}

/// An array on a device. No run changes its elements, and clones share them.
#[derive(Clone)]
pub struct DeviceTensor {
    pub(crate) buffer: GpuBuffer,
    pub(crate) data_type: DataType,
    pub(crate) shape: Vec<usize>,
    /// Where it lies in the buffer, unless that is in row-major order from the start.
    pub(crate) rows: Option<Rows>,
    /// If its rows have room to grow.
    pub(crate) claim: Option<Arc<Claim>>,
}

/// A tensor as a matrix: a row for each place of the axes before `axis`. All counts are in elements.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) axis: usize,
    pub(crate) offset: usize,
    /// From the start of one row to that of the next.
    pub(crate) pitch: usize,
}

/// Says that a tensor uses the start of each row of a buffer that may hold longer ones.
pub(crate) struct Claim {
    /// Its size along the axis that grows.
    len: usize,
    /// The size that the buffer has room for.
    pub(crate) capacity: usize,
    all: Arc<Mutex<Vec<Weak<Claim>>>>,
}

impl Claim {
    /// The first claim on a buffer.
    pub(crate) fn new(len: usize, capacity: usize) -> Arc<Self> {
        Arc::new_cyclic(|own| Self { len, capacity, all: Arc::new(Mutex::new(vec![own.clone()])) })
    }

    /// A longer claim, if there is room and no other tensor uses what it adds.
    pub(crate) fn extended(&self, len: usize) -> Option<Arc<Self>> {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        // Each claim is at least as long as those before it, so only the last that lives can be in the way.
        while all.pop_if(|claim| claim.strong_count() == 0).is_some() {}
        if len > self.capacity || all.last().and_then(Weak::upgrade).is_some_and(|last| last.len > self.len) {
            return None;
        }
        let claim = Arc::new(Self { len, capacity: self.capacity, all: self.all.clone() });
        all.push(Arc::downgrade(&claim));
        Some(claim)
    }
}

/// The size of a buffer for some bytes: whole words, and never none, since WebGPU would compile a kernel anew for that.
pub(crate) fn padded(bytes: usize) -> usize {
    bytes.max(1).saturating_add(3) & !3
}

pub(crate) fn allocate(gpu: &Gpu, bytes: usize) -> Result<GpuBuffer> {
    Ok(gpu.default_stream().scratch(padded(bytes))?)
}

pub(crate) fn upload(gpu: &Gpu, bytes: &[u8]) -> Result<GpuBuffer> {
    if !bytes.is_empty() && bytes.len().is_multiple_of(4) {
        return Ok(gpu.upload(bytes)?);
    }
    let mut words = bytes.to_vec();
    words.resize(padded(bytes.len()), 0);
    Ok(gpu.upload(&words)?)
}

impl DeviceTensor {
    /// Copies a tensor to a device.
    pub fn upload(gpu: &Gpu, tensor: &Tensor) -> Result<Self> {
        Ok(Self::dense(upload(gpu, tensor.bytes())?, tensor.data_type(), tensor.shape().to_vec()))
    }

    /// Copies a buffer's elements, of which there are as many as the shape has, within its device.
    pub fn copy_of<T: Element + bytemuck::Pod>(elements: &GpuBuffer<T>, shape: &[usize]) -> Result<Self> {
        Self::copy_of_bytes(T::TYPE, shape, &elements.bytes())
    }

    /// Does the same for elements whose type is known only at run time.
    pub fn copy_of_bytes(data_type: DataType, shape: &[usize], bytes: &GpuBuffer) -> Result<Self> {
        let needed = checked_count(shape).map_err(Error::Input)? * data_type.size();
        if needed != bytes.len() {
            let problem = format!("{data_type} of shape {shape:?} takes {needed} bytes, but there are {}", bytes.len());
            return Err(Error::Input(problem));
        }
        let buffer = allocate(bytes.gpu(), needed)?;
        buffer.slice(..needed)?.copy_from(bytes)?;
        Ok(Self::dense(buffer, data_type, shape.to_vec()))
    }

    pub(crate) fn dense(buffer: GpuBuffer, data_type: DataType, shape: Vec<usize>) -> Self {
        Self { buffer, data_type, shape, rows: None, claim: None }
    }

    /// The type of its elements.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements in row-major order, for kernels to read, if `T` is their type.
    ///
    /// A cache that grows in place has gaps between its rows, and is an error here. [`Self::to_host`] reads any tensor.
    pub fn buffer<T: Element + bytemuck::Pod>(&self) -> Result<GpuBuffer<T>> {
        if T::TYPE != self.data_type {
            return Err(Error::Input(format!("the tensor holds {}, not {}", self.data_type, T::TYPE)));
        }
        let bytes = self.bytes().ok_or_else(|| Error::Input("the tensor has gaps between its rows".to_owned()))?;
        Ok(bytes.cast()?)
    }

    /// Its elements' bytes in row-major order, for kernels to read, unless it has gaps between its rows.
    pub fn bytes(&self) -> Option<GpuBuffer> {
        Some(self.span()).filter(|span| span.len() == self.len() * self.data_type.size())
    }

    /// The device that holds it.
    pub fn gpu(&self) -> &Gpu {
        self.buffer.gpu()
    }

    /// Copies it to the host, once the run that makes it is done.
    #[cfg(not(target_family = "wasm"))]
    pub fn to_host(&self) -> Result<Tensor> {
        self.read_into(|_| None)
    }

    /// The same, into the memory that `lend` gives for so many bytes, if it gives any.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn read_into(&self, lend: impl FnOnce(usize) -> Option<crate::shelf::Words>) -> Result<Tensor> {
        let span = self.span();
        if span.byte_len() != self.len() * self.data_type.size() {
            return self.without_gaps(&span.to_vec()?);
        }
        let mut tensor = match lend(span.byte_len()) {
            Some(words) => Tensor::over(words, self.data_type, &self.shape),
            None => Tensor::zeros(self.data_type, &self.shape)?,
        };
        span.read(tensor.bytes_mut())?;
        Ok(tensor)
    }

    /// Does the same without blocking.
    pub async fn to_host_async(&self) -> Result<Tensor> {
        self.without_gaps(&self.span().to_vec_async().await?)
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of rows before an axis, and the elements of each.
    pub(crate) fn matrix(&self, axis: usize) -> [usize; 2] {
        [&self.shape[..axis], &self.shape[axis..]].map(|sizes| sizes.iter().product())
    }

    /// Where it lies as rows before an axis, unless it has gaps within those.
    pub(crate) fn rows_before(&self, axis: usize) -> Option<Rows> {
        let dense = Rows { axis, offset: 0, pitch: self.matrix(axis)[1] };
        self.rows.map_or(Some(dense), |rows| (rows.axis == axis).then_some(rows))
    }

    /// The bytes from its first element to its last.
    fn span(&self) -> GpuBuffer {
        let elements = match self.rows {
            Some(Rows { axis, offset, pitch }) if self.len() > 0 => {
                let [rows, row_len] = self.matrix(axis);
                offset..offset + (rows - 1) * pitch + row_len
            }
            _ => 0..self.len(),
        };
        let size = self.data_type.size();
        self.buffer.slice(elements.start * size..elements.end * size).expect("a tensor lies inside its buffer")
    }

    fn without_gaps(&self, span: &[u8]) -> Result<Tensor> {
        let Some(rows) = self.rows.filter(|_| self.len() > 0) else {
            return Tensor::from_bytes(self.data_type, &self.shape, span);
        };
        let mut tensor = Tensor::zeros(self.data_type, &self.shape)?;
        let row_bytes = self.matrix(rows.axis)[1] * self.data_type.size();
        for (row, padded) in
            tensor.bytes_mut().chunks_mut(row_bytes).zip(span.chunks(rows.pitch * self.data_type.size()))
        {
            row.copy_from_slice(&padded[..row_bytes]);
        }
        Ok(tensor)
    }
}

impl Value {
    /// The type and the shape of a tensor, or `None` for a sequence.
    pub fn tensor_type(&self) -> Option<(DataType, &[usize])> {
        match self {
            Self::Host(tensor) => Some((tensor.data_type(), tensor.shape())),
            Self::Device(tensor) => Some((tensor.data_type, &tensor.shape)),
            Self::Sequence(_) => None,
        }
    }

    /// A tensor's elements on the host, wherever it is.
    #[cfg(not(target_family = "wasm"))]
    pub fn to_host(&self) -> Result<Tensor> {
        match self {
            Self::Host(tensor) => Ok(tensor.clone()),
            Self::Device(tensor) => tensor.to_host(),
            Self::Sequence(_) => Err(no_tensor()),
        }
    }

    /// Does the same without blocking.
    pub async fn to_host_async(&self) -> Result<Tensor> {
        match self {
            Self::Host(tensor) => Ok(tensor.clone()),
            Self::Device(tensor) => tensor.to_host_async().await,
            Self::Sequence(_) => Err(no_tensor()),
        }
    }

    pub(crate) fn to_device(&self, gpu: &Gpu) -> Result<DeviceTensor> {
        match self {
            Self::Host(tensor) => DeviceTensor::upload(gpu, tensor),
            Self::Device(tensor) => Ok(tensor.clone()),
            Self::Sequence(_) => Err(no_tensor()),
        }
    }
}

fn no_tensor() -> Error {
    Error::Input("a sequence is not supported where one tensor is wanted; only `run_values` gives sequences".to_owned())
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self::Host(tensor)
    }
}

impl From<DeviceTensor> for Value {
    fn from(tensor: DeviceTensor) -> Self {
        Self::Device(tensor)
    }
}

impl fmt::Debug for DeviceTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceTensor({} {:?})", self.data_type, self.shape)
    }
}
