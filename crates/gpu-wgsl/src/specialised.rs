//! What the stages of a translation share.

use crate::floats::Accuracy;
use crate::segments::Segments;
use crate::{Summary, Variant};
use gpu_lang::Doubles;
use gpu_lang::analysis::PointsTo;
use gpu_lang::ir::{self, Function, KernelParam};

/// A kernel for one variant, as one invocation runs it.
pub(crate) struct Specialised<'a> {
    pub name: &'a str,
    pub params: &'a [KernelParam],
    /// The program's globals, then any that the threads exchange values through.
    pub module: ir::Module,
    pub function: Function,
    pub roots: PointsTo,
    pub summary: &'a Summary,
    pub variant: &'a Variant,
    pub segments: &'a Segments,
    pub failures: &'a [String],
    pub doubles: Doubles,
    pub accuracy: Accuracy,
}
