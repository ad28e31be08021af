//! The CUDA backend of the `gpu` compute runtime: NVRTC compiles, and the driver API runs.
//!
//! Both are loaded at run time, so the crate builds with no toolkit and starts on any host.
//!
//! Applications use the `gpu` library (package `gpu-rt`). This crate is not part of the stable API.

#[cfg(feature = "driver")]
mod driver;
mod nvrtc;
mod target;

#[cfg(feature = "driver")]
pub use driver::{device_count, host_has_gpu, open};
pub use nvrtc::Nvrtc;
pub use target::Target;

fn unavailable(reason: impl Into<String>) -> gpu_core::Error {
    gpu_core::Error::Unavailable { backend: gpu_core::Backend::Cuda, reason: reason.into() }
}
