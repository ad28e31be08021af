//! The backend-independent half of the `gpu` compute runtime: handles, the argument ABI, ordering,
//! and the kernel cache.
//!
//! Applications use the `gpu` library (package `gpu-rt`), which picks a backend and re-exports this
//! API. A library that only needs a [`Gpu`] handed to it can depend on this crate alone.

mod allocation;
mod args;
mod artifact;
pub mod backend;
mod buffer;
mod bundle;
mod cache;
mod check;
mod device;
mod digest;
mod error;
mod faults;
mod host;
mod includes;
mod info;
mod kernel;
mod launch;
mod manifest;
mod module;
mod registry;
mod signature;
mod source;
mod stream;

pub use args::{ByValue, KernelArg, Null, RawAddress};
pub use buffer::GpuBuffer;
pub use bundle::Bundle;
pub use cache::Cache;
pub use device::Gpu;
pub use error::{Diagnostic, Error, Result};
pub use host::{HostBuffer, Rejected, Transfer};
pub use info::{Backend, DeviceInfo, Limits, MemoryInfo};
pub use kernel::GpuKernel;
pub use launch::{Dim3, Launch};
pub use manifest::Manifest;
pub use module::{GpuModule, Origin};
pub use signature::{Kind, Param, Signature, Type};
pub use source::Source;
