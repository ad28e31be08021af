//! The checks that every launch passes. A problem is put into words only once it has been found.

use std::sync::Arc;

use gpu_source::{Error, Kind, Launch, Limits, Param, Result, Signature, Type};

use super::args::{TEXTURE_HEADER_BYTES, texture_element};
use super::{KernelArg, Value};
use crate::backend::{Access, FunctionTraits};
use crate::memory::Engine;

#[derive(Clone, Copy)]
pub(crate) enum BadShape {
    NoThreads,
    DeviceThreads,
    KernelThreads,
    BlockAxis(usize),
    GridAxis(usize),
    Shared,
}

#[inline]
pub(crate) fn shape(launch: &Launch, limits: &Limits, kernel: &FunctionTraits) -> Result<(), BadShape> {
    let threads = launch.block.volume();
    let axis_over = |extents: [u32; 3], limits: [u32; 3]| (0..3).find(|&axis| extents[axis] > limits[axis]);
    match threads {
        0 => return Err(BadShape::NoThreads),
        _ if threads > limits.threads_per_block.into() => return Err(BadShape::DeviceThreads),
        _ if threads > kernel.max_threads.into() => return Err(BadShape::KernelThreads),
        _ if launch.shared_bytes > limits.shared_bytes.saturating_sub(kernel.static_shared) => {
            return Err(BadShape::Shared);
        }
        _ => {}
    }
    let block = axis_over(launch.block.into(), limits.block).map(BadShape::BlockAxis);
    block.or_else(|| axis_over(launch.grid.into(), limits.grid).map(BadShape::GridAxis)).map_or(Ok(()), Err)
}

impl BadShape {
    pub(crate) fn describe(self, launch: &Launch, limits: &Limits, kernel: &FunctionTraits) -> String {
        let Launch { grid, block, shared_bytes, .. } = *launch;
        let threads = format!("a block of {block} has {} threads", block.volume());
        let along = |what: &str, extents: [u32; 3], limits: [u32; 3], axis: usize| {
            format!(
                "the {what} is {} along {}, over the device's limit of {}",
                extents[axis],
                ['x', 'y', 'z'][axis],
                limits[axis]
            )
        };
        match self {
            Self::NoThreads => format!("a block of {block} has no threads"),
            Self::DeviceThreads => format!("{threads}, over the device's limit of {}", limits.threads_per_block),
            Self::KernelThreads => {
                format!("{threads}, but the kernel's registers or __launch_bounds__ allow {}", kernel.max_threads)
            }
            Self::BlockAxis(axis) => along("block", block.into(), limits.block, axis),
            Self::GridAxis(axis) => along("grid", grid.into(), limits.grid, axis),
            Self::Shared => {
                let own = if kernel.static_shared > 0 {
                    format!(", with the kernel's own {},", kernel.static_shared)
                } else {
                    String::new()
                };
                format!(
                    "{shared_bytes} bytes of dynamic shared memory{own} are over the device's limit of {}",
                    limits.shared_bytes
                )
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum BadArgument {
    Type,
    OutOfRange,
    OtherDevice,
    Released,
    ReadOnly,
    Misaligned,
}

#[inline]
pub(crate) fn argument(param: &Param, value: &Value<'_>, engine: &Arc<Engine>) -> Result<(), BadArgument> {
    let require = |holds: bool, problem| if holds { Ok(()) } else { Err(problem) };
    let address = match *value {
        Value::Bytes { bytes, ty, .. } => {
            require(accepts_value(param.ty, ty), BadArgument::Type)?;
            let flips_sign = ty.kind != param.ty.kind && ty.is_integer() && param.ty.is_integer();
            return require(!flips_sign || bytes.last() < Some(&0x80), BadArgument::OutOfRange);
        }
        Value::Address(address) => address,
        Value::Buffer { allocation, offset, element, .. } => {
            require(Arc::ptr_eq(&allocation.engine, engine), BadArgument::OtherDevice)?;
            require(!allocation.is_released(), BadArgument::Released)?;
            let takes = param.pointee.unwrap_or(param.ty);
            if element.kind == Kind::Unknown {
                let is_native = element == texture_element(true);
                let is_handle = takes.size == element.size && param.pointee.is_none() == is_native;
                return require(is_handle && takes.kind != Kind::Float, BadArgument::Type);
            }
            if let Some(pointee) = param.pointee {
                require(takes.size != TEXTURE_HEADER_BYTES || !is_texture(param), BadArgument::Type)?;
                require(accepts_elements(pointee, element), BadArgument::Type)?;
                require(pointee.is_const || !allocation.is_read_only(), BadArgument::ReadOnly)?;
            }
            // An allocation's base is aligned for every type.
            offset
        }
    };
    match param.pointee {
        // A misaligned access is a sticky fault on a GPU.
        Some(pointee) => require(address & (pointee.align as u64 - 1) == 0, BadArgument::Misaligned),
        None => require((param.ty.kind, param.ty.size) == (Kind::Unknown, size_of::<u64>()), BadArgument::Type),
    }
}

impl BadArgument {
    #[cold]
    pub(crate) fn error(self, kernel: &str, param: &Param, value: &Value<'_>) -> Error {
        Error::Argument { kernel: kernel.to_owned(), param: param.name.clone(), problem: self.describe(param, value) }
    }

    fn describe(self, param: &Param, value: &Value<'_>) -> String {
        // A Rust caller thinks in Rust's names, which a typedef or `long` does not give away.
        let expected = match param.pointee.unwrap_or(param.ty) {
            element if element.scalar().is_some() => format!("{} ({element})", param.type_name()),
            _ => param.type_name(),
        };
        let given = match value {
            Value::Bytes { ty, .. } => ty.to_string(),
            Value::Buffer { element, .. } if element.kind == Kind::Unknown => "a texture".to_owned(),
            Value::Buffer { element, .. } => format!("a buffer of {element}"),
            Value::Address(_) => "a pointer".to_owned(),
        };
        match self {
            Self::Type => format!("expected {expected}, but got {given}"),
            Self::OutOfRange => format!("expected {expected}, and the value of this {given} does not fit it"),
            Self::OtherDevice => "the buffer belongs to another device".to_owned(),
            Self::Released => "the buffer was released".to_owned(),
            Self::ReadOnly => format!("expected {expected}, but got a const variable"),
            Self::Misaligned => format!(
                "the address is not a multiple of {}, as {expected} needs",
                param.pointee.map_or(1, |pointee| pointee.align)
            ),
        }
    }
}

#[cold]
pub(crate) fn wrong_count(kernel: &str, signature: &Signature, given: usize) -> Error {
    let kernel = kernel.to_owned();
    let expected = signature.params().len();
    Error::ArgumentCount { kernel, signature: signature.to_string(), expected, given }
}

/// What an argument is.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Given<'a> {
    /// A value.
    Bytes(&'a [u8]),
    /// A value that a graph may change.
    Input,
    /// A view. The low eight bits of its address are those that a kernel will see.
    /// `is_declared_read` says that it was given as [`Reads`](crate::Reads).
    Buffer { address: u64, bytes: usize, is_declared_read: bool },
    /// A raw address, which may be null.
    Address(u64),
}

/// Checks arguments as a launch of a kernel with this name and signature would, and says what they are.
pub(crate) fn check_arguments<'a>(
    engine: &Arc<Engine>,
    kernel: &str,
    signature: &Signature,
    args: &[&'a dyn KernelArg],
) -> Result<Vec<Given<'a>>, Error> {
    if args.len() != signature.params().len() {
        return Err(wrong_count(kernel, signature, args.len()));
    }
    let given = |(param, arg): (&Param, &&'a dyn KernelArg)| {
        let value = (*arg).describe().0;
        argument(param, &value, engine).map_err(|problem| problem.error(kernel, param, &value))?;
        Ok(match value {
            Value::Bytes { bytes, input: 0, .. } => Given::Bytes(bytes),
            Value::Bytes { .. } => Given::Input,
            Value::Buffer { offset, bytes, declared, .. } => {
                Given::Buffer { address: offset, bytes, is_declared_read: declared == Some(Access::Read) }
            }
            Value::Address(address) => Given::Address(address),
        })
    };
    signature.params().iter().zip(args).map(given).collect()
}

#[inline]
fn accepts_value(param: Type, given: Type) -> bool {
    param.size == given.size
        && match (param.kind, given.kind) {
            (Kind::Pointer, _) => false,
            (Kind::Unknown | Kind::Aggregate, _) | (_, Kind::Unknown) => true,
            // A Rust enumeration or newtype looks like a struct with one field.
            (Kind::Signed | Kind::Unsigned, Kind::Aggregate) => given.align == given.size,
            _ => param.kind == given.kind || (param.is_integer() && given.is_integer()),
        }
}

/// Checks that the variable called `name`, which holds `element`s, may be viewed as `T`s.
pub fn check_elements<T: 'static>(name: &str, element: Type) -> Result<(), Error> {
    let wrong = || Error::InvalidView(format!("the variable `{name}` holds {element}, not {}", Type::of::<T>()));
    if accepts_elements(element, Type::of::<T>()) { Ok(()) } else { Err(wrong()) }
}

/// Refuses only what plainly contradicts the pointer, since kernels reinterpret memory freely.
#[inline]
pub(crate) fn accepts_elements(pointee: Type, element: Type) -> bool {
    use Kind::*;
    match (pointee.kind, element.kind) {
        (wanted, given) if wanted == given && pointee.size == element.size => true,
        (Aggregate | Void, _) | (_, Aggregate) => true,
        _ if pointee.size == 1 || (element.kind, element.size) == (Unsigned, 1) => true,
        _ if pointee.size != element.size => false,
        (Signed | Unsigned | Pointer, Signed | Unsigned) => true,
        // 16-bit floats are often held as their bits.
        (Signed | Unsigned, _) | (_, Signed | Unsigned) => pointee.size == 2,
        _ => false,
    }
}

#[cold]
fn is_texture(param: &Param) -> bool {
    let name = param.type_name();
    ["cudaTextureObject_t", "cudaSurfaceObject_t", "CUtexObject", "CUsurfObject"].iter().any(|own| name.ends_with(own))
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn buffers_are_refused_only_when_they_contradict_the_pointer() {
        fn takes<P: 'static, E: 'static>() -> bool {
            accepts_elements(Type::of::<P>(), Type::of::<E>())
        }
        assert!(takes::<f32, f32>() && takes::<i32, u32>() && takes::<f16, u16>() && takes::<u16, bf16>());
        assert!(takes::<f32, u8>() && takes::<i8, f64>() && takes::<[f32; 4], f32>() && takes::<f32, [f32; 4]>());
        assert!(!takes::<f32, f64>() && !takes::<f32, i32>() && !takes::<i32, i64>() && !takes::<i32, f32>());
        assert!(!takes::<f16, bf16>() && !takes::<f16, f32>() && !takes::<f32, i8>());
        assert!(
            accepts_elements(gpu_source::internal::opaque_type(Kind::Pointer, 8), Type::of::<u64>())
                && !accepts_elements(gpu_source::internal::opaque_type(Kind::Pointer, 8), Type::of::<f64>())
        );
    }
}
