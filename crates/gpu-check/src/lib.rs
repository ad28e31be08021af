//! Two defences against a kernel's bugs, both made from gpu-lang's IR: a device that interprets launches and
//! reports what they do wrong, and kernels that cannot leave their buffers.
//!
//! Applications use them through the `gpu` library (package `gpu-rt`).

mod checked;
mod checker;

pub use checked::{CheckedKernel, CompileChecked};
pub use checker::CheckOptions;
