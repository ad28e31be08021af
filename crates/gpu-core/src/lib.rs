//! The backend-independent half of the `gpu` compute runtime: handles, the argument ABI, ordering,
//! and the kernel cache.
//!
//! Applications use the `gpu` library (package `gpu-rt`), which picks a backend and re-exports this
//! API. A library that only needs a [`Gpu`] handed to it can depend on this crate alone.

mod alarms;
mod allocate;
mod allocation;
mod args;
mod artifact;
pub mod backend;
mod buffer;
mod bundle;
mod cache;
mod calculate;
mod check;
mod device;
mod digest;
mod error;
mod event;
mod faults;
mod finding;
mod float_mode;
mod graph;
mod host;
mod host_copy;
mod includes;
mod info;
mod interop;
mod kernel;
mod launch;
mod manifest;
mod module;
mod operations;
mod pool;
mod registry;
mod scalar;
mod signature;
mod source;
mod standard;
mod stats;
mod stream;
mod timeline;
mod trace;
mod uses;
mod work;

pub use args::{ByValue, Input, KernelArg, Null, RawAddress, Reads, Writes};
pub use buffer::GpuBuffer;
pub use bundle::Bundle;
pub use cache::Cache;
pub use device::Gpu;
pub use error::{Diagnostic, Error, Result};
pub use event::Event;
pub use finding::{Finding, FindingKind};
pub use graph::{Graph, GraphBuilder, MemoryPlan};
pub use host::{HostBuffer, Rejected, Transfer};
pub use info::{Backend, DeviceInfo, Limits, MemoryInfo};
pub use interop::Loan;
pub use kernel::GpuKernel;
pub use launch::{Dim3, Launch};
pub use manifest::Manifest;
pub use module::{GpuModule, Origin};
pub use scalar::{Arithmetic, Comparison, Scalar};
pub use signature::{Kind, Param, Signature, Type};
pub use source::Source;
pub use standard::Standard;
pub use stats::Stats;
pub use stream::Stream;
