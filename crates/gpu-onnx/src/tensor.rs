//! Tensors on the host.

use std::fmt;
use std::sync::Arc;

pub(crate) use gpu_algo::strided::MAX_LEN;
use gpu_algo::strided::Size;
use gpu_core::HasScalarType;

use crate::error::{Checked, ensure};
use crate::number::Number;
use crate::shelf::Words;
use crate::{DataType, Error, Result};

pub(crate) const MAX_RANK: usize = 12;

/// A Rust type that a [`Tensor`] can hold.
pub trait Element: HasScalarType + bytemuck::NoUninit + bytemuck::CheckedBitPattern {}

impl<T: HasScalarType + bytemuck::NoUninit + bytemuck::CheckedBitPattern> Element for T {}

/// The 8-bit type of the 4-bit integers that `TensorProto.DataType` has this number for, if it is one of those.
pub(crate) fn nibble_type_of(code: i64) -> Option<DataType> {
    match code {
        21 => Some(DataType::U8),
        22 => Some(DataType::I8),
        _ => None,
    }
}

/// The type that `TensorProto.DataType` has this number for, if any tensor may have it.
pub(crate) fn data_type_of(code: i64) -> Checked<DataType> {
    let unsupported = |name: &str| Err(format!("the type {name}"));
    match code {
        1 => Ok(DataType::F32),
        2 => Ok(DataType::U8),
        3 => Ok(DataType::I8),
        4 => Ok(DataType::U16),
        5 => Ok(DataType::I16),
        6 => Ok(DataType::I32),
        7 => Ok(DataType::I64),
        8 => unsupported("string"),
        9 => Ok(DataType::Bool),
        10 => Ok(DataType::F16),
        11 => Ok(DataType::F64),
        12 => Ok(DataType::U32),
        13 => Ok(DataType::U64),
        14 | 15 => unsupported("complex"),
        16 => Ok(DataType::BF16),
        17..=20 | 24 => unsupported("float8"),
        21 | 22 => unsupported("of 4-bit integers, other than for weights"),
        23 => unsupported("float4"),
        25 | 26 => unsupported("of 2-bit integers"),
        _ => unsupported(&format!("number {code}")),
    }
}

/// The elements of a shape that is within the limits. Empty axes do not excuse the others, whose strides must fit.
pub(crate) fn checked_count(shape: &[usize]) -> Checked<usize> {
    ensure!(shape.len() <= MAX_RANK, "a tensor of {} axes is over the limit of {MAX_RANK}", shape.len());
    let span = shape.iter().try_fold(1usize, |span, &size| span.checked_mul(size.max(1)));
    ensure!(span.is_some_and(|span| span <= MAX_LEN), "the shape {shape:?} is over the limit of {MAX_LEN} elements");
    Ok(shape.iter().product())
}

/// The same for a shape that is being planned, which then has to stay within the limits in every run.
pub(crate) fn checked_len(shape: &[Size]) -> Checked<Size> {
    ensure!(shape.iter().all(|&size| size >= 0), "the shape {shape:?} has a negative size");
    checked_count(&Vec::from_iter(shape.iter().map(|size| size.now().try_into().unwrap_or(usize::MAX))))?;
    let len: Size = shape.iter().product();
    ensure!(len <= MAX_LEN, "the shape {shape:?} is over the limit of {MAX_LEN} elements");
    Ok(len)
}

/// A shape's values, which the plan then requires of every run.
pub(crate) fn pinned(shape: &[Size]) -> Vec<usize> {
    shape.iter().map(|size| size.pin() as usize).collect()
}

/// A shape that is the same in every run.
pub(crate) fn fixed(shape: &[usize]) -> Vec<Size> {
    shape.iter().map(|&size| size.into()).collect()
}

/// An array on the host, in row-major order. Clones share the elements.
#[derive(Clone)]
pub struct Tensor {
    data_type: DataType,
    shape: Vec<usize>,
    words: Arc<Words>,
}

impl Tensor {
    /// Copies `values`, which has as many elements as the shape.
    pub fn new<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        Self::from_bytes(T::TYPE, shape, bytemuck::cast_slice(values))
    }

    /// Copies little-endian elements. A bool is true if its byte is not 0.
    pub fn from_bytes(data_type: DataType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        let wanted = checked_count(shape).map_err(Error::Input)?.saturating_mul(data_type.size());
        if bytes.len() != wanted {
            let problem = format!("{data_type} of shape {shape:?} takes {wanted} bytes, but there are {}", bytes.len());
            return Err(Error::Input(problem));
        }
        let mut tensor = Self::zeros(data_type, shape)?;
        tensor.bytes_mut().copy_from_slice(bytes);
        if data_type == DataType::Bool {
            for byte in tensor.bytes_mut().iter_mut() {
                *byte = u8::from(*byte != 0);
            }
        }
        Ok(tensor)
    }

    /// A tensor of zeros.
    pub fn zeros(data_type: DataType, shape: &[usize]) -> Result<Self> {
        let bytes = checked_count(shape).map_err(Error::Input)?.saturating_mul(data_type.size());
        let words = bytemuck::allocation::try_zeroed_vec(bytes.div_ceil(8));
        Ok(Self::over(words.or(Err(gpu_core::Error::OutOfMemory { bytes }))?.into(), data_type, shape))
    }

    /// The words have room for the elements.
    pub(crate) fn over(words: Words, data_type: DataType, shape: &[usize]) -> Self {
        Self { data_type, shape: shape.to_vec(), words: Arc::new(words) }
    }

    /// The type of its elements.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its elements, if `T` is their type.
    pub fn values<T: Element>(&self) -> Result<&[T]> {
        let wrong = || Error::Input(format!("the tensor holds {}, not {}", self.data_type, T::TYPE));
        bytemuck::checked::try_cast_slice(self.bytes()).ok().filter(|_| T::TYPE == self.data_type).ok_or_else(wrong)
    }

    /// Its elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words.buffer)[..self.len() * self.data_type.size()]
    }

    /// A copy with each element converted as ONNX's `Cast` does.
    pub fn cast(&self, data_type: DataType) -> Result<Self> {
        Self::collect(data_type, &self.shape, (0..self.len()).map(|index| self.get(index))).map_err(Error::Input)
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let bytes = self.len() * self.data_type.size();
        &mut bytemuck::cast_slice_mut(&mut Arc::make_mut(&mut self.words).buffer)[..bytes]
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Casts each number to the type.
    pub(crate) fn collect(
        data_type: DataType,
        shape: &[usize],
        numbers: impl IntoIterator<Item = Number>,
    ) -> Checked<Self> {
        let mut tensor = Self::zeros(data_type, shape).map_err(|error| error.to_string())?;
        for (element, number) in tensor.bytes_mut().chunks_exact_mut(data_type.size()).zip(numbers) {
            number.write(data_type, element);
        }
        Ok(tensor)
    }

    pub(crate) fn get(&self, index: usize) -> Number {
        Number::read(self.data_type, &self.bytes()[index * self.data_type.size()..])
    }

    /// The same elements under a shape with as many.
    pub(crate) fn with_shape(self, shape: Vec<usize>) -> Self {
        Self { shape, ..self }
    }
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        (self.data_type, &self.shape, self.bytes()) == (other.data_type, &other.shape, other.bytes())
    }
}

impl Eq for Tensor {}

// A tensor's elements never change once it is shared, so a panic cannot leave them half written.
impl std::panic::UnwindSafe for Tensor {}
impl std::panic::RefUnwindSafe for Tensor {}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({} {:?})", self.data_type, self.shape)
    }
}
