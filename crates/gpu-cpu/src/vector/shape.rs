//! What a variant of a kernel is specialised for.

/// The most threads of a block.
pub(super) const MAX_THREADS: u32 = 1024;

/// The shapes of block that a variant runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Blocks {
    /// This one.
    Exactly([u32; 3]),
    /// Those whose rows are a multiple of 32 threads.
    WholeWarps,
    /// All.
    Any,
}

impl Blocks {
    pub(super) fn shape(self) -> Option<[u32; 3]> {
        if let Self::Exactly(shape) = self { Some(shape) } else { None }
    }
}

/// One variant of one kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Request {
    /// The kernel's position in its module.
    pub entry: usize,
    /// The blocks that it runs.
    pub blocks: Blocks,
    /// Whether it may be limited to launches in which 32-bit indices are far from wrapping:
    /// to buffers of fewer than 2^31 elements, and grids at most 2^31 threads wide.
    pub assumes_no_wrap: bool,
    /// Whether it may be limited to launches in which small `__constant__` tables still hold their initial values.
    pub builds_tables_in: bool,
}
