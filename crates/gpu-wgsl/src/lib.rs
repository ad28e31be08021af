//! The WebGPU backend of the `gpu` compute runtime.
//!
//! A [`Program`] holds a source's kernels. Its [`Summary`] of one says which pointers a launch has to
//! place, a [`Variant`] says how they lie, and the [`Shader`] for that is WGSL with its bindings.
//!
//! This crate serves the `gpu` library, and is not part of the stable API.

mod capabilities;
mod code;
mod floats;
mod lower;
mod memory;
mod pointer;
mod program;
mod report;
#[cfg(feature = "runtime")]
pub mod runtime;
mod segments;
mod shader;
mod specialised;
#[cfg(not(target_family = "wasm"))]
pub mod spirv;
mod survey;
mod threads;
mod unroll;
mod variant;
mod vulkan;
mod write;

pub use capabilities::{Capabilities, Flavour};
pub use floats::Floats;
pub use program::Program;
pub use report::Report;
pub use shader::{Binding, Dispatch, ENTRY_POINT, MAX_WORKGROUPS, Shader, Word};
pub use variant::{Heap, Origin, Pointer, Segment, Start, Summary, Variant, View};
pub use vulkan::order_warp_barriers;

/// The function of `write/library/matrices.wgsl`, which becomes a product of cooperative matrices in SPIR-V.
const MATRIX_PRODUCT: &str = "subgroup_matrix_product";
