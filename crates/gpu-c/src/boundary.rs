//! What crosses between C and Rust: pointers inwards, and statuses and messages outwards.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a call ended. After any but `GPU_STATUS_OK`, `gpu_last_error` says what was wrong.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It succeeded.
    Ok = 0,
    /// An argument is null, malformed or out of range.
    InvalidArgument = 1,
    /// A backend or a device is not there.
    Unavailable = 2,
    /// A source does not compile, or lacks a kernel.
    CompileError = 3,
    /// A device cannot supply an allocation.
    OutOfMemory = 4,
    /// A kernel failed while it ran, or the checker found a bug in it.
    KernelFault = 5,
    /// A model is malformed, needs what is not supported, or cannot take its inputs' values.
    ModelError = 6,
    /// A file, the driver, the compiler or the operating system failed.
    SystemError = 7,
    /// The library has a bug.
    InternalError = 8,
}

pub(crate) struct Failure(Status, String);

pub(crate) type Outcome<T> = Result<T, Failure>;

pub(crate) fn invalid(problem: String) -> Failure {
    Failure(Status::InvalidArgument, problem)
}

impl From<gpu::Error> for Failure {
    fn from(error: gpu::Error) -> Self {
        use gpu::Error::*;
        let status = match error {
            Unavailable { .. } | NoSuchDevice { .. } => Status::Unavailable,
            Compile { .. } | SourceLimit(_) | UnknownEntry { .. } => Status::CompileError,
            OutOfMemory { .. } | BufferTooLarge { .. } => Status::OutOfMemory,
            Fault { .. } | Findings(_) => Status::KernelFault,
            DeviceLost(_) | Io { .. } | System(_) => Status::SystemError,
            _ => Status::InvalidArgument,
        };
        Self(status, error.to_string())
    }
}

impl From<gpu_onnx::Error> for Failure {
    fn from(error: gpu_onnx::Error) -> Self {
        match error {
            gpu_onnx::Error::Runtime(error) => error.into(),
            gpu_onnx::Error::Input(problem) => invalid(problem),
            other => Self(Status::ModelError, other.to_string()),
        }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of this thread's last failed call. It is valid until another of its calls fails.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of an exported function, so that no panic leaves it.
pub(crate) fn guarded(body: impl FnOnce() -> Outcome<()>) -> Status {
    let Failure(status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Failure(Status::InternalError, format!("a bug in the library: {}", text.unwrap_or("it panicked")))
        }
    };
    // A thread that is ending has no message to keep.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

/// A pointer that may not be null. In the functions' signatures, `Option<&T>` is C's `const T*`.
pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| invalid(format!("`{name}` is null")))
}

/// Makes a handle and stores it in `out`, which is null if that fails.
pub(crate) fn create<T>(out: Option<&mut *mut T>, make: impl FnOnce() -> Outcome<T>) -> Status {
    guarded(|| {
        let out = required(out, "out")?;
        *out = std::ptr::null_mut();
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

pub(crate) fn free<T>(handle: Option<Box<T>>) {
    guarded(|| {
        drop(handle);
        Ok(())
    });
}

/// # Safety
/// The pointer is null, or to a string that ends with a zero and outlives the result.
pub(crate) unsafe fn bytes_of<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a [u8]> {
    // SAFETY: the caller vouches for the string.
    required((!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_bytes()), name)
}

/// # Safety
/// As for [`bytes_of`].
pub(crate) unsafe fn text_of<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    // SAFETY: the caller vouches for the string.
    str::from_utf8(unsafe { bytes_of(pointer, name) }?).map_err(|_| invalid(format!("`{name}` is not UTF-8")))
}

/// # Safety
/// The pointer is null, or to `len` elements that outlive the result.
pub(crate) unsafe fn slice_of<'a, T>(pointer: *const T, len: usize, name: &str) -> Outcome<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller vouches for the elements.
    required((!pointer.is_null()).then(|| unsafe { std::slice::from_raw_parts(pointer, len) }), name)
}

/// A list that ends with a null pointer. A null list is empty.
///
/// # Safety
/// The list and its strings outlive the result.
pub(crate) unsafe fn list_of<'a>(list: *const *const c_char, name: &str) -> Outcome<Vec<&'a str>> {
    if list.is_null() {
        return Ok(Vec::new());
    }
    // SAFETY: the caller vouches for the list, which is read only up to its end.
    unsafe {
        (0..).map(|index| *list.add(index)).take_while(|item| !item.is_null()).map(|item| text_of(item, name)).collect()
    }
}
