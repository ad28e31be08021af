//! The types and operators that the algorithms take.

use gpu_core::Scalar;

/// `u32`, `i32`, `f32`, `u64`, `i64` or `f64`. Integers wrap.
///
/// A WebGPU device with no doubles can sort and move `f64`, and refuses to calculate with it.
pub trait Element: Scalar + PartialOrd + sealed::Named {}

/// `f32` or `f64`.
pub trait Float: Element + Into<f64> {}

impl Float for f32 {}
impl Float for f64 {}

pub(crate) mod sealed {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Class {
        Unsigned,
        Signed,
        Float,
    }

    pub trait Named {
        /// Its name in C++.
        const NAME: &str;
        const CLASS: Class;
        const ONE: Self;
        /// The unsigned integer of its width, as which it is moved.
        type Bits: super::Element;
    }
}

macro_rules! elements {
    ($($ty:ty: $name:literal, $class:ident, $bits:ty;)*) => {$(
        impl Element for $ty {}
        impl sealed::Named for $ty {
            const NAME: &str = $name;
            const CLASS: sealed::Class = sealed::Class::$class;
            const ONE: Self = 1 as $ty;
            type Bits = $bits;
        }
    )*};
}

elements! {
    u32: "unsigned", Unsigned, u32;
    i32: "int", Signed, u32;
    f32: "float", Float, u32;
    u64: "unsigned long long", Unsigned, u64;
    i64: "long long", Signed, u64;
    f64: "double", Float, u64;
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
