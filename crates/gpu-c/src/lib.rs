//! The C library. cbindgen makes `include/gpu.h` of it, comments included.
//!
//! # Safety
//! For every function: a handle is null or one that has not been freed, a string is null or ends with a zero, and any
//! other pointer is null or valid for what it is said to point at.
#![allow(clippy::missing_safety_doc, reason = "all the functions have the contract above")]

mod boundary;
mod code;
mod device;
mod memory;
mod session;
mod texture;

pub use self::boundary::{Status, gpu_last_error};
pub use self::code::*;
pub use self::device::*;
pub use self::memory::*;
pub use self::session::*;
pub use self::texture::*;
