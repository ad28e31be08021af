//! What can be passed to a kernel.

use bytemuck::{NoUninit, Pod};

use crate::allocation::Allocation;
use crate::{GpuBuffer, Kind, Type};

/// Builds a launch's argument list. Each item is a [`KernelArg`].
///
/// ```
/// # use gpu_core::{args, Null};
/// let list = args![2.5f32, [1.0f32; 4], Null, 1000];
/// assert_eq!(list.len(), 4);
/// ```
#[macro_export]
macro_rules! args {
    ($($argument:expr),* $(,)?) => {
        &[$(&$argument as &dyn $crate::KernelArg),*] as &[&dyn $crate::KernelArg]
    };
}

/// A value that a kernel parameter can take.
///
/// | parameter | argument |
/// |---|---|
/// | a pointer | a [`GpuBuffer`] or a reference to one, [`Null`], [`RawAddress`] |
/// | an integer or enumeration | an integer of the same size; of the other signedness only if the value fits |
/// | `bool`, `float`, `double`, `__half`, `__nv_bfloat16` | `bool`, `f32`, `f64`, `half::f16`, `half::bf16` |
/// | a struct or vector | a [`Pod`] value of the same size |
/// | anything but a pointer | [`ByValue`] bytes of the same size |
pub trait KernelArg: sealed::Describe {}

impl<T: sealed::Describe> KernelArg for T {}

/// The null pointer.
#[derive(Debug, Clone, Copy)]
pub struct Null;

/// A device address, for a pointer parameter. The launch counts as using every allocation.
#[derive(Debug, Clone, Copy)]
pub struct RawAddress(pub u64);

/// The little-endian bytes of a value whose type is known only at run time. Only the size is checked.
#[derive(Debug, Clone, Copy)]
pub struct ByValue<'a>(pub &'a [u8]);

pub(crate) enum Value<'a> {
    Bytes { bytes: &'a [u8], ty: Type },
    Buffer { allocation: &'a Allocation, address: u64, bytes: usize, element: Type },
    Address(u64),
}

pub(crate) mod sealed {
    pub struct Described<'a>(pub(crate) super::Value<'a>);

    pub trait Describe {
        fn describe(&self) -> Described<'_>;
    }
}

use sealed::{Describe, Described};

impl<T: NoUninit> Describe for T {
    fn describe(&self) -> Described<'_> {
        Described(Value::Bytes { bytes: bytemuck::bytes_of(self), ty: Type::of::<T>() })
    }
}

impl<T: Pod> Describe for GpuBuffer<T> {
    fn describe(&self) -> Described<'_> {
        Described(Value::Buffer {
            allocation: &self.allocation,
            address: self.address,
            bytes: self.byte_len(),
            element: Type::of::<T>(),
        })
    }
}

impl<T: Pod> Describe for &GpuBuffer<T> {
    fn describe(&self) -> Described<'_> {
        (**self).describe()
    }
}

impl Describe for Null {
    fn describe(&self) -> Described<'_> {
        Described(Value::Address(0))
    }
}

impl Describe for RawAddress {
    fn describe(&self) -> Described<'_> {
        Described(Value::Address(self.0))
    }
}

impl Describe for ByValue<'_> {
    fn describe(&self) -> Described<'_> {
        Described(Value::Bytes { bytes: self.0, ty: Type::opaque(Kind::Unknown, self.0.len()) })
    }
}
