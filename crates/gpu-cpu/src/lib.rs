//! The CPU backend of the `gpu` compute runtime.
//!
//! A kernel becomes C++ by one of two [`Route`]s, and the headers in `include/` give that CUDA's execution
//! model. The three layers are cargo features, so that sealing can use the first at build time and
//! the second at run time:
//!
//! - `codegen` writes that C++;
//! - `runtime` spreads a grid over the cores;
//! - `jit` joins them through the system's compiler.
//!
//! Applications use the `gpu` library (package `gpu-rt`). This crate is not part of the stable API.
#![cfg_attr(not(unix), allow(dead_code, reason = "code is generated here, but never loaded"))]

#[cfg(feature = "codegen")]
pub mod codegen;
#[cfg(feature = "codegen")]
mod compiler;
#[cfg(feature = "codegen")]
pub mod inspect;
#[cfg(all(feature = "jit", unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod jit;
mod route;
#[cfg(all(feature = "runtime", unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod runtime;
#[cfg(feature = "codegen")]
mod shim;
#[cfg(any(feature = "codegen", feature = "runtime"))]
mod storage;
mod target;
#[cfg(feature = "codegen")]
mod vector;

#[cfg(feature = "runtime")]
use gpu_core::{Backend, Error, Gpu, Result};
pub use route::Route;
pub use target::{Isa, Target};

/// Opens the host's cores with the system's C++ compiler.
#[cfg(feature = "jit")]
pub fn open() -> Result<Gpu> {
    #[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
    return runtime::open(Backend::Cpu, Some(Box::new(jit::Jit::find()?)));
    #[allow(unreachable_code, reason = "reached on other platforms")]
    Err(unsupported(Backend::Cpu))
}

/// Opens the host's cores with no compiler, for sealed kernels.
#[cfg(feature = "runtime")]
pub fn open_sealed() -> Result<Gpu> {
    #[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
    return runtime::open(Backend::Static, None);
    #[allow(unreachable_code, reason = "reached on other platforms")]
    Err(unsupported(Backend::Static))
}

#[cfg(feature = "runtime")]
fn unsupported(backend: Backend) -> Error {
    Error::Unavailable { backend, reason: "it needs a Unix system on x86-64 or AArch64".to_owned() }
}
