//! `gpu cc`, which builds whole CUDA programs with the system's C++ compiler.
//!
//! A file's host code is preprocessed, rewritten by [`gpu_lang::host`] and compiled. Its device code goes into the same
//! object file as source, and [`gpu_cudart`] compiles that for whichever device the program finds.
//!
//! This crate serves the `gpu` command, and is not part of the stable API.

#[cfg(target_os = "linux")]
mod driver;

#[cfg(target_os = "linux")]
pub use driver::run;

/// Refuses, since programs are built only on Linux.
#[cfg(not(target_os = "linux"))]
pub fn run(_arguments: &[String]) -> gpu_core::Result<()> {
    Err(gpu_core::Error::InvalidInput("`gpu cc` runs only on Linux".to_owned()))
}
