//! One element of a tensor, for what the host computes.

use half::{bf16, f16};

use crate::DataType;

/// An element of any type. A bool is 0 or 1.
///
/// A `float32` is held as a double. Rounding a double's sum, product, quotient or root gives the float's own.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Number {
    Float(f64),
    Integer(i64),
}

impl Number {
    pub(crate) fn float(self) -> f64 {
        match self {
            Self::Float(x) => x,
            Self::Integer(x) => x as f64,
        }
    }

    pub(crate) fn single(self) -> f32 {
        match self {
            Self::Float(x) => x as f32,
            Self::Integer(x) => x as f32,
        }
    }

    pub(crate) fn integer(self) -> i64 {
        match self {
            Self::Float(x) => x as i64,
            Self::Integer(x) => x,
        }
    }

    /// Converts as `op::cast` does.
    pub(crate) fn cast(self, to: DataType) -> Self {
        let narrow = match self {
            Self::Float(x) => x as i32,
            Self::Integer(x) => x as i32,
        };
        Self::Integer(match to {
            DataType::F16 => return f16::from_f64(self.float()).to_f64().into(),
            DataType::BF16 => return bf16::from_f64(self.float()).to_f64().into(),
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
            DataType::F16 => f16::from_f64(self.float()).to_bits().into(),
            DataType::BF16 => bf16::from_f64(self.float()).to_bits().into(),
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
