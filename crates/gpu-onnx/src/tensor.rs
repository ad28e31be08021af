//! Tensors on the host.

use std::borrow::Cow;
use std::fmt;

pub(crate) use gpu_algo::strided::MAX_LEN;
use gpu_algo::strided::in_memory;
use gpu_core::HasScalarType;
use half::{bf16, f16};

use crate::error::{Checked, ensure};
use crate::number::Number;
use crate::{DataType, Error, Result};

pub(crate) const MAX_RANK: usize = 12;

/// A Rust type that a [`Tensor`] can hold.
pub trait Element: HasScalarType + bytemuck::NoUninit + bytemuck::CheckedBitPattern {}

impl<T: HasScalarType + bytemuck::NoUninit + bytemuck::CheckedBitPattern> Element for T {}

/// The type that `TensorProto.DataType` has this number for, if a model may use it.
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
        10 => unsupported("float16"),
        11 => Ok(DataType::F64),
        12 => Ok(DataType::U32),
        13 => unsupported("uint64"),
        16 => unsupported("bfloat16"),
        _ => unsupported(&format!("number {code}")),
    }
}

/// The elements of a shape that is within the limits. Empty axes do not excuse the others, whose strides must fit.
pub(crate) fn checked_len(shape: &[usize]) -> Checked<usize> {
    ensure!(shape.len() <= MAX_RANK, "a tensor of {} axes is over the limit of {MAX_RANK}", shape.len());
    let span = shape.iter().try_fold(1usize, |span, &size| span.checked_mul(size.max(1)));
    ensure!(span.is_some_and(|span| span <= MAX_LEN), "the shape {shape:?} is over the limit of {MAX_LEN} elements");
    Ok(shape.iter().product())
}

/// An array on the host, in row-major order.
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor {
    data_type: DataType,
    shape: Vec<usize>,
    /// The elements, aligned for any type.
    words: Vec<u64>,
}

impl Tensor {
    /// Copies `values`, which has as many elements as the shape.
    pub fn new<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        Self::from_bytes(T::TYPE, shape, bytemuck::cast_slice(values))
    }

    /// Copies little-endian elements. A bool is true if its byte is not 0.
    pub fn from_bytes(data_type: DataType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        let wanted = checked_len(shape).map_err(Error::Input)?.saturating_mul(data_type.size());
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
        let bytes = checked_len(shape).map_err(Error::Input)?.saturating_mul(data_type.size());
        let words = bytemuck::allocation::try_zeroed_vec(bytes.div_ceil(8));
        Ok(Self { data_type, shape: shape.to_vec(), words: words.or(Err(gpu_core::Error::OutOfMemory { bytes }))? })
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
        &bytemuck::cast_slice(&self.words)[..self.len() * self.data_type.size()]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let bytes = self.len() * self.data_type.size();
        &mut bytemuck::cast_slice_mut(&mut self.words)[..bytes]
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
            element.copy_from_slice(&number.bits(data_type).to_le_bytes()[..data_type.size()]);
        }
        Ok(tensor)
    }

    pub(crate) fn get(&self, index: usize) -> Number {
        let bits = self.data_type.size() * 8;
        let word = self.words[index / (64 / bits)] >> (index % (64 / bits) * bits);
        match self.data_type {
            DataType::F16 => f16::from_bits(word as u16).to_f32().into(),
            DataType::BF16 => bf16::from_bits(word as u16).to_f32().into(),
            DataType::F32 => f32::from_bits(word as u32).into(),
            DataType::F64 => f64::from_bits(word).into(),
            DataType::Bool => Number::Integer(word as i64 & 1),
            data_type => Number::Integer(word as i64).cast(data_type),
        }
    }

    pub(crate) fn cast(&self, data_type: DataType) -> Checked<Self> {
        Self::collect(data_type, &self.shape, (0..self.len()).map(|index| self.get(index)))
    }

    /// Its elements as a device holds them.
    pub(crate) fn as_stored(&self) -> Checked<Cow<'_, Self>> {
        let stored = in_memory(self.data_type);
        if stored == self.data_type { Ok(Cow::Borrowed(self)) } else { self.cast(stored).map(Cow::Owned) }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({} {:?})", self.data_type, self.shape)
    }
}
