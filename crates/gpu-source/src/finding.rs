//! What the checker finds in a kernel.

use std::fmt;

use crate::{Diagnostic, Dim3};

/// One bug, however often it happened.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of bug it is.
    pub kind: FindingKind,
    /// Its line, and what happened the first time, with the memory's name and the index.
    pub at: Diagnostic,
    /// The thread that it first happened to.
    pub thread: Dim3,
    /// That thread's block.
    pub block: Dim3,
    /// A second line that has a part in it, such as a race's other access.
    pub other: Option<Diagnostic>,
    /// How often it happened.
    pub count: u64,
}

/// The sorts of [`Finding`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside its buffer, view, array or variable.
    OutOfBounds,
    /// An access through a null pointer.
    Null,
    /// An access at an address that does not suit its type.
    Misaligned,
    /// A write to constant memory or a literal.
    ReadOnly,
    /// A use of shared or local memory that was never written.
    Uninitialised,
    /// Two threads touch the same bytes with nothing to order them, and one writes.
    Race,
    /// A barrier that only some of the live threads reach.
    Barrier,
    /// A warp operation whose mask does not name the lanes that take part.
    Mask,
    /// An integer division or remainder by zero.
    DivisionByZero,
    /// A failed `assert`, or `__trap`.
    Assertion,
    /// An access to a variable of a function that has returned.
    Dangling,
    /// A `printf` whose arguments are not what its format asks for.
    Format,
    /// More static shared memory than CUDA allows.
    SharedLimit,
    /// A block that does not finish within the limit.
    StepLimit,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OutOfBounds => "out of bounds",
            Self::Null => "null pointer",
            Self::Misaligned => "misaligned access",
            Self::ReadOnly => "write to read-only memory",
            Self::Uninitialised => "uninitialised read",
            Self::Race => "data race",
            Self::Barrier => "divergent barrier",
            Self::Mask => "wrong warp mask",
            Self::DivisionByZero => "division by zero",
            Self::Assertion => "failed assertion",
            Self::Dangling => "dangling pointer",
            Self::Format => "wrong printf arguments",
            Self::SharedLimit => "too much shared memory",
            Self::StepLimit => "step limit",
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let repeats = if self.count > 1 { format!(" ({} times in all)", self.count) } else { String::new() };
        let message = format!("{}: {}{repeats}", self.kind, self.at.message);
        write!(f, "{}", Diagnostic { message, ..self.at.clone() })?;
        self.other.iter().try_for_each(|other| write!(f, "\n{other}"))
    }
}

/// A finding that has been seen once.
pub fn finding(kind: FindingKind, at: Diagnostic, [thread, block]: [Dim3; 2], other: Option<Diagnostic>) -> Finding {
    Finding { kind, at, thread, block, other, count: 1 }
}
