//! From a source to the IR.

use gpu_core::Result;
use gpu_core::backend::{Includes, Interface};

use crate::{Arena, Dialect, Target, Unit, ir};

/// Translates the kernels named `entries`, and all that they use, to unoptimised IR.
///
/// In the interface, a kernel's symbol is its index and a variable's is that of its global. The route is empty.
pub fn lower(includes: &mut Includes<'_>, entries: &[String], target: Target) -> Result<(ir::Module, Interface)> {
    let arena = Arena::default();
    Unit::new(&arena, includes, &Dialect::Lowered(target), entries)?
        .compile_slice(|_| Err(gpu_core::Diagnostic::new("?", 0, "error: the front end is not finished").into()))
}
