//! Seals CUDA kernels into a program, so that it runs where there is no compiler, no NVRTC, no OpenMP
//! runtime and no writable disk.
//!
//! A build script names the kernels with [`Seal`], and `gpu::include_bundle!()` links them in. The
//! program's own calls to `compile` then find them.

#[cfg(feature = "build")]
mod build;

#[cfg(feature = "build")]
pub use build::Seal;
pub use gpu_core::{Dim3, Error, Manifest, Result, Source};

/// The static device. Sealed variables exist once per process, so every call returns the same one.
#[cfg(feature = "runtime")]
#[doc(hidden)]
pub fn open() -> Result<gpu_core::Gpu> {
    static DEVICE: std::sync::OnceLock<Result<gpu_core::Gpu>> = std::sync::OnceLock::new();
    if gpu_core::Bundle::linked().is_empty() {
        let reason = "no kernels are sealed into this program; name them in build.rs with gpu-static, and call gpu::include_bundle!()";
        return Err(Error::Unavailable { backend: gpu_core::Backend::Static, reason: reason.to_owned() });
    }
    DEVICE.get_or_init(gpu_cpu::open_sealed).clone()
}
