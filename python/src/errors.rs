//! Turns the library's errors into the exceptions of `gpu_rt.errors`.

use gpu::{Diagnostic, Finding};
use pyo3::prelude::*;

mod classes {
    #![allow(missing_docs, reason = "Python documents them")]
    use pyo3::import_exception;

    import_exception!(gpu_rt.errors, Error);
    import_exception!(gpu_rt.errors, ArgumentError);
    import_exception!(gpu_rt.errors, CheckError);
    import_exception!(gpu_rt.errors, CompileError);
    import_exception!(gpu_rt.errors, InternalError);
    import_exception!(gpu_rt.errors, KernelFault);
    import_exception!(gpu_rt.errors, ModelError);
    import_exception!(gpu_rt.errors, OutOfMemory);
    import_exception!(gpu_rt.errors, Unavailable);
}
pub use classes::*;

/// An error of the library's, before it becomes an exception.
pub struct Failure(gpu_onnx::Error);

pub type Outcome<T> = Result<T, Failure>;

impl From<gpu::Error> for Failure {
    fn from(error: gpu::Error) -> Self {
        Self(error.into())
    }
}

impl From<gpu_onnx::Error> for Failure {
    fn from(error: gpu_onnx::Error) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(error): Failure) -> Self {
        match error {
            gpu_onnx::Error::Runtime(error) => exception(error),
            gpu_onnx::Error::Input(problem) => ArgumentError::new_err(problem),
            other => ModelError::new_err(other.to_string()),
        }
    }
}

pub fn exception(error: gpu::Error) -> PyErr {
    use gpu::Error::*;
    let message = error.to_string();
    let place = |at: &Diagnostic| (at.file.clone(), at.line, at.message.clone());
    match error {
        Compile { diagnostics, .. } => CompileError::new_err((message, Vec::from_iter(diagnostics.iter().map(place)))),
        SourceLimit(at) => CompileError::new_err((message, vec![place(&at)])),
        UnknownEntry { .. } => CompileError::new_err(message),
        Findings(findings) => {
            let places = findings.iter().map(|finding: &Finding| place(&finding.at));
            CheckError::new_err((message, Vec::from_iter(places)))
        }
        Fault { .. } => KernelFault::new_err(message),
        gpu::Error::Unavailable { .. } | NoSuchDevice { .. } => classes::Unavailable::new_err(message),
        gpu::Error::OutOfMemory { .. } | BufferTooLarge { .. } => classes::OutOfMemory::new_err(message),
        InvalidInput(_)
        | UnknownSymbol { .. }
        | ArgumentCount { .. }
        | Argument { .. }
        | InvalidLaunch { .. }
        | SizeMismatch { .. }
        | InvalidView(_)
        | SizeOverflow { .. }
        | WrongDevice
        | ReadOnly => ArgumentError::new_err(message),
        _ => Error::new_err(message),
    }
}
