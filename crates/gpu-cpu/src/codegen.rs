//! Turns CUDA C++ into C++ for a host compiler, by either route.

use gpu_core::backend::{Digest, Includes, Interface};
use gpu_core::{Error, Result};

use crate::Route;
pub use crate::compiler::{Failure, check_flags, flags, rejection_of_vector_code};
pub use crate::shim::generate_shim;
pub use crate::vector::{Blocks, Cpp, Program, Request};

/// Hashes the code generator and the front end.
pub fn identity() -> Digest {
    Digest::of_parts([env!("SOURCE_HASH"), gpu_lang::SOURCE_HASH])
}

/// The route that some kernels take.
pub enum Choice {
    /// The vector route, with what it made of them.
    Vector(Box<Program>, Interface),
    /// The shim route: because the other refused them with this error, or else because it is forced.
    Shim(Option<Error>),
}

/// Takes the vector route if it can. Whatever stops it, the real compiler then has the last word on the source.
pub fn choose(includes: &mut Includes<'_>, entries: &[String], forced: Option<Route>) -> Result<Choice> {
    if forced == Some(Route::Shim) {
        return Ok(Choice::Shim(None));
    }
    match Program::new(includes, entries) {
        Ok((program, interface)) => Ok(Choice::Vector(Box::new(program), interface)),
        Err(refusal) if forced.is_some() => Err(refusal),
        Err(refusal) => Ok(Choice::Shim(Some(refusal))),
    }
}
