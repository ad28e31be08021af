//! The public handles, each with all its methods in one file. They check what they are given, and pass it down.

mod buffer;
mod event;
mod gpu;
mod graph;
mod host;
mod kernel;
mod module;
#[cfg(not(target_family = "wasm"))]
mod outputs;
mod scalar;
mod stream;
mod texture;
#[cfg(not(target_family = "wasm"))]
mod timestamp;
#[cfg(not(target_family = "wasm"))]
mod tuner;

pub use self::buffer::{GpuBuffer, Reads, Writes};
pub use self::event::Event;
pub use self::gpu::Gpu;
pub use self::graph::{Graph, GraphBuilder};
pub use self::host::{HostBuffer, Rejected, Transfer};
pub use self::kernel::GpuKernel;
pub use self::module::GpuModule;
pub use self::scalar::{Arithmetic, Comparison, Scalar};
pub use self::stream::{Loan, Stream};
pub use self::texture::{Surface, Texture};
#[cfg(not(target_family = "wasm"))]
pub use self::timestamp::Timestamp;
#[cfg(not(target_family = "wasm"))]
pub use self::tuner::{Candidate, Choice, Tuned, Tuner};
