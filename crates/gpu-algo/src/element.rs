//! The types and operators that the algorithms take.

use gpu_core::Scalar;

/// `u32`, `i32`, `f32`, `u64`, `i64` or `f64`. Integers wrap.
///
/// A WebGPU device with no doubles can sort and move `f64`, and refuses to calculate with it.
pub trait Element: Scalar + PartialOrd + sealed::Sealed {}

/// `f32` or `f64`.
pub trait Float: Element + Into<f64> {}

impl Float for f32 {}
impl Float for f64 {}

pub(crate) mod sealed {
    pub trait Sealed {
        const ONE: Self;
        /// The unsigned integer of its width, as which it is moved.
        type Bits: super::Element;
    }
}

macro_rules! elements {
    ($($ty:ty => $bits:ty;)*) => {$(
        impl Element for $ty {}
        impl sealed::Sealed for $ty {
            const ONE: Self = 1 as $ty;
            type Bits = $bits;
        }
    )*};
}

elements! {
    u32 => u32;
    i32 => u32;
    f32 => u32;
    u64 => u64;
    i64 => u64;
    f64 => u64;
}

/// How elements are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// The sum. That of nothing is 0.
    Sum,
    /// The least, passing over NaN. That of nothing is the type's maximum, or infinity.
    Min,
    /// The greatest, passing over NaN. That of nothing is the type's minimum, or minus infinity.
    Max,
}
