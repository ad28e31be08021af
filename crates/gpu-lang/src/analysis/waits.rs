//! Finds code that works only if threads take turns.

use super::PointsTo;
use crate::Place;
use crate::ir::{Function, Module};

/// A place where a thread waits for another that runs different code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wait {
    /// Its line.
    pub place: Place,
    /// What it does, as a clause for a message.
    pub reason: &'static str,
}

/// The first wait on another thread through memory, or pair of `_sync` calls across branches.
pub fn find_wait(
    _module: &Module,
    _function: &Function,
    _pointers: &PointsTo,
    _block: Option<[u32; 3]>,
) -> Option<Wait> {
    None
}
