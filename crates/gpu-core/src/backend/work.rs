//! The work that a backend is given besides plain launches: operations, and the steps of a graph.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use gpu_source::{Launch, Result, ScalarType};

use super::Function;

/// What work does with memory. Writing includes reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Bytes of device memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    /// The address of the first.
    pub address: u64,
    /// How many there are.
    pub bytes: usize,
}

/// Work that needs no kernel of the user's, on memory that is named by `P` and is never empty.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Operation<P> {
    /// The two are equally long, and apart.
    Copy { to: P, from: P },
    /// Repeats the low `width` bytes of `pattern`. The width is 1, 2 or 4, and `to` is aligned to it.
    Fill { to: P, pattern: u32, width: usize },
    /// `left` and `right` each hold one aligned `operand`, and `out` one `result`. Any may be the same.
    Calculate { operator: Operator, out: P, left: P, right: P, operand: ScalarType, result: ScalarType },
}

/// What is done with scalars, as [`Arithmetic`](crate::Arithmetic) defines it. Device code knows these by their numbers.
///
/// A comparison gives a `U32` of 0 or 1. `Convert` is Rust's `as`, and like `Sqrt` ignores its right operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Operator {
    Add = 0,
    Sub = 1,
    Mul = 2,
    Div = 3,
    Min = 4,
    Max = 5,
    Sqrt = 6,
    Convert = 7,
    Less = 8,
    LessOrEqual = 9,
    Equal = 10,
    NotEqual = 11,
}

impl<P> Operation<P> {
    /// Names its memory another way. What is read comes first.
    pub(crate) fn try_map<Q>(&self, mut rename: impl FnMut(&P, Access) -> Result<Q>) -> Result<Operation<Q>> {
        use Access::{Read, Write};
        Ok(match *self {
            Self::Copy { ref to, ref from } => Operation::Copy { from: rename(from, Read)?, to: rename(to, Write)? },
            Self::Fill { ref to, pattern, width } => Operation::Fill { to: rename(to, Write)?, pattern, width },
            Self::Calculate { operator, ref out, ref left, ref right, operand, result } => {
                let left = rename(left, Read)?;
                let right = rename(right, Read)?;
                Operation::Calculate { operator, left, right, out: rename(out, Write)?, operand, result }
            }
        })
    }

    /// What it writes.
    pub(crate) fn target(&self) -> &P {
        let (Self::Copy { to, .. } | Self::Fill { to, .. } | Self::Calculate { out: to, .. }) = self;
        to
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Calculate { .. } => "calculate",
        }
    }
}

/// One node of a graph. Running a list of them in order is always right.
pub struct Step {
    /// What it does.
    pub action: Action,
    /// The index that follows it and its body, which comes straight after it.
    pub end: usize,
    /// The earlier steps of the same body that it has to wait for.
    pub after: Vec<usize>,
}

/// What a [`Step`] does. A flag is the address of a `u32` that holds if it is not 0.
#[allow(missing_docs, reason = "each variant's text describes its fields")]
pub enum Action {
    /// An operation.
    Operate(Operation<Extent>),
    /// A kernel.
    Launch(Call),
    /// Runs its body if the flag holds.
    When { flag: u64 },
    /// Runs its body while the flag holds, at most `limit` > 0 times. It may use the `u32` at `counter`.
    While { flag: u64, limit: u32, counter: u64 },
}

/// A launch that owns its cells.
pub struct Call {
    /// The kernel's name.
    pub name: String,
    /// The kernel.
    pub function: Arc<dyn Function>,
    /// Its shape. The grid is not empty.
    pub launch: Launch,
    /// One to three `u32`s that cut the grid down along x, y and z when the step runs.
    pub blocks: Option<Extent>,
    /// As [`Function::launch`] takes them.
    pub lengths: Vec<usize>,
    /// Only reached through `pointers`.
    _cells: Vec<Vec<u64>>,
    pointers: Vec<*mut c_void>,
}

// SAFETY: the pointers are to the call's own cells, which nothing writes.
unsafe impl Send for Call {}
// SAFETY: as above.
unsafe impl Sync for Call {}

impl Call {
    pub(crate) fn new(
        name: String,
        function: Arc<dyn Function>,
        launch: Launch,
        blocks: Option<Extent>,
        cells: Vec<Vec<u64>>,
        lengths: Vec<usize>,
    ) -> Self {
        let pointers = cells.iter().map(|cell| cell.as_ptr().cast_mut().cast()).collect();
        Self { name, function, launch, blocks, lengths, _cells: cells, pointers }
    }

    /// The `void**` to its cells.
    pub fn args(&self) -> *const *mut c_void {
        self.pointers.as_ptr()
    }
}

/// The indices of the steps in `body`, leaving out those in bodies of their own.
pub fn scope(steps: &[Step], body: Range<usize>) -> impl Iterator<Item = usize> {
    let inside = move |index: usize| (index < body.end).then_some(index);
    std::iter::successors(inside(body.start), move |&index| inside(steps[index].end))
}
