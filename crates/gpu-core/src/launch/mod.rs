//! Checks a launch's shape and arguments, and hands it to the backend.

mod args;
mod kernel;
mod validate;

pub use self::args::{ByValue, BytesInput, Input, KernelArg, Null, RawAddress};
pub(crate) use self::args::{Describe, Described, Value};
pub(crate) use self::args::{TEXTURE_HEADER_BYTES, texture_element};
pub(crate) use self::kernel::{Kernel, access};
pub(crate) use self::validate::check_arguments;
pub use self::validate::{Given, check_elements};
