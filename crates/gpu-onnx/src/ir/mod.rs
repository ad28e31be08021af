//! The few operations that every operator is lowered to. Their sizes may be formulas of a run's lengths.

mod arithmetic;
mod attention;
mod broadcast;
mod build;
mod coded;
mod constant;
mod fold;
mod indexing;
mod patterns;
mod product;
mod rotation;
mod scalars;
mod split;

use std::sync::Arc;

pub(crate) use gpu_algo::strided::{
    Coordinate, Fault, Function, Layout, Normalization, Reduction, Routine, Size, Undefined, View,
};

pub(crate) use self::attention::{Attending, Attention, Scoring};
pub(crate) use self::broadcast::broadcast;
pub(crate) use self::build::Builder;
pub(crate) use self::coded::{Blocked, Coded};
pub(crate) use self::constant::{Constant, Data};
pub(crate) use self::product::Product;
pub(crate) use self::scalars::extremes;
use crate::DataType;
use crate::custom::Planned;
use crate::number::Number;

/// The index of a node, whose inputs all come before it.
pub(crate) type Value = usize;

pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) inputs: Vec<Value>,
    pub(crate) data_type: DataType,
    pub(crate) shape: Vec<Size>,
    /// The model's node that it came from.
    pub(crate) call: Option<usize>,
}

impl Node {
    /// Its value, if a kernel can take that as an argument.
    pub(crate) fn scalar(&self) -> Option<Number> {
        if let Op::Constant(constant) = &self.op { constant.scalar() } else { None }
    }
}

pub(crate) enum Op {
    Input(usize),
    /// An input that is a sequence, which can only be passed on.
    Sequence(usize),
    Constant(Constant),
    /// The offset that a layout gives each place, as an `int32`.
    Index(Layout),
    View(View),
    Reshape,
    /// Its inputs are broadcast to its shape.
    Map(Function),
    /// Takes data, what stands for an element outside it, and an `int32` index for each axis that is picked.
    /// All but the data are broadcast to its shape.
    Gather(Vec<Pick>),
    Scatter(Scatter),
    Concat {
        axis: usize,
    },
    Reduce(Reduce),
    /// The fold of each element with all those before it along an axis.
    Scan {
        reduction: Reduction,
        axis: usize,
    },
    Normalize {
        kind: Normalization,
        axes: Vec<usize>,
    },
    Product(Product),
    /// Takes queries, keys, values and perhaps a bias. Each has the axes batch, head of the keys, head among those that
    /// share it, position, and element or key.
    Attention(Attending),
    Routine(Routine),
    /// The input with this index, of several ways to one value. All are planned, so that the same kernels serve
    /// whichever the sizes choose.
    Either(usize),
    /// A user's kernel, which has no value of its own.
    Custom(Arc<Planned>),
    /// The output with this index of the user's kernel that it takes.
    Part(usize),
}

/// What a gather does with an axis of its data.
#[derive(Clone)]
pub(crate) enum Pick {
    /// It becomes this axis of the result.
    Kept(usize),
    /// It is picked by the next index. These axes of the result take its place in the order of memory.
    Indexed(Vec<usize>),
}

/// Takes data, updates, and an `int32` index for each axis that is picked, which is broadcast to the updates' shape.
/// An update whose index is out of range is dropped.
#[derive(Clone)]
pub(crate) struct Scatter {
    /// For each axis of the data, whether it follows an axis of the updates or is picked.
    pub(crate) picks: Vec<Pick>,
    /// What joins an element with an update. With none, it is not defined which of two updates for one place stays.
    pub(crate) combine: Option<Function>,
}

#[derive(Clone)]
pub(crate) struct Reduce {
    pub(crate) reduction: Reduction,
    /// The sizes of the axes that are folded.
    pub(crate) depth: Vec<Size>,
    /// The input, over the result's axes and then those of the depth.
    pub(crate) view: View,
    /// Whether each result has few enough elements for one thread.
    pub(crate) is_window: bool,
}

impl Pick {
    /// A gather's data as a layout over its result, and the size and stride of each axis that is picked.
    pub(crate) fn split(picks: &[Self], data: &Layout, shape: &[Size], rank: usize) -> (Layout, Vec<(Size, Size)>) {
        let mut kept = Layout { offset: data.offset, strides: vec![Size::ZERO; rank] };
        let mut picked = Vec::new();
        for ((pick, &size), &stride) in picks.iter().zip(shape).zip(&data.strides) {
            let stride = if size.is(1) { Size::ZERO } else { stride };
            match pick {
                Self::Kept(axis) => kept.strides[*axis] = stride,
                Self::Indexed(_) => picked.push((size, stride)),
            }
        }
        (kept, picked)
    }
}
