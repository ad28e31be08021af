//! The checks that every launch passes. Each error is the text of the problem.

use crate::args::Value;
use crate::backend::FunctionTraits;
use crate::{Gpu, Kind, Launch, Limits, Param, Type};

#[inline]
pub(crate) fn shape(launch: &Launch, limits: &Limits, kernel: &FunctionTraits) -> Result<(), String> {
    let Launch { grid, block, shared_bytes } = *launch;
    let threads = block.volume();
    if threads == 0 {
        return Err(format!("a block of {block} has no threads"));
    }
    if threads > limits.threads_per_block.into() {
        return Err(format!(
            "a block of {block} has {threads} threads, over the device's limit of {}",
            limits.threads_per_block
        ));
    }
    if threads > kernel.max_threads.into() {
        return Err(format!(
            "a block of {block} has {threads} threads, but the kernel's registers or __launch_bounds__ allow {}",
            kernel.max_threads
        ));
    }
    for (what, extents, limit) in [("block", block, limits.block), ("grid", grid, limits.grid)] {
        for ((axis, extent), limit) in ['x', 'y', 'z'].into_iter().zip(<[u32; 3]>::from(extents)).zip(limit) {
            if extent > limit {
                return Err(format!("the {what} is {extent} along {axis}, over the device's limit of {limit}"));
            }
        }
    }
    if shared_bytes > limits.shared_bytes.saturating_sub(kernel.static_shared) {
        let declared = match kernel.static_shared {
            0 => String::new(),
            bytes => format!(", with the kernel's own {bytes},"),
        };
        return Err(format!(
            "{shared_bytes} bytes of dynamic shared memory{declared} are over the device's limit of {}",
            limits.shared_bytes
        ));
    }
    Ok(())
}

#[inline]
pub(crate) fn argument(param: &Param, value: &Value<'_>, gpu: &Gpu) -> Result<(), String> {
    let mismatch = |given: &dyn std::fmt::Display| Err(format!("expected {}, but got {given}", param.type_name()));
    let takes_address = param.ty.size == Type::ADDRESS.size && matches!(param.ty.kind, Kind::Pointer | Kind::Unknown);
    match *value {
        Value::Bytes { bytes, ty } if !accepts_value(param.ty, ty) || bytes.is_empty() => mismatch(&ty),
        Value::Bytes { bytes, ty } => {
            let flips_sign = ty.is_integer() && param.ty.is_integer() && ty.kind != param.ty.kind;
            if flips_sign && bytes[bytes.len() - 1] >= 0x80 {
                return mismatch(&format_args!("an {ty} whose value does not fit it"));
            }
            Ok(())
        }
        Value::Address(_) if !takes_address => mismatch(&"a pointer"),
        Value::Address(address) => aligned(param, address),
        Value::Buffer { .. } if !takes_address => mismatch(&"a buffer"),
        Value::Buffer { allocation, address, element } => {
            if allocation.gpu != *gpu {
                return Err("the buffer belongs to another device".to_owned());
            }
            allocation.check_live().map_err(|error| error.to_string())?;
            match param.pointee {
                Some(pointee) if !accepts_elements(pointee, element) => {
                    mismatch(&format_args!("a buffer of {element}"))
                }
                Some(pointee) if !pointee.is_const && allocation.is_read_only() => mismatch(&"a const variable"),
                _ => aligned(param, address),
            }
        }
    }
}

/// A misaligned access is a sticky fault on a GPU.
#[inline]
fn aligned(param: &Param, address: u64) -> Result<(), String> {
    match param.pointee {
        Some(Type { align, .. }) if address & (align as u64 - 1) != 0 => {
            Err(format!("the address is not a multiple of {align}, as {} needs", param.type_name()))
        }
        _ => Ok(()),
    }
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

/// Refuses only what plainly contradicts the pointer, since kernels reinterpret memory freely.
#[inline]
pub(crate) fn accepts_elements(pointee: Type, element: Type) -> bool {
    use Kind::*;
    match (pointee.kind, element.kind) {
        (Aggregate | Void, _) | (_, Aggregate) => true,
        _ if pointee.size == 1 || (element.kind, element.size) == (Unsigned, 1) => true,
        _ if pointee.size != element.size => false,
        (Signed | Unsigned | Pointer, Signed | Unsigned) => true,
        // 16-bit floats are often held as their bits.
        (Signed | Unsigned, _) | (_, Signed | Unsigned) => pointee.size == 2,
        (wanted, given) => wanted == given,
    }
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
            accepts_elements(Type::ADDRESS, Type::of::<u64>()) && !accepts_elements(Type::ADDRESS, Type::of::<f64>())
        );
    }
}
