//! What the compilers and the runtime of `gpu` share: a [`Source`] goes in, an [`Artifact`] comes out, and either side
//! may fail with an [`Error`].
//!
//! It knows nothing of devices, so that a change to the runtime does not rebuild the compilers. Applications use
//! the `gpu` library, which re-exports the stable part of this crate.

mod artifact;
mod diagnostic;
mod digest;
mod error;
mod finding;
mod float_mode;
mod includes;
mod info;
pub mod internal;
mod launch;
mod manifest;
mod options;
mod recorder;
mod scalar_type;
mod signature;
mod source;
mod standard;

pub use artifact::{Artifact, EntryInterface, GridSync, Interface, Phases, VariableInterface, canonical_name};
pub use diagnostic::Diagnostic;
pub use digest::Digest;
pub use error::{Error, Result};
pub use finding::{Finding, FindingKind};
pub use float_mode::DefaultFloatMode;
pub use includes::{Dependency, Includes, SourceFile};
pub use info::{Backend, Capabilities, DeviceInfo, Limits, MemoryInfo};
pub use launch::{Dim3, Launch};
pub use manifest::Manifest;
pub use recorder::Recorder;
pub use scalar_type::{HasScalarType, ScalarType};
pub use signature::{DeclaredParam, Kind, Param, Signature, Type};
pub use source::Source;
pub use standard::Standard;

/// Locks a mutex whose data is valid after any panic.
pub fn lock<T: ?Sized>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
