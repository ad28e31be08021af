//! Tensors on the host.

use std::borrow::Cow;
use std::fmt;

use crate::error::{Checked, ensure};
use crate::number::Number;
use crate::{Error, Result};

/// Kernels index with 32-bit integers, and round lengths up to whole blocks.
pub(crate) const MAX_LEN: usize = (1 << 31) - (1 << 16);
pub(crate) const MAX_RANK: usize = 12;

/// A Rust type that a [`Tensor`] can hold.
pub trait Element: sealed::Plain {
    /// Its name in a model.
    const TYPE: DataType;
}

mod sealed {
    pub trait Plain: bytemuck::NoUninit + bytemuck::CheckedBitPattern {}
}

macro_rules! data_types {
    ($($variant:ident: $rust:ty, $name:literal, $cpp:literal, $code:literal;)*) => {
        /// The type of a tensor's elements. It displays as numpy's name for it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DataType {
            $(#[doc = concat!("`", stringify!($rust), "`.")] $variant,)*
        }

        impl DataType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The bytes of an element.
            pub fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }

            pub(crate) fn cpp_name(self) -> &'static str {
                match self { $(Self::$variant => $cpp,)* }
            }

            /// From `TensorProto.DataType`.
            pub(crate) fn from_code(code: i64) -> Checked<Self> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => Err(format!("the type {}", unsupported_name(code))),
                }
            }
        }

        impl fmt::Display for DataType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)* })
            }
        }

        $(impl sealed::Plain for $rust {}
        impl Element for $rust {
            const TYPE: DataType = DataType::$variant;
        })*
    };
}

data_types! {
    F32: f32, "float32", "float", 1;
    I64: i64, "int64", "Long", 7;
    I32: i32, "int32", "int", 6;
    I16: i16, "int16", "short", 5;
    I8: i8, "int8", "signed char", 3;
    U32: u32, "uint32", "unsigned", 12;
    U16: u16, "uint16", "unsigned short", 4;
    U8: u8, "uint8", "unsigned char", 2;
    Bool: bool, "bool", "bool", 9;
    F64: f64, "float64", "double", 11;
}

fn unsupported_name(code: i64) -> String {
    let known = [(8, "string"), (10, "float16"), (13, "uint64"), (16, "bfloat16")];
    known.iter().find(|known| known.0 == code).map_or_else(|| format!("number {code}"), |known| known.1.to_owned())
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
            tensor.bytes_mut().iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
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
        let stored = self.data_type.stored();
        if stored == self.data_type { Ok(Cow::Borrowed(self)) } else { self.cast(stored).map(Cow::Owned) }
    }
}

impl DataType {
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The type that it is stored as on a device, as `Stored` in `functions.cuh` has it.
    pub(crate) fn stored(self) -> Self {
        if self.size() < 4 { Self::I32 } else { self }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({} {:?})", self.data_type, self.shape)
    }
}
