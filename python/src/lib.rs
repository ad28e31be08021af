//! The module `gpu_rt._native`: handles to the library's objects, which `gpu_rt` wraps.
//!
//! Shapes, dtypes and all that is only convenience are in Python. `gpu_rt/_native.pyi` lists what is here.

mod algorithms;
mod arguments;
mod buffer;
mod calls;
mod code;
mod device;
mod dlpack;
mod errors;
mod peers;
mod session;
mod stream;
mod texture;

use pyo3::prelude::*;

/// Runs the `gpu` command, and says whether it succeeded.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> bool {
    py.detach(|| gpu_cli::run(arguments))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::algorithms::{argextreme, dot, matmul, reduce, scan, sort};
    #[pymodule_export]
    use super::buffer::Buffer;
    #[pymodule_export]
    use super::code::{Kernel, Module, Source};
    #[pymodule_export]
    use super::device::{Device, note_fork};
    #[pymodule_export]
    use super::dlpack::{export_dlpack, read_dlpack};
    #[pymodule_export]
    use super::run_command;
    #[pymodule_export]
    use super::session::Session;
    #[pymodule_export]
    use super::stream::{Event, Graph, Stream};
    #[pymodule_export]
    use super::texture::Texture;
}
