//! The types that a product takes.

use bytemuck::Pod;
use gpu_core::HasScalarType;
use half::{bf16, f16};

use crate::Element;

/// What a product's result may be: an [`Element`], `f16` or `bf16`. Those two are summed as `f32`, and rounded once.
pub trait Entry: Pod + HasScalarType + sealed::Summed {}

/// What the operands may be of a product whose result is a `T`: `T` itself, `f16` or `bf16` for `f32`, and `i8` for `i32`.
pub trait Factor<T: Entry>: Pod + HasScalarType + sealed::Gives<T> {}

impl<T: Pod + HasScalarType + sealed::Summed> Entry for T {}
impl<T: Entry, F: Pod + HasScalarType + sealed::Gives<T>> Factor<T> for F {}

pub(super) mod sealed {
    use super::{Element, bf16, f16};

    pub trait Summed {
        const UNIT: Self;
        /// What its sums are kept as.
        type Sum: Element;
    }

    impl<T: Element> Summed for T {
        const UNIT: Self = T::ONE;
        type Sum = T;
    }

    impl Summed for f16 {
        const UNIT: Self = Self::ONE;
        type Sum = f32;
    }

    impl Summed for bf16 {
        const UNIT: Self = Self::ONE;
        type Sum = f32;
    }

    pub trait Gives<T> {}

    impl<T: Summed> Gives<T> for T {}
    impl Gives<f32> for f16 {}
    impl Gives<f32> for bf16 {}
    impl Gives<i32> for i8 {}
}
