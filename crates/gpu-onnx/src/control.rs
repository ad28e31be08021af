//! The nodes that a session carries out itself, between kernels: loops, and what handles sequences.

use crate::DataType;

#[derive(Clone)]
pub(crate) enum Control {
    /// Takes the most iterations, a condition, and the first values of what its body carries.
    Loop,
    Scan(Scan),
    SequenceMap,
    SequenceConstruct,
    SequenceAt,
    SequenceInsert,
    SequenceErase,
    SequenceLength,
    SplitToSequence {
        axis: i64,
        keeps_axis: bool,
    },
    ConcatFromSequence {
        axis: i64,
        is_new_axis: bool,
    },
    /// An optional value is the value itself, or is absent.
    Optional,
    OptionalHasElement,
    OptionalGetElement,
}

/// A loop over slices. It takes the first values of what its body carries, and then the tensors that are sliced.
#[derive(Clone)]
pub(crate) struct Scan {
    /// For each tensor that is sliced, and for each that is stacked.
    pub(crate) inputs: Vec<Direction>,
    pub(crate) outputs: Vec<Direction>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Direction {
    pub(crate) axis: i64,
    pub(crate) is_reversed: bool,
}

/// What an output of a body is declared to be. A loop that never runs has nothing else to go by.
#[derive(Clone)]
pub(crate) struct Declared {
    pub(crate) data_type: DataType,
    /// With 0 for an axis of any size.
    pub(crate) shape: Vec<usize>,
}
