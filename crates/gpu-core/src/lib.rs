//! The backend-independent half of the `gpu` compute runtime: handles, the argument ABI, ordering,
//! and the kernel cache.
//!
//! Applications use the `gpu` library (package `gpu-rt`), which picks a backend and re-exports this
//! API. A library that only needs a [`Gpu`] handed to it can depend on this crate alone.

// The layers, from the lowest up. Each uses only those before it.
mod support;
mod variants;

mod cache;

pub mod backend;

mod order;

mod memory;

mod code;

mod launch;

mod graph;

mod api;

pub mod internal;

#[cfg(not(target_family = "wasm"))]
pub use api::Timestamp;
pub use api::{
    Arithmetic, Comparison, Event, Gpu, GpuBuffer, GpuKernel, GpuModule, Graph, GraphBuilder, HostBuffer, Loan, Reads,
    Rejected, Scalar, Stream, Surface, Texture, Transfer, Writes,
};
#[cfg(not(target_family = "wasm"))]
pub use api::{Candidate, Choice, Tuned, Tuner};
pub use backend::{Addressing, TextureLayout, TextureOptions};
pub use cache::Cache;
pub use code::{Bundle, Origin};
pub use gpu_source::{
    Backend, Capabilities, DeviceInfo, Diagnostic, Dim3, Error, Finding, FindingKind, HasScalarType, Kind, Launch,
    Limits, Manifest, MemoryInfo, Param, Result, ScalarType, Signature, Source, Standard, Type,
};
pub use graph::MemoryPlan;
pub use launch::{ByValue, Input, KernelArg, Null, RawAddress};
pub use memory::Stats;
