//! Maps, reductions, normalizations and products of strided tensors, with elementwise functions fused into each.
//!
//! **This module may change in any release.** It needs the feature `unstable-strided`, and gpu-onnx is built on it.
//!
//! Planning needs no device. An [`Operation`] gathers operands and [`Term`]s over a *domain*, which is the shape that
//! all its loops span. Choosing its family makes it a [`Step`]: a kernel, a launch and arguments. Sizes and strides
//! are all arguments, so one kernel serves every shape and layout. Offsets have 32 bits.
//!
//! ```
//! use gpu_algo::strided::{Function, Layout, Operand, Operation, Target};
//! use gpu_core::ScalarType;
//!
//! // out = -transpose(x), for an x of 3 by 2. The numbers of the buffers are the caller's own.
//! let matrix = |buffer, layout| Operand { buffer, element: ScalarType::F32, len: 6, layout };
//! let mut operation = Operation::new(Target::Host, vec![2, 3], matrix(0, Layout::row_major(&[2, 3])))?;
//! let x = operation.load(matrix(1, Layout { offset: 0, strides: vec![1, 2] }))?;
//! let negated = operation.apply(Function::Negate, &[x])?;
//! assert_eq!(operation.map(negated, &[0, 1])?.buffers, [0, 1]);
//! # Ok::<(), String>(())
//! ```

mod function;
mod layout;
mod operation;
mod product;
mod reduce;
mod space;
mod step;
mod terms;

use gpu_core::ScalarType;

pub use self::function::{Fault, Function};
pub use self::layout::{Coordinate, Layout, View};
pub use self::operation::{Operand, Operation, Pick};
pub use self::product::{Panels, Product};
pub use self::reduce::{Normalization, Pattern, Reduction};
pub use self::step::{Kernel, Step};
pub use self::terms::Term;
pub use crate::tuning::Target;

/// A result whose error says, in a clause, why an operation cannot be planned.
pub type Planned<T> = Result<T, String>;

/// The most elements of a tensor. Kernels index with 32-bit integers, and round lengths up to whole blocks.
pub const MAX_LEN: usize = (1 << 31) - (1 << 16);

/// The type that a device holds an element as. Narrow types take a word, since WebGPU has no plain store of less.
pub fn in_memory(element: ScalarType) -> ScalarType {
    if element.size() < 4 { ScalarType::I32 } else { element }
}
