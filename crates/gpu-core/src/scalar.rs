//! Arithmetic on single values that stay on the device. A scalar is any buffer of one element.

use bytemuck::Pod;

use crate::backend::{Number, Operation, Operator};
use crate::stream::Sink;
use crate::{Error, GpuBuffer, Result, Stream};

/// A type that a device can calculate with: `u32`, `i32`, `u64`, `i64`, `f32` or `f64`.
///
/// A WebGPU device with no doubles refuses `f64`.
pub trait Scalar: Pod + sealed::Typed {}

mod sealed {
    pub trait Typed {
        const NUMBER: super::Number;
    }
}

macro_rules! scalars {
    ($($ty:ty => $number:ident),*) => {$(
        impl Scalar for $ty {}
        impl sealed::Typed for $ty {
            const NUMBER: Number = Number::$number;
        }
    )*};
}

scalars!(u32 => U32, i32 => I32, u64 => U64, i64 => I64, f32 => F32, f64 => F64);

/// What [`Stream::calculate`] does with two scalars. Integers wrap.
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

/// What [`Stream::compare`] asks of two scalars. With a NaN, only `NotEqual` holds.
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

impl Stream {
    /// A buffer of one element that starts as `value`.
    ///
    /// In a graph it has a fixed place in the graph's arena, and is set once, when the graph is finished.
    /// It then keeps its value between replays, and the host may read and write it.
    pub fn scalar<T: Scalar>(&self, value: T) -> Result<GpuBuffer<T>> {
        match self.sink()? {
            Sink::Graph(recording) => recording.scalar(value),
            Sink::Queue(_) => self.scratch(1).and_then(|scalar| self.fill(&scalar, value).map(|()| scalar)),
        }
    }

    /// Queues `out = left ∘ right`. Any of the three may be the same scalar.
    pub fn calculate<T: Scalar>(
        &self,
        out: &GpuBuffer<T>,
        left: &GpuBuffer<T>,
        arithmetic: Arithmetic,
        right: &GpuBuffer<T>,
    ) -> Result<()> {
        let operator = match arithmetic {
            Arithmetic::Add => Operator::Add,
            Arithmetic::Sub => Operator::Sub,
            Arithmetic::Mul => Operator::Mul,
            Arithmetic::Div => Operator::Div,
            Arithmetic::Min => Operator::Min,
            Arithmetic::Max => Operator::Max,
        };
        self.evaluate(operator, out, left, right)
    }

    /// Queues setting `flag` to 1 if the comparison holds, and to 0 if not.
    pub fn compare<T: Scalar>(
        &self,
        flag: &GpuBuffer<u32>,
        left: &GpuBuffer<T>,
        comparison: Comparison,
        right: &GpuBuffer<T>,
    ) -> Result<()> {
        let (operator, left, right) = match comparison {
            Comparison::Less => (Operator::Less, left, right),
            Comparison::LessOrEqual => (Operator::LessOrEqual, left, right),
            Comparison::Equal => (Operator::Equal, left, right),
            Comparison::NotEqual => (Operator::NotEqual, left, right),
            Comparison::GreaterOrEqual => (Operator::LessOrEqual, right, left),
            Comparison::Greater => (Operator::Less, right, left),
        };
        self.evaluate(operator, flag, left, right)
    }

    /// Queues `out = value as U`, with the meaning that Rust gives it.
    pub fn convert<T: Scalar, U: Scalar>(&self, out: &GpuBuffer<U>, value: &GpuBuffer<T>) -> Result<()> {
        self.evaluate(Operator::Convert, out, value, value)
    }

    /// Queues the square root of a float.
    pub fn sqrt<T: Scalar>(&self, out: &GpuBuffer<T>, value: &GpuBuffer<T>) -> Result<()> {
        if !matches!(T::NUMBER, Number::F32 | Number::F64) {
            return Err(Error::InvalidInput(format!(
                "a square root needs a float, not {}",
                std::any::type_name::<T>()
            )));
        }
        self.evaluate(Operator::Sqrt, out, value, value)
    }

    fn evaluate<T: Scalar, U: Scalar>(
        &self,
        operator: Operator,
        out: &GpuBuffer<U>,
        left: &GpuBuffer<T>,
        right: &GpuBuffer<T>,
    ) -> Result<()> {
        let (out, left, right) = (single(out)?, single(left)?, single(right)?);
        self.operate(&[Operation::Calculate { operator, out, left, right, operand: T::NUMBER, result: U::NUMBER }])
    }
}

/// The bytes of a buffer that has to be a scalar.
pub(crate) fn single<T: Scalar>(buffer: &GpuBuffer<T>) -> Result<GpuBuffer> {
    match buffer.len() {
        1 => Ok(buffer.bytes()),
        len => Err(Error::InvalidView(format!("a scalar is a buffer of one element, and this has {len}"))),
    }
}
