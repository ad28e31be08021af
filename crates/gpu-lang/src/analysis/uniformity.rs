//! How values and control differ between the threads of a block.

use crate::ir::{Function, Label, Module, Value, Variable};

/// The size of the aligned runs of threads, by rank, for which a fact holds: a power of two up to a
/// warp, or the block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Run(pub u32);

impl Run {
    /// One thread, so that nothing is known.
    pub const THREAD: Self = Self(1);
    /// A warp.
    pub const WARP: Self = Self(32);
    /// The whole block.
    pub const BLOCK: Self = Self(1024);
}

/// How a value differs between those threads of a run that compute it together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// The runs that `stride` holds for.
    pub run: Run,
    /// What each thread adds to the one before, wrapping as its type does; bytes for a pointer.
    /// Only integers and pointers have any but 0.
    pub stride: i64,
    /// Whether this assumes that a 32-bit value did not wrap within the run before it was widened.
    pub may_wrap: bool,
}

impl Shape {
    /// The same in all the block.
    pub const UNIFORM: Self = Self { run: Run::BLOCK, stride: 0, may_wrap: false };
    /// Nothing known.
    pub const VARYING: Self = Self { run: Run::THREAD, stride: 0, may_wrap: false };

    /// The runs in which the value is the same.
    pub fn same_in(self) -> Run {
        if self.stride == 0 && !self.may_wrap { self.run } else { Run::THREAD }
    }
}

/// What counts as uniform.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// What is so when threads run in lockstep and meet again where a branch, loop or scope ends.
    /// A plain load gives the same to all who share its address, unless it may read a local.
    Lockstep,
    /// Only what WGSL can prove: no load is uniform but of an argument or a `UniformLoad`.
    Wgsl,
}

/// The shape of each value and variable, and which threads run each operation together.
#[derive(Debug, Clone)]
pub struct Uniformity {}

impl Uniformity {
    /// Analyses an optimised kernel, for blocks of the given shape or of any.
    pub fn new(_module: &Module, _function: &Function, _block: Option<[u32; 3]>, _rules: Rules) -> Self {
        Self {}
    }

    /// The shape of a value.
    pub fn value(&self, _value: Value) -> Shape {
        Shape::VARYING
    }

    /// A shape that a variable has wherever it is read. In runs of that size, one copy serves all the threads.
    pub fn variable(&self, _variable: Variable) -> Shape {
        Shape::VARYING
    }

    /// The runs whose threads either all compute `value` or all do not. A thread that has ended does not.
    pub fn control(&self, _value: Value) -> Run {
        Run::THREAD
    }

    /// The runs in which all the threads that entered a scope take an exit to its label together, if any does.
    pub fn exits(&self, _label: Label) -> Run {
        Run::THREAD
    }
}
