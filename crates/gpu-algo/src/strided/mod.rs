//! Maps, reductions, scans, scatters, products and attention over strided tensors, with elementwise functions fused in.
//!
//! **This module may change in any release.** It needs the feature `unstable-strided`, and gpu-onnx is built on it.
//!
//! Planning needs no device. An [`Operation`] gathers operands and [`Term`]s over a *domain*, which is the shape that
//! all its loops span. Choosing its family makes it a [`Step`]. Sizes and strides are all arguments of the kernel, and
//! may be formulas of a [`Trace`]'s variables, so one step serves many shapes. Offsets have 32 bits.
//!
//! ```
//! use gpu_algo::strided::{Function, Layout, Operand, Operation, Size, Target, Trace};
//! use gpu_core::ScalarType;
//!
//! // out = -x, for an x of any length. The numbers of the buffers are the caller's own.
//! let (step, trace) = Trace::record(|| {
//!     let len = Size::variable(3);
//!     let layout = Layout::row_major(&[len]);
//!     let list = |buffer| Operand { buffer, element: ScalarType::F32, is_nibbles: false, len, layout: layout.clone() };
//!     let mut operation = Operation::new(Target::Cuda, vec![len], list(0));
//!     let x = operation.load(list(1));
//!     operation.apply(Function::Negate, &[x]).map(|negated| operation.map(negated, &[0]))
//! });
//! let values = trace.evaluate(&[5000]).ok_or("the trace has no condition")?;
//! assert_eq!(step?.bind(&values)?.launch.grid.x, 10);
//! # Ok::<(), String>(())
//! ```

mod attention;
mod function;
mod layout;
mod operation;
mod polynomial;
mod product;
mod reduce;
mod routine;
mod scatter;
mod size;
mod space;
mod step;
mod terms;
mod trace;

pub use self::attention::{Attention, Undefined};
pub use self::function::{Fault, Function};
pub use self::layout::{Coordinate, Layout, Strides, View};
pub use self::operation::{Operand, Operation, Pick};
pub use self::product::{Arithmetic, Codes, Panels, Product};
pub use self::reduce::{Normalization, Pattern, Reduction};
pub use self::routine::{Cell, Merge, Recur, Routine, Suppress};
pub use self::size::Size;
pub use self::step::{Bound, Kernel, Step};
pub use self::terms::Term;
pub use self::trace::{Trace, Values};
pub use crate::machine::{Machine, planning_for};
pub use crate::tuning::Target;

/// A result whose error says, in a clause, why an operation cannot be planned.
pub type Planned<T> = Result<T, String>;

/// The most elements of a tensor. Kernels index with 32-bit integers, and round lengths up to whole blocks.
pub const MAX_LEN: usize = (1 << 31) - (1 << 16);
