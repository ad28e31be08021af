//! What can be passed to a kernel.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::NoUninit;
use gpu_source::internal::opaque_type;
use gpu_source::{Kind, Type};

use crate::backend::Access;
use crate::memory::Allocation;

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
/// | a pointer | a [`GpuBuffer`](crate::GpuBuffer) or a reference to one, [`Reads`](crate::Reads), [`Writes`](crate::Writes), [`Null`], [`RawAddress`] |
/// | `cudaTextureObject_t`, `cudaSurfaceObject_t` | a [`Texture`](crate::Texture), a [`Surface`](crate::Surface) |
/// | an integer or enumeration | an integer of the same size; of the other signedness only if the value fits |
/// | `bool`, `float`, `double`, `__half`, `__nv_bfloat16` | `bool`, `f32`, `f64`, `half::f16`, `half::bf16` |
/// | a struct or vector | a [`Pod`](bytemuck::Pod) value of the same size |
/// | anything but a pointer | [`ByValue`] bytes of the same size, or an [`Input`] that holds any of the above |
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

/// An argument by value that [`Graph::set`](crate::Graph::set) can change between replays.
///
/// Outside a graph it stands for the value that it was made with. Copies are the same input.
#[derive(Debug, Clone, Copy)]
pub struct Input<T> {
    pub(crate) id: u64,
    value: T,
}

impl<T: NoUninit> Input<T> {
    /// A new input that starts as `value`.
    pub fn new(value: T) -> Self {
        Self { id: new_input_id(), value }
    }
}

/// An [`Input`] whose type is known only at run time, as that of [`ByValue`] is.
#[derive(Debug, Clone)]
pub struct BytesInput {
    pub(crate) id: u64,
    /// The value that a launch takes.
    pub bytes: Vec<u8>,
}

impl BytesInput {
    /// A new input that starts as `bytes`.
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { id: new_input_id(), bytes }
    }
}

fn new_input_id() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

/// What comes before the texels of a texture that is a buffer. Such a kernel's handle points at a struct of this size.
pub(crate) const TEXTURE_HEADER_BYTES: usize = 512;

/// The `element` that marks a [`Value::Buffer`] as a texture. No buffer has one of its kind.
pub(crate) fn texture_element(is_native: bool) -> Type {
    opaque_type(Kind::Unknown, if is_native { size_of::<u64>() } else { TEXTURE_HEADER_BYTES })
}

/// `input` is 0 for a plain value.
pub(crate) enum Value<'a> {
    Bytes { bytes: &'a [u8], ty: Type, input: u64 },
    Buffer { allocation: &'a Arc<Allocation>, offset: u64, bytes: usize, element: Type, declared: Option<Access> },
    Address(u64),
}

pub(crate) mod sealed {
    pub struct Described<'a>(pub(crate) super::Value<'a>);

    pub trait Describe {
        fn describe(&self) -> Described<'_>;
    }
}

pub(crate) use sealed::{Describe, Described};

impl<T: NoUninit> Describe for T {
    fn describe(&self) -> Described<'_> {
        Described(Value::Bytes { bytes: bytemuck::bytes_of(self), ty: Type::of::<T>(), input: 0 })
    }
}

impl<T: NoUninit> Describe for Input<T> {
    fn describe(&self) -> Described<'_> {
        Described(Value::Bytes { bytes: bytemuck::bytes_of(&self.value), ty: Type::of::<T>(), input: self.id })
    }
}

impl Describe for BytesInput {
    fn describe(&self) -> Described<'_> {
        Described(Value::Bytes { bytes: &self.bytes, ty: opaque_type(Kind::Unknown, self.bytes.len()), input: self.id })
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
        Described(Value::Bytes { bytes: self.0, ty: opaque_type(Kind::Unknown, self.0.len()), input: 0 })
    }
}
