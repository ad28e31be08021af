//! One element of a tensor, for what the host computes.

use gpu_algo::strided::Size;
use half::{bf16, f16};

use crate::DataType;

/// An element of any type. A bool is 0 or 1, and a `uint64` is held by its bits.
///
/// A `float32` is held as a double. Rounding a double's sum, product, quotient or root gives the float's own.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Number {
    Float(f64),
    Integer(i64),
    /// An integer that changes from run to run. Asking for its value makes the plan require that value.
    Varying(Size),
}

impl Number {
    /// The element that these bytes start with.
    pub(crate) fn read(data_type: DataType, bytes: &[u8]) -> Self {
        let word = bytes[..data_type.size()].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        match data_type {
            DataType::F16 => f16::from_bits(word as u16).to_f32().into(),
            DataType::BF16 => bf16::from_bits(word as u16).to_f32().into(),
            DataType::F32 => f32::from_bits(word as u32).into(),
            DataType::F64 => f64::from_bits(word).into(),
            _ => Self::Integer(word as i64).cast(data_type),
        }
    }

    /// Casts it to a type, and puts it in the bytes of one element.
    pub(crate) fn write(self, data_type: DataType, element: &mut [u8]) {
        element.copy_from_slice(&self.bits(data_type).to_le_bytes()[..data_type.size()]);
    }

    pub(crate) fn size(self) -> Size {
        if let Self::Varying(size) = self { size } else { self.integer().into() }
    }

    pub(crate) fn float(self) -> f64 {
        match self {
            Self::Float(x) => x,
            _ => self.integer() as f64,
        }
    }

    pub(crate) fn single(self) -> f32 {
        match self {
            Self::Float(x) => x as f32,
            _ => self.integer() as f32,
        }
    }

    pub(crate) fn integer(self) -> i64 {
        match self {
            Self::Float(x) => x as i64,
            Self::Integer(x) => x,
            Self::Varying(size) => size.pin(),
        }
    }

    /// Converts as `op::cast` does.
    pub(crate) fn cast(self, to: DataType) -> Self {
        if let Self::Varying(size) = self {
            match to {
                DataType::I64 => return self,
                DataType::I32 if size.is_within(i32::MIN, i32::MAX) => return self,
                DataType::U32 if size.is_within(0, i64::from(u32::MAX)) => return self,
                DataType::Bool => return (size != 0).into(),
                _ => {}
            }
        }
        let narrow = match self {
            Self::Float(x) => x as i32,
            _ => self.integer() as i32,
        };
        Self::Integer(match to {
            DataType::F16 => return f16::from_f32(self.single()).to_f64().into(),
            DataType::BF16 => return bf16::from_f32(self.single()).to_f64().into(),
            DataType::F32 => return self.single().into(),
            DataType::F64 => return self.float().into(),
            DataType::Bool => (self.float() != 0.0).into(),
            DataType::U32 => (self.integer() as u32).into(),
            DataType::I32 => narrow.into(),
            DataType::I16 => (narrow as i16).into(),
            DataType::U16 => (narrow as u16).into(),
            DataType::I8 => (narrow as i8).into(),
            DataType::U8 => (narrow as u8).into(),
            _ => self.integer(),
        })
    }

    /// Its bits as a type, of which a narrow one takes the lowest.
    pub(crate) fn bits(self, data_type: DataType) -> u64 {
        match data_type {
            DataType::F16 => f16::from_f32(self.single()).to_bits().into(),
            DataType::BF16 => bf16::from_f32(self.single()).to_bits().into(),
            DataType::F32 => self.single().to_bits().into(),
            DataType::F64 => self.float().to_bits(),
            _ => self.cast(data_type).integer() as u64,
        }
    }
}

impl From<f32> for Number {
    fn from(x: f32) -> Self {
        Self::Float(x.into())
    }
}

impl From<f64> for Number {
    fn from(x: f64) -> Self {
        Self::Float(x)
    }
}

impl From<i64> for Number {
    fn from(x: i64) -> Self {
        Self::Integer(x)
    }
}

impl From<i32> for Number {
    fn from(x: i32) -> Self {
        Self::Integer(x.into())
    }
}

impl From<bool> for Number {
    fn from(x: bool) -> Self {
        Self::Integer(x.into())
    }
}

impl From<Size> for Number {
    fn from(size: Size) -> Self {
        size.fixed().map_or(Self::Varying(size), Self::Integer)
    }
}
