//! Runs ONNX models on every backend of the `gpu` compute runtime.
//!
//! ```no_run
//! use gpu_onnx::{Model, Session, Tensor};
//! # fn demo(gpu: &gpu_core::Gpu, pixels: &[f32]) -> gpu_onnx::Result<()> {
//! let mut session = Session::new(gpu, &Model::load("resnet18.onnx")?);
//! let outputs = session.run(&[("image", &Tensor::new(&[1, 3, 224, 224], pixels)?)])?;
//! let scores: &[f32] = outputs[0].values()?;
//! # Ok(()) }
//! ```
//!
//! A model is data, and running one is safe: none of its text reaches a kernel, and every access is checked
//! against the shapes, or on the device if it depends on an index.

// A file is loaded as a `graph`, which `network` cuts into stages. Each is lowered by `ops` to the few operations of
// `ir`, which `plan` fuses into kernels for a `session` to run.
mod control;
mod custom;
mod error;
mod format;
mod graph;
mod interface;
mod ir;
mod listing;
mod load;
mod model;
mod network;
mod number;
mod ops;
mod plan;
mod session;
mod shelf;
mod tensor;
mod value;

pub use custom::{CustomNode, CustomOperator, Invocation};
pub use error::{Error, Result};
/// The type of a tensor's elements, under ONNX's name for it.
pub use gpu_core::ScalarType as DataType;
pub use interface::{Dimension, Port};
pub use model::Model;
pub use session::{Progress, Session, Timing};
pub use tensor::{Element, Tensor};
pub use value::{DeviceTensor, Value};
