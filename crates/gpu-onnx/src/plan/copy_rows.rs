//! The copy that a session makes between stages: of a cache that outgrows its room, or of a sequence's tensors.

use gpu_algo::strided::{Kernel, Operand, Operation, Step, Target};

use crate::DataType;
use crate::ir::{Layout, Size};
use crate::value::Rows;

/// One side of the copy.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub(crate) rows: Rows,
    /// The elements of its whole buffer.
    pub(crate) len: usize,
}

/// Copies a matrix of this shape from buffer 1 to buffer 0.
pub(crate) fn step(target: Target, element: DataType, shape: [usize; 2], [to, from]: [Side; 2]) -> Step {
    let operand = |buffer, Side { rows, len }: Side| {
        let layout = Layout { offset: rows.offset.into(), strides: vec![rows.pitch.into(), Size::ONE] };
        Operand { buffer, element, is_nibbles: false, len: len.into(), layout }
    };
    let mut operation = Operation::new(target, shape.map(Size::from).into(), operand(0, to));
    let element = operation.load(operand(1, from));
    operation.map(element, &[0, 1])
}

/// The step of an empty copy, whose kernel is that of any other.
pub(crate) fn idle_step(target: Target, element: DataType) -> Step {
    step(target, element, [0, 0], [Side { rows: Rows { axis: 0, offset: 0, pitch: 0 }, len: 0 }; 2])
}

pub(crate) fn kernel(target: Target, element: DataType) -> Kernel {
    idle_step(target, element).kernels.swap_remove(0)
}
