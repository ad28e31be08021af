//! Arithmetic on single values that stay on the device. A scalar is any buffer of one element.

use bytemuck::Pod;
use gpu_source::{Error, HasScalarType, Result};

use super::GpuBuffer;
use crate::memory::Span;

/// A type that a device can calculate with: `u32`, `i32`, `u64`, `i64`, `f32` or `f64`.
///
/// A WebGPU device with no doubles refuses `f64`.
pub trait Scalar: Pod + HasScalarType + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl Scalar for $ty {}
        impl sealed::Sealed for $ty {}
    )*};
}

scalars!(u32, i32, u64, i64, f32, f64);

/// What [`Stream::calculate`](super::Stream::calculate) does with two scalars. Integers wrap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product.
    Mul,
    /// The quotient. An integer's is rounded towards zero, and is 0 if the divisor is.
    Div,
    /// The lesser, or the one that is not NaN. Of two flags, whether both hold.
    Min,
    /// The greater, or the one that is not NaN. Of two flags, whether either holds.
    Max,
}

/// What [`Stream::compare`](super::Stream::compare) asks of two scalars. With a NaN, only `NotEqual` holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `>=`
    GreaterOrEqual,
    /// `>`
    Greater,
}

/// The bytes of a buffer that has to be a scalar.
pub(crate) fn single<T: Scalar>(buffer: &GpuBuffer<T>) -> Result<Span> {
    match buffer.len() {
        1 => Ok(buffer.span.clone()),
        len => Err(Error::InvalidView(format!("a scalar is a buffer of one element, and this has {len}"))),
    }
}
