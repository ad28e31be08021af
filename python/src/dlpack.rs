//! DLPack's capsules, in the form of version 1 and in the older one that has no version.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::buffer::Buffer;
use crate::errors::ArgumentError;

const MAJOR_VERSION: u32 = 1;
const READ_ONLY: u64 = 1;

/// `DLDevice`: a type of device, and an ordinal.
type Place = (i32, i32);
/// `DLDataType`: a code, the bits and the lanes.
type DataType = (u8, u8, u16);

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Legacy {
    tensor: Tensor,
    context: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Self),
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Self),
    flags: u64,
    tensor: Tensor,
}

trait Managed: Sized {
    /// That of a capsule which nobody has taken the tensor out of.
    const NAME: &CStr;

    fn new(tensor: Tensor, is_const: bool) -> Self;
}

impl Managed for Legacy {
    const NAME: &CStr = c"dltensor";

    fn new(tensor: Tensor, _: bool) -> Self {
        Self { tensor, context: std::ptr::null_mut(), deleter: delete::<Self> }
    }
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";

    fn new(tensor: Tensor, is_const: bool) -> Self {
        let flags = if is_const { READ_ONLY } else { 0 };
        Self { version: [MAJOR_VERSION, 0], context: std::ptr::null_mut(), deleter: delete::<Self>, flags, tensor }
    }
}

/// A tensor that has been given out, with what it points at. The first field has the address of the whole.
#[repr(C)]
struct Export<M> {
    managed: M,
    _sizes: [Vec<i64>; 2],
    _buffer: Py<Buffer>,
}

/// # Safety
/// `managed` is the start of a boxed [`Export`], and is not used again.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: the caller vouches for the pointer.
    let export = unsafe { Box::from_raw(managed.cast::<Export<M>>()) };
    // With the GIL the buffer goes now, and not at the module's next call.
    Python::try_attach(|_| drop(export));
}

/// # Safety
/// Python calls this once, for a capsule that [`capsule`] made.
unsafe extern "C" fn drop_capsule<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: a consumer renames the capsule when it takes the tensor, so one that has its first name still owns it.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
            delete(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast::<M>());
        }
    }
}

fn capsule<M: Managed>(
    buffer: Bound<'_, Buffer>,
    tensor: Tensor,
    sizes: [Vec<i64>; 2],
) -> PyResult<Bound<'_, PyCapsule>> {
    let py = buffer.py();
    let managed = M::new(tensor, buffer.get().is_const);
    let export = NonNull::from(Box::leak(Box::new(Export { managed, _sizes: sizes, _buffer: buffer.unbind() })));
    // SAFETY: the pointer is valid until the destructor or the consumer deletes it.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, export.cast(), M::NAME, Some(drop_capsule::<M>)) }
}

/// A capsule for a buffer whose elements are in row-major order. `stream` is the consumer's.
#[pyfunction]
pub fn export_dlpack(
    buffer: Bound<'_, Buffer>,
    place: Place,
    data_type: DataType,
    shape: Vec<i64>,
    stream: Option<u64>,
    is_versioned: bool,
) -> PyResult<Bound<'_, PyCapsule>> {
    let address = buffer.get().share(buffer.py(), stream)?;
    let strides = Vec::from_iter((0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<i64>()));
    let (code, bits, lanes) = data_type;
    let tensor = Tensor {
        data: std::ptr::with_exposed_provenance_mut(address as usize),
        device: place.into(),
        rank: shape.len() as i32,
        code,
        bits,
        lanes,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    if is_versioned {
        capsule::<Versioned>(buffer, tensor, [shape, strides])
    } else {
        capsule::<Legacy>(buffer, tensor, [shape, strides])
    }
}

/// An address, a data type, a shape, any strides in elements, and whether it is read-only.
type Description = (u64, DataType, Vec<i64>, Option<Vec<i64>>, bool);

/// What a capsule describes. The tensor stays in it, so the capsule is what keeps the memory.
#[pyfunction]
pub fn read_dlpack(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    // SAFETY: by DLPack's protocol the name says what the pointer is to, and that lives as long as the capsule.
    unsafe {
        let (tensor, is_const) = if capsule.is_valid_checked(Some(Versioned::NAME)) {
            let managed = capsule.pointer_checked(Some(Versioned::NAME))?.cast::<Versioned>().as_ref();
            if managed.version[0] != MAJOR_VERSION {
                return Err(ArgumentError::new_err(format!("DLPack {} is not supported", managed.version[0])));
            }
            (&managed.tensor, managed.flags & READ_ONLY != 0)
        } else {
            (&capsule.pointer_checked(Some(Legacy::NAME))?.cast::<Legacy>().as_ref().tensor, false)
        };
        let rank = usize::try_from(tensor.rank).unwrap_or(0);
        let list = |sizes: *const i64| (!sizes.is_null()).then(|| std::slice::from_raw_parts(sizes, rank).to_vec());
        let address = (tensor.data.expose_provenance() as u64).wrapping_add(tensor.byte_offset);
        let data_type = (tensor.code, tensor.bits, tensor.lanes);
        Ok((address, data_type, list(tensor.shape).unwrap_or_default(), list(tensor.strides), is_const))
    }
}
