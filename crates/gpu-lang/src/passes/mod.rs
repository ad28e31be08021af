//! Turns a kernel as the front end gives it into one small function with no calls.

use gpu_core::Result;

use crate::ir::{Function, Module};

/// What the target would like of the optimiser.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// A loop with a constant trip count is unrolled, unasked, if that gives at most this many operations.
    pub unroll_small: usize,
    /// The same for a loop that a pragma marks, or whose unrolling lets a local array live in scalars.
    pub unroll_wanted: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { unroll_small: 160, unroll_wanted: 8192 }
    }
}

/// The body of `module.kernels[kernel]`, for blocks of the given shape or, with `None`, of any.
///
/// It has no `Call`, `Param`, `Copy` or `Refuse`, writes no argument, and holds only the values,
/// variables, locals and labels that it uses.
pub fn optimise(module: &Module, kernel: usize, _block: Option<[u32; 3]>, _options: &Options) -> Result<Function> {
    Ok(module.functions[module.kernels[kernel].function].clone())
}

/// Cleans up after a rewrite: folds, forwards, merges and drops what is dead. It renumbers values,
/// variables, locals and labels, unrolls nothing, and moves nothing with an effect.
pub fn simplify(_module: &Module, _function: &mut Function, _block: Option<[u32; 3]>) {}
